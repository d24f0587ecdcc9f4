# A prediction's findings as DICOM objects, for the user's own viewer.

if settings.predict_with:

    rule dicom_results:
        """Write structured reports and segmentations, and presentation states or label maps."""
        input:
            cohort=PREDICTING.cohort,
            findings=PREDICTING.predicted.findings,
        output:
            directory(UNPUBLISHED.dicom),
            [directory(UNPUBLISHED.volumes)] if PREDICTING is MRI else [],
        log:
            "logs/dicom_results.log",
        conda:
            ENVIRONMENT
        resources:
            mem_mb=2000,
            runtime=120,
        params:
            method=[
                contents(settings.predict_with),
                settings.predict_threshold,
                breastcad.__version__,
            ],
        script:
            f"../workflow/scripts/{PREDICTING.modality}/dicom_results.py"
