"""`change` on real masses that are added to the real pairs."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.measure import Row
from breastcad.models.card import ModelCard
from breastcad.models.ready import SHIPPED
from breastcad.settings.subtraction import Subtraction
from harness import real_pairs as real
from harness.real_masses import real_masses, with_real_mass

SIZES = {"new": 0, "grown": 1 / 1.5, "stable": 1}
"""The mass's diameter in the prior, over that in the recent image."""
CONTRAST = (25, 50)
"""Of a mass's core, in grey levels of 255."""
SETTINGS = Subtraction(
    **ModelCard.read(SHIPPED / "mammography").settings["subtraction"] | {"network": None}
)
SEEDS = range(10)


def rows(scratch: Path) -> Iterator[Row]:
    masses, calls = list(real_masses()), defaultdict(Counter)
    for number, (name, visits) in enumerate(real.real_pairs()):
        clean = visits.run(scratch / "clean", SETTINGS)
        for seed in SEEDS:
            random = np.random.default_rng([number, seed])
            places = real.places_for_masses(visits, len(SIZES), seed)
            altered, added = visits, []
            for truth, place, then in zip(
                SIZES, places, visits.in_prior(clean, places), strict=True
            ):
                mass = masses[random.integers(len(masses))]
                images = altered.recent, altered.prior
                sizes = visits.pixel_mm, visits.prior_pixel_mm
                recent, prior = _with_mass(images, sizes, (place, then), mass, truth, random)
                altered = replace(altered, recent=recent, prior=prior)
                added.append((truth, place, mass.diameter_mm))
            results = altered.run(scratch / "altered", SETTINGS)
            for truth, *where in added:
                region = real.region_on(visits, results, *where)
                calls[name.partition("-")[0], truth][
                    region["change"] if region else "not found"
                ] += 1
    for source in dict.fromkeys(source for source, _ in calls):
        of_source = {truth: calls[source, truth] for truth in SIZES}
        right = sum(counts[truth] for truth, counts in of_source.items())
        called = sum(counts[call] for counts in of_source.values() for call in SIZES)
        total = sum(counts.total() for counts in of_source.values())
        told = f"{right} of {called} calls are right; {called} of {total} masses get one"
        met = right >= 0.9 * called and called >= 0.7 * total
        yield Row(
            f"`change` in the {source} pairs", "real, masses added", told, "", "90, 70 %", met
        )
    for (source, truth), counts in calls.items():
        told = ", ".join(
            f"{count} {call or 'outside the prior'}" for call, count in counts.most_common()
        )
        work = f"`change` of {counts.total()} {truth} masses in the {source} pairs"
        yield Row(work, "real, masses added", told)


def _with_mass(images, pixel_mm, places, mass, truth, random):
    """In the prior it lies about 3 mm off, turned by about 8 degrees and with another contrast."""
    (recent, prior), contrast = images, random.uniform(*CONTRAST)
    recent = with_real_mass(recent, pixel_mm[0], mass, places[0], contrast)
    if size := SIZES[truth] * np.exp(random.normal(0, 0.03)):
        place = places[1] + random.normal(0, 2 if random.random() < 0.8 else 4, 2) / pixel_mm[1]
        contrast *= np.exp(random.normal(0, 0.15)) * size ** random.random()
        prior = with_real_mass(
            prior, pixel_mm[1], mass, place, contrast, size, random.normal(0, 10)
        )
    return recent, prior
