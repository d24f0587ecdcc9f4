"""This module says where each result is kept. The rules and the library take paths from here.

A name may be a Snakemake wildcard: `MRI.experiment("{experiment}").splits` is a rule's pattern.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

from breastcad.io.folder_names import folder_name

Modality = Literal["mri", "mammography"]


@dataclass(frozen=True)
class _Folder:
    folder: Path


@dataclass(frozen=True)
class _Inside:
    """This descriptor gives the path of `name` within the folder of the object that it is on."""

    name: str

    def __get__(self, owner: _Folder, _: type) -> Path:
        return owner.folder / self.name


class CachePaths(_Folder):
    """These are the paths of a cached result (see `models.cache`) and of its control files.

    The control files are in the folder `plans`, beside the result's own folder.
    """

    @property
    def plan(self) -> Path:
        return self._beside("json")

    @property
    def stamp_file(self) -> Path:
        """Return the stamp file, which the result's rule declares as its output."""
        return self._beside("done")

    @property
    def forced(self) -> Path:
        """Return the file whose presence forces the result to be made again."""
        return self._beside("forced")

    @property
    def lock(self) -> Path:
        return self._beside("lock")

    def _beside(self, suffix: str) -> Path:
        return self.folder.with_name("plans") / f"{self.folder.name}.{suffix}"


class EvaluationPaths(_Folder):
    """These are the tables that evaluate a fold, an experiment, a study or a prediction."""

    cases = _Inside("cases.csv")
    lesions = _Inside("lesions.csv")
    findings = _Inside("findings.csv")
    metrics = _Inside("metrics.csv")
    froc = _Inside("froc.csv")
    patient_scores = _Inside("patients.csv")
    tables = _Inside("tables")
    measurements = _Inside("measurements")

    @property
    def rows(self) -> list[Path]:
        """Return the three tables from which every result is derived."""
        return [self.cases, self.lesions, self.findings]

    def table(self, name: str) -> Path:
        return self.tables / f"{name}.csv"


class BranchPaths(EvaluationPaths):
    """These are the paths that `results/mri` and `results/mammography` have in common."""

    modality: ClassVar[Modality]
    prepared: ClassVar[_Inside]
    """This folder holds one folder of prepared data for each manifest."""
    record_name: ClassVar[str]
    format_1_results: ClassVar[list[str]]
    """These glob patterns match the expensive results of a format-1 study."""

    study = _Inside("study.json")
    study_lock = _Inside(".study.lock")
    ready = _Inside("ready")
    """This is a copy of the ready model, as it was when the study began to train."""
    index = _Inside("index/index.json")
    headers = _Inside("index/headers.sqlite")
    manifests = _Inside("index/manifests")
    unused = _Inside("index/unused.csv")
    excluded = _Inside("excluded.csv")
    warnings = _Inside("warnings.csv")
    cohort = _Inside("cohort.json")
    marked = _Inside("marked")
    """A prediction prepares its cases without marks. This folder has their records with marks."""
    marked_records = _Inside("marked/records")
    baseline = _Inside("baseline.csv")
    baseline_terms = _Inside("baseline/terms.json")
    ready_cases = _Inside("baseline/cases")
    check_page = _Inside("check.html")
    check_pictures = _Inside("check")

    @property
    def predicted(self) -> EvaluationPaths:
        return EvaluationPaths(self.folder / "predicted")

    @property
    def model(self) -> Path:
        return self.folder.with_name("models") / self.modality

    @property
    def metadata(self) -> Path:
        return self.folder.with_name(METADATA.name)

    def discard_scores(self) -> None:
        """Remove a prediction's scores, which no job would replace in a run without marks."""
        self.predicted.metrics.unlink(missing_ok=True)
        self.predicted.froc.unlink(missing_ok=True)

    def manifest(self, name: str) -> Path:
        return self.manifests / f"{name}.json"

    def ready_findings(self, name: str) -> Path:
        """Return the folder of what the ready model found in the case of one manifest."""
        return self.ready_cases / name

    def record(self, name: str) -> Path:
        """Return the record of one manifest's preparation, which its job writes last."""
        return self.prepared / name / self.record_name

    @property
    def cohort_with_marks(self) -> Path:
        """Return the cohort file to which marks were added later, if any, or else `cohort`."""
        return marked if (marked := self.marked / self.cohort.name).exists() else self.cohort

    def marked_record(self, name: str) -> Path:
        return self.marked_records / name / self.record_name

    def record_with_marks(self, name: str) -> Path:
        """Return the record to which marks were added later, if any, or else the plain one."""
        return marked if (marked := self.marked_record(name)).exists() else self.record(name)


class FoldPaths(EvaluationPaths):
    """These are the paths of one fold of an MRI experiment."""

    records = _Inside("records")
    patients = _Inside("patients.json")
    model = _Inside("model")
    history = _Inside("model/history.csv")
    detections = _Inside("detections/detections.csv")
    scores = _Inside("metrics.json")

    @property
    def cached_model(self) -> CachePaths:
        return CachePaths(self.model)

    @property
    def cached_detections(self) -> CachePaths:
        return CachePaths(self.detections.parent)


class ExperimentPaths(EvaluationPaths):
    """These are the paths of one MRI experiment."""

    splits = _Inside("splits.csv")
    weights = _Inside("imagenet.safetensors")

    def fold(self, number: int | str) -> FoldPaths:
        return FoldPaths(self.folder / fold_name(number))


class MriPaths(BranchPaths):
    modality = "mri"
    prepared = _Inside("patients")
    record_name = "patient.json"
    format_1_results = ["experiments/*/fold-*/model", "experiments/*/fold-*/checkpoints"]

    mask_headers = _Inside("index/mask_headers.sqlite")
    marked_visits = _Inside("index/marked_visits.json")
    comparison = _Inside("comparison.csv")

    def discard_scores(self) -> None:
        super().discard_scores()
        shutil.rmtree(self.marked, ignore_errors=True)

    def patient(self, patient: str) -> Path:
        return self.prepared / folder_name(patient)

    def projection(self, patient: str, scan: int) -> Path:
        return self.patient(patient) / f"projection-{scan}.png"

    def experiment(self, name: str) -> ExperimentPaths:
        return ExperimentPaths(self.folder / "experiments" / name)

    def experiments(self) -> list[ExperimentPaths]:
        return [ExperimentPaths(folder) for folder in sorted(self.folder.glob("experiments/*/"))]

    def folds(self) -> list[FoldPaths]:
        """Return the paths of the folds that exist on disk, in every experiment."""
        return [FoldPaths(folder) for folder in sorted(self.folder.glob("experiments/*/fold-*"))]


class MassNetworkPaths(_Folder):
    """These are the paths of one mass network, and of its findings in the held-out women."""

    patients = _Inside("patients.json")
    network = _Inside("network")
    checkpoints = _Inside("checkpoints")
    pairs = _Inside("pairs")

    @property
    def cached_network(self) -> CachePaths:
        return CachePaths(self.network)


class MammographyPaths(BranchPaths):
    modality = "mammography"
    prepared = _Inside("pairs")
    record_name = "pair.json"
    format_1_results = ["folds/*-of-*.json"]
    FINAL, EVERYONE = "final", "all"
    """`FINAL` names the saved model's network, and `EVERYONE` that of `breastcad train-network`."""

    pairs = _Inside("pairs.csv")
    marks = _Inside("marks.csv")
    read_pairs = _Inside("index/read_pairs.json")
    marked_visits = _Inside("index/marked_visits.json")
    folds = _Inside("folds")
    figures = _Inside("figures")
    samples = _Inside("samples")
    sample_list = _Inside("samples/samples.json")
    networks = _Inside("networks")
    imagenet = _Inside("networks/imagenet.safetensors")
    tested_outlines = _Inside("networks/outlines")
    """If a study trains networks, this has each pair's outlines from the network tested on it."""

    def discard_scores(self) -> None:
        super().discard_scores()
        self.predicted.lesions.unlink(missing_ok=True)

    def network(self, name: str) -> MassNetworkPaths:
        """Return the paths of a fold's network, of the `FINAL` one, or of that of `EVERYONE`."""
        return MassNetworkPaths(self.networks / name)

    def cached_scores(self, job: int | str, jobs: int | str) -> CachePaths:
        """Return the paths of the scores of one job, out of the `jobs` that share the folds."""
        return CachePaths(self.folds / f"{job}-of-{jobs}")

    def held_out(self, job: int | str, jobs: int | str) -> Path:
        return self.cached_scores(job, jobs).folder / "scores.json"

    def features(self, pair: str) -> Path:
        return self.prepared / pair / "features.csv"

    def outlines(self, pair: str) -> Path:
        """Return a pair's outlines from the network tested on it, or else from its preparation."""
        tested = self.tested_outlines / f"{pair}.json"
        return tested if tested.exists() else self.prepared / pair / "outlines.json"

    def preview(self, pair: str, name: str) -> Path:
        return self.prepared / pair / "preview" / f"{name}.jpg"

    def figure(self, number: int) -> Path:
        return self.figures / f"figure_{number}.png"


class ExternalPaths(EvaluationPaths):
    """These are the paths in the output folder of `breastcad evaluate`."""

    comparison = _Inside("comparison.csv")
    excluded = _Inside("excluded.csv")
    warnings = _Inside("warnings.csv")
    page = _Inside("report.html")
    cache = _Inside(".index")


class ReportPaths(_Folder):
    """These are the paths of the main report and of the patients' pages."""

    page = _Inside("report.html")
    patients = _Inside("report")

    def patient_page(self, modality: Modality, patient: str) -> Path:
        return self.patients / modality / f"{folder_name(patient)}.html"

    def discard(self) -> None:
        """Delete the report. A job that outdates it calls this, as the run may write no new one."""
        self.page.unlink(missing_ok=True)
        shutil.rmtree(self.patients, ignore_errors=True)


class PredictionPaths(ReportPaths):
    """These are the paths of the pages, DICOM results and volumes of `breastcad predict`."""

    dicom = _Inside("dicom")
    volumes = _Inside("volumes")


def fold_name(number: int | str) -> str:
    return f"fold-{number:0>2}"


RESULTS = Path("results")
UNPUBLISHED = PredictionPaths(RESULTS / "unpublished")
"""A prediction's pages and DICOM results stay here from the start of a run until it succeeds."""
METADATA = RESULTS / ".metadata"
BUILT_MODELS = RESULTS / "ready_models"
"""Newly built ready models go here, laid out like the package's `models/shipped`."""
LITE_DETECTOR = "detector.tflite"
"""This is the name of a detector's LiteRT copy, if it has one, in the detector's folder."""
MRI = MriPaths(RESULTS / "mri")
MAMMOGRAPHY = MammographyPaths(RESULTS / "mammography")
BRANCHES: dict[Modality, BranchPaths] = {"mri": MRI, "mammography": MAMMOGRAPHY}
CLUSTER_CHECK = RESULTS / "cluster_check"
