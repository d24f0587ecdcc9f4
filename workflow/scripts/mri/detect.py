from breastcad.learning import exiting_at_once
from breastcad.runtime.cluster import gpus_asked
from breastcad.runtime.jobs import running

with exiting_at_once(), running(snakemake):
    from breastcad.cohort.paths import MRI
    from breastcad.io.result_tables import write_frame
    from breastcad.learning.hardware import find_hardware
    from breastcad.models.cache import CachedResult
    from breastcad.mri.study.detect import detect_scans
    from breastcad.mri.study.training_data import FoldPatients
    from breastcad.settings.detector import Detector

    gpus = gpus_asked(snakemake.resources), snakemake.resources.require_gpus
    hardware = find_hardware(*gpus, snakemake.threads)
    fold = MRI.experiment(snakemake.wildcards.experiment).fold(snakemake.wildcards.fold)

    def detect(plan, folder):
        detector = Detector(**plan.settings["detector"])
        patients = FoldPatients.read(fold.patients).detect
        found = detect_scans(fold.model, detector, MRI, patients, hardware)
        write_frame(folder / fold.detections.name, found)

    CachedResult(fold.cached_detections).make(detect)
