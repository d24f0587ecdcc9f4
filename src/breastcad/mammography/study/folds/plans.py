"""This module chooses each network's training women, and records what determines its weights."""

from collections.abc import Mapping

from breastcad.cohort.folds import Fold, Person, ids_of, spread, stratified
from breastcad.cohort.paths import MammographyPaths, fold_name
from breastcad.errors import InputError
from breastcad.io.files import content_digest
from breastcad.io.records import Record
from breastcad.mammography.prepare.network.card import read_network_card
from breastcad.mammography.study.dataset import Diagnosis, RegionDataset
from breastcad.mammography.study.network.samples import SampleList, is_held_out
from breastcad.mammography.study.trials import main_folds, patients_in
from breastcad.models.cache import Plan
from breastcad.settings.mammography import Mammography


class NetworkPatients(Record, frozen=True):
    """These are the IDs of the patients on whom one network is trained, and of those held out."""

    train: list[str]
    held_out: list[str] = []
    """These are the fold's validation and test patients, on whom the trained network is run."""


def network_patients(
    name: str, paths: MammographyPaths, settings: Mammography, seed: int
) -> NetworkPatients:
    """Return the patients of the network `name`: a fold's name, `FINAL` or `EVERYONE`."""
    if name == paths.EVERYONE:
        everyone = {sample.patient for sample in SampleList.read(paths.sample_list).samples}
        held_out = settings.training.hold_out
        return NetworkPatients(train=sorted(p for p in everyone if not is_held_out(p, held_out)))
    women = RegionDataset.read(paths, []).women()
    folds = network_folds(women, settings, seed)
    if name not in folds:
        raise InputError(f"{len(women)} women are too few for {name}. Lower mammography.folds.")
    train, validation, test = folds[name]
    return NetworkPatients(train=train, held_out=sorted([*validation, *test]))


def network_folds(
    women: Mapping[Person, Diagnosis], settings: Mammography, seed: int
) -> dict[str, Fold]:
    """Return the folds by name, with a `FINAL` fold that has no test patients.

    Each fold has validation patients. Unless the user's table names them, they are taken from its
    training patients, stratified by diagnosis.
    """
    numbered = main_folds(women, settings, seed)
    folds = {fold_name(number): fold for number, fold in numbered.items()}
    folds[MammographyPaths.FINAL] = Fold(sorted(patients_in(numbered)), [], [])
    for name, fold in folds.items():
        if not fold.validation:
            training = set(fold.train)
            people = stratified({w: d for w, d in women.items() if w[0] in training}, seed)
            count = max(1, round(settings.training.validation * len(people)))
            validation = ids_of(spread(people[::-1], min(count, len(people) - 1)))
            folds[name] = Fold(sorted(training.difference(validation)), validation, fold.test)
    return folds


def training_plan(
    paths: MammographyPaths, patients: NetworkPatients, settings: Mammography, seed: int
) -> Plan:
    """Return the settings and digests that determine a network's weights.

    `settings.training.start_from` must already be resolved to a folder, if it is set.
    """
    samples, training = SampleList.read(paths.sample_list).among(patients.train), settings.training
    if not any(each.lesions or each.breast_label == "suspicious" for each in samples.samples):
        raise InputError(
            "None of the women who train a network has a marked lesion or a suspicious breast, so "
            "there is nothing to learn. Add such women, or correct the table of masses."
        )
    start = content_digest(paths.imagenet) if training.starts_from_imagenet else ""
    if training.start_from:
        start = read_network_card(training.start_from).weights_sha256
    data = {"training images or marks": samples.digest(), "starting weights": start}
    method = {k: v for k, v in training.method().items() if k not in ("validation", "hold_out")}
    return Plan(modality="mammography", settings={"training": method}, seed=seed, data=data)
