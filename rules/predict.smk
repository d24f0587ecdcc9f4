# The tables of a prediction, which `breastcad predict` copies to the top of its folder.

if settings.predict_with:
    PREDICTING = MRI if settings.mri.has_images else MAMMOGRAPHY
    with refusing():
        SCORED = settings.mri.has_marks or settings.mammography.masses
    PREDICTED_TABLES = [PREDICTING.predicted.findings, PREDICTING.predicted.cases]
    PREDICTED_TABLES.append(PREDICTING.predicted.patient_scores)
    if SCORED:
        PREDICTED_TABLES += [PREDICTING.predicted.metrics, PREDICTING.predicted.froc]
