"""Patient-wise splits: k-fold, hold-out, or the user's own table."""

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
"""The IDs under which one woman's cases came. There is seldom more than one."""


class Fold(NamedTuple):
    train: list[str]
    validation: list[str]
    test: list[str]


Folds = dict[int, Fold]
"""By their numbers."""


def people_of(cases: Iterable[tuple[str, Iterable[str]]]) -> list[Person]:
    """Everyone once, from each case's patient and fingerprints. IDs that share one are merged."""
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
    """MRI's random order. A branch keeps its order, since another would retrain every study."""
    return sorted(people, key=lambda ids: hashlib.sha256(f"{seed} {ids[0]}".encode()).digest())


def stratified(strata: Mapping[Person, int], seed: int) -> list[Person]:
    """Mammography's random order: shuffled, then one stratum after another."""
    people = sorted(strata)
    Random(seed).shuffle(people)
    return sorted(people, key=strata.__getitem__)


def make_folds(people: Sequence[Person], count: int, split: Split) -> Folds:
    """The folds that the settings ask for. People are dealt in turn, which spreads each stratum."""
    if split.table:
        return _listed(split.table, people)
    if split.holdout:
        return folds_testing(people, [spread(people, max(1, round(split.holdout * len(people))))])
    return folds_testing(people, deal(people, count))


def deal(people: Sequence[Person], count: int) -> list[Sequence[Person]]:
    return [people[first::count] for first in range(min(count, len(people)))]


def folds_testing(people: Sequence[Person], tests: Iterable[Sequence[Person]]) -> Folds:
    """A fold for each test set, in which everyone else trains."""
    everyone = set(people)
    return {
        number: Fold(ids_of(everyone.difference(test)), [], ids_of(test))
        for number, test in enumerate(tests, start=1)
    }


def fold_numbers(count: int, split: Split) -> list[int]:
    if split.table:
        return list(read_splits(split.table))
    return [1] if split.holdout else list(range(1, count + 1))


def spread(items: Sequence[Element], count: int) -> list[Element]:
    """`count` of `items`, or all, at even steps from the first."""
    count = min(count, len(items))
    return [items[step * len(items) // count] for step in range(count)]


def ids_of(people: Iterable[Person]) -> list[str]:
    return sorted(patient for person in people for patient in person)


def write_splits(path: Path, folds: Folds) -> None:
    rows = (
        {"fold": number, "patient": patient, "set": name}
        for number, fold in folds.items()
        for name, patients in zip(SETS, fold, strict=True)
        for patient in patients
    )
    write_rows(path, ["fold", "patient", "set"], rows)


def read_splits(path: Path, patients: Collection[str] = ()) -> Folds:
    """A `splits.csv`, or a user's table like it, which is one fold if it numbers none."""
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
    """The user's folds, among those of their patients who are usable."""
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
