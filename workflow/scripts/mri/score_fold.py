from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MRI, RESULTS, ReportPaths
    from breastcad.mri.study.fold_scores import score_fold
    from breastcad.settings.mri import Scoring

    ReportPaths(RESULTS).discard()
    fold = MRI.experiment(snakemake.wildcards.experiment).fold(snakemake.wildcards.fold)
    scoring = Scoring(**snakemake.params.scoring)
    score_fold(MRI, fold, int(snakemake.wildcards.fold), scoring, snakemake.params.seed)
