from pathlib import Path

from breastcad.runtime.jobs import running

with running(snakemake):
    from breastcad.cohort.paths import MAMMOGRAPHY, MRI, ReportPaths
    from breastcad.io.files import list_contents
    from breastcad.report.document import write_report
    from breastcad.settings.run import check

    used = snakemake.params.settings
    if used["predict_with"]:
        from breastcad.mammography.report.prediction import chapter as mammography
        from breastcad.mri.report.prediction import chapter as mri
    else:
        from breastcad.mammography.report.study import chapter as mammography
        from breastcad.mri.report.study import chapter as mri

    report = ReportPaths(Path(snakemake.output.page).parent)
    chapters = [
        chapter(paths, check(used), report)
        for chapter, paths in ((mri, MRI), (mammography, MAMMOGRAPHY))
        if paths.modality in used
    ]
    write_report(chapters, used, report.page)
    list_contents(report.patients)
