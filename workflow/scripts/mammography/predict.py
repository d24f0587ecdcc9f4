from pathlib import Path

from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY
    from breastcad.io.result_tables import write_frame
    from breastcad.mammography.index.manifest import PairCohort
    from breastcad.mammography.study.dataset import RegionDataset
    from breastcad.mammography.study.prediction import open_model, predict, validate

    model = open_model(Path(snakemake.input.model))
    model.refuse_seen(PairCohort.read(MAMMOGRAPHY.cohort).cases)
    study = RegionDataset.read(MAMMOGRAPHY, ["subtraction"], unread=True)
    evaluation = predict(study, model.folder, snakemake.params.threshold)
    tables = {"findings": evaluation.findings, "cases": evaluation.answers()}
    tables["patients"] = evaluation.patients(model.card.reference_suspicions)
    if snakemake.output.scored:
        tables |= validate(evaluation, snakemake.params.seed)
    for name, table in tables.items():
        write_frame(MAMMOGRAPHY.predicted.folder / f"{name}.csv", table)
