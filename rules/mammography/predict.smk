# A saved model on new mammograms.

if settings.predict_with:

    rule mammography_predict:
        """Run both rounds on every pair, and score the findings if there are marks."""
        input:
            cohort=MAMMOGRAPHY.cohort,
        output:
            findings=MAMMOGRAPHY.predicted.findings,
            cases=MAMMOGRAPHY.predicted.cases,
            patients=MAMMOGRAPHY.predicted.patient_scores,
            scored=expand(
                str(MAMMOGRAPHY.predicted.folder / "{table}.csv"),
                table=["metrics", "froc", "lesions"] if settings.mammography.masses else [],
            ),
        log:
            "logs/mammography/predict.log",
        conda:
            ENVIRONMENT
        resources:
            mem_mb=2000,
            runtime=20,
        params:
            seed=settings.seed,
            threshold=settings.predict_threshold,
            model=contents(settings.predict_with),
        script:
            "../../workflow/scripts/mammography/predict.py"
