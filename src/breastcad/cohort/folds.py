"""This module splits a cohort by patient: into k folds, by hold-out, or by the user's table."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeVar

from breastcad.errors import InputError
from breastcad.io.result_tables import write_rows
from breastcad.io.user_tables import read_table, refuse_altered_ids
from breastcad.settings.study.split import Split

SETS = ("train", "validation", "test")

Element = TypeVar("Element")
Person = tuple[str, ...]
"""A Person is the sorted IDs under which one woman's cases came. There is seldom more than one."""


class Fold(NamedTuple):
    """A Fold lists the patient IDs in each of its three sets."""

    train: list[str]
    validation: list[str]
    test: list[str]


Folds = dict[int, Fold]
"""This maps the number of each fold to the fold."""


def people_of(cases: Iterable[tuple[str, Iterable[str]]]) -> list[Person]:
    """Return each person once, given the patient ID and the fingerprints of each case.

    IDs that share a fingerprint are merged into one person, so that no split separates them.
    """
    person: dict[str, Person] = {}
    owners: dict[str, str] = {}
    for patient, fingerprints in cases:
        person.setdefault(patient, (patient,))
        for fingerprint in fingerprints:
            owner = owners.setdefault(fingerprint, patient)
            ids = tuple(sorted({*person[owner], *person[patient]}))
            person.update(dict.fromkeys(ids, ids))
    return sorted(set(person.values()))


def in_hash_order(people: Iterable[Person], seed: int) -> list[Person]:
    """Return the people in the MRI branch's random order, by a hash of the seed and the ID.

    Each branch must keep its own way of ordering, since a change would retrain every study.
    """
    return sorted(people, key=lambda ids: hashlib.sha256(f"{seed} {ids[0]}".encode()).digest())


def stratified(strata: Mapping[Person, int], seed: int) -> list[Person]:
    """Return the people in the mammography branch's order: by stratum, and shuffled within each."""
    people = sorted(strata)
    Random(seed).shuffle(people)
    return sorted(people, key=strata.__getitem__)


def make_folds(people: Sequence[Person], count: int, split: Split) -> Folds:
    """Return the folds of the user's table, or one hold-out fold, or else `count` folds.

    Without a table, test sets are taken at even steps through `people`, which spreads each stratum
    over the folds.
    """
    if split.table:
        return _listed(split.table, people)
    if split.holdout:
        return folds_testing(people, [spread(people, max(1, round(split.holdout * len(people))))])
    return folds_testing(people, deal(people, count))


def deal(people: Sequence[Person], count: int) -> list[Sequence[Person]]:
    """Deal the people in turn into `count` groups, or into fewer if there are too few people."""
    return [people[first::count] for first in range(min(count, len(people)))]


def folds_testing(people: Sequence[Person], tests: Iterable[Sequence[Person]]) -> Folds:
    """Return a fold for each test set, numbered from 1, in which everyone else is for training."""
    everyone = set(people)
    return {
        number: Fold(ids_of(everyone.difference(test)), [], ids_of(test))
        for number, test in enumerate(tests, start=1)
    }


def fold_numbers(count: int, split: Split) -> list[int]:
    """Return the numbers of the folds that the settings ask for, before the cohort is known."""
    if split.table:
        return list(read_splits(split.table))
    return [1] if split.holdout else list(range(1, count + 1))


def spread(items: Sequence[Element], count: int) -> list[Element]:
    """Return `count` of `items`, at even steps from the first, or all if there are fewer."""
    count = min(count, len(items))
    return [items[step * len(items) // count] for step in range(count)]


def ids_of(people: Iterable[Person]) -> list[str]:
    return sorted(patient for person in people for patient in person)


def write_splits(path: Path, folds: Folds) -> None:
    """Write `splits.csv`, with a row for each patient in each fold."""
    rows = (
        {"fold": number, "patient": patient, "set": name}
        for number, fold in folds.items()
        for name, patients in zip(SETS, fold, strict=True)
        for patient in patients
    )
    write_rows(path, ["fold", "patient", "set"], rows)


def read_splits(path: Path, patients: Collection[str] = ()) -> Folds:
    """Read `splits.csv`, or a user's table like it. A table without fold numbers is fold 1.

    `patients` are the IDs that have images. They serve to catch IDs that a spreadsheet altered.
    """
    rows = read_table(path, ["patient", "set"], ["fold"])
    if not rows:
        raise InputError(f"{path.name} lists no patient. Give each a row with her set.")
    refuse_altered_ids(rows, patients)
    is_numbered = any(row["fold"] for row in rows)
    folds: Folds = defaultdict(lambda: Fold([], [], []))
    for row in rows:
        if (number := row.integer("fold") if is_numbered else 1) < 0:
            raise row.error("fold", "but folds are numbered from 0 or 1")
        folds[number][SETS.index(row.choice("set", SETS))].append(row.text("patient"))
    return dict(sorted(folds.items()))


def _listed(table: Path, people: Sequence[Person]) -> Folds:
    """Return the user's folds, limited to `people`. Refuse anyone in two sets, or tested twice."""
    folds = {}
    tested: list[Person] = []
    for number, fold in read_splits(table, set(ids_of(people))).items():
        sets = [[p for p in people if not ids.isdisjoint(p)] for ids in map(set, fold)]
        for (one, first), (other, second) in combinations(zip(SETS, sets, strict=True), 2):
            _refuse_shared(first, second, f"{table.name}, fold {number}", f"{one} and {other}")
        _refuse_shared(tested, sets[-1], table.name, "the test sets of two folds")
        tested += sets[-1]
        folds[number] = Fold(*map(ids_of, sets))
    return folds


def _refuse_shared(first: list[Person], second: list[Person], where: str, sets: str) -> None:
    if shared := set(first) & set(second):
        name, *others = min(shared)
        twins = f", who shares a study with {' and '.join(others)}," if others else ""
        raise InputError(f"{where}: {name}{twins} is in {sets}. Put her in only one of them.")
