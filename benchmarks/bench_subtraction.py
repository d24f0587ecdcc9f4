"""The pair job on the real pairs: its cost, its registration, and what becomes of added masses."""

import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks import plain_subtraction
from benchmarks.inputs import real_pairs
from benchmarks.measure import Row, measure, measure_call
from breastcad.mammography.prepare.breast import find_breast
from breastcad.mammography.prepare.candidates.regions import Region
from breastcad.mammography.prepare.features.paper import paper_features
from breastcad.mammography.prepare.loading.images import DisplayedMammogram
from breastcad.mammography.prepare.registration.anatomical import register
from breastcad.settings.subtraction import Features, Subtraction
from harness import real_pairs as real
from harness.support import BIN, DATA, RELEASE, ROOT, configure, released_command, unpack_release

BASELINE_PAIR = "inbreast-6f64_R_MLO"
"""The smallest of the full-size pairs, which favours the baseline."""
DIAMETERS_MM = ((5, 30), (10, 20))
SUBTRACT = ["run", "mammography_subtract", "--cores", 1, "--directory"]
WORKING_MM = Subtraction().pixel_mm


def rows(scratch: Path) -> Iterator[Row]:
    cv2.setNumThreads(1)
    pairs = dict(real.real_pairs())
    clean = {name: scratch / "results/mammography/pairs" / name for name in pairs}
    yield _cost(scratch, len(pairs))
    yield _paper_cost(scratch)
    marked = {name: visits for name, visits in pairs.items() if len(visits.landmarks)}
    yield from _registration(marked, clean, scratch)
    ratios = [visits.area_ratios(clean[name]) for name, visits in pairs.items()]
    least = min((each / np.median(each)).min() for each in ratios)
    figure = f"{least:.2f} of the median"
    yield Row("Least Jacobian inside the breast", "real", figure, "", "over 0", least > 0)
    yield from _added_masses(pairs, clean, scratch)
    yield _feature_times()


def _cost(scratch: Path, count: int) -> Row:
    configure(scratch, mammography={"pairs": DATA / "temporal/pairs.csv"})
    ours = measure([BIN / "breastcad", *SUBTRACT, scratch]) / count
    images = (DATA / f"temporal/images/{BASELINE_PAIR}_{v}.png" for v in ("recent", "prior"))
    plain = measure_call(plain_subtraction.subtract, *images, scratch / "plain.png")
    return Row(
        f"`mammography_subtract`, a pair of {count}, with the network",
        "real",
        f"{ours}: {plain.cpu_s / ours.cpu_s:.1f} times faster",
        f"The paper's steps written plainly, without features: {plain}",
        "a tenth of the CPU time; under 1.5 GB",
        ours.cpu_s <= plain.cpu_s / 10 and ours.peak_mb < 1500,
    )


def _paper_cost(scratch: Path) -> Row:
    real_pairs("temporal")[:1].to_csv(table := scratch / "one.csv", index=False)
    release, costs = unpack_release(scratch / "release"), []
    for command, root in ([BIN / "breastcad"], ROOT), (released_command(release), release):
        folder = configure(scratch / f"paper-{len(costs)}", mammography={"pairs": table})
        preset = ["--configfile", root / "config/paper.yaml"]
        costs.append(measure([*command, *SUBTRACT, folder, *preset]))
    ours, then = costs
    work, target = "One pair with paper.yaml", f"no slower than {RELEASE}"
    return Row(work, "real", str(ours), f"{RELEASE}: {then}", target, ours.cpu_s <= then.cpu_s)


def _registration(pairs: dict, clean: dict[str, Path], scratch: Path) -> Iterator[Row]:
    errors = np.concatenate([visits.errors(clean[name]) for name, visits in pairs.items()])
    peer, peer_s = zip(
        *(plain_subtraction.elastix(v, WORKING_MM) for v in pairs.values()), strict=True
    )
    marks = np.concatenate([visits.landmarks for visits in pairs.values()])
    unmoved = np.hypot(*(marks[:, :2] - marks[:, 2:]).T).mean()
    yield Row(
        f"Mean landmark error, {len(errors)} landmarks on {len(pairs)} pairs",
        "real",
        f"{errors.mean():.1f} px (median {np.median(errors):.0f})",
        f"elastix, affine and B-spline: {np.concatenate(peer).mean():.0f} px; "
        f"unregistered: {unmoved:.0f} px",
        "35 px",
        errors.mean() <= 35,
    )
    ours_s = np.mean([_registration_seconds(visits) for visits in pairs.values()])
    yield Row(
        "Registration of a pair, finding the breasts included",
        "real",
        f"{ours_s:.2f} CPU s",
        f"elastix at the same pixel size: {np.mean(peer_s):.1f} CPU s",
        "half",
        ours_s <= np.mean(peer_s) / 2,
    )
    changes = [
        abs(
            altered.errors(altered.run(scratch / "altered")).mean()
            - visits.errors(clean[name]).mean()
        )
        for name, visits in pairs.items()
        for altered in (visits.with_prior_mirrored(), visits.with_prior_rescaled(0.6))
    ]
    work = "Largest change of a pair's error, its prior mirrored or scaled to 60 %"
    yield Row(work, "real", f"{max(changes):.1f} px", "", "under 5 px", max(changes) < 5)


def _registration_seconds(visits: real.Visits) -> float:
    images = (
        DisplayedMammogram(visits.recent, visits.pixel_mm),
        DisplayedMammogram(visits.prior, visits.prior_pixel_mm),
    )
    start = time.process_time()
    register(*(find_breast(image, WORKING_MM, visits.view == "MLO") for image in images))
    return time.process_time() - start


def _added_masses(pairs: dict, clean: dict[str, Path], scratch: Path) -> Iterator[Row]:
    kept, calls = [], {"new": Counter(), "stable": Counter()}
    for name, visits in pairs.items():
        for seed, diameters in enumerate(DIAMETERS_MM):
            places = real.places_for_masses(visits, len(diameters), seed)
            for truth, share in (("new", 0), ("stable", 1)):
                altered = real.add_masses(visits, clean[name], places, diameters, share)
                results = altered.run(scratch / "altered")
                for mass in zip(places, diameters, strict=True):
                    region = real.region_on(visits, results, *mass)
                    calls[truth][_call(region, mass[1])] += 1
                    if truth == "new":
                        kept.append(
                            real.contrast_kept(visits, clean[name], altered, results, *mass)
                        )
    yield Row(
        f"Contrast kept in the subtraction by {len(kept)} added masses of 5 to 30 mm",
        "real",
        f"mean {np.mean(kept):.0%}, least {min(kept):.0%}; {sum(k >= 0.8 for k in kept)} keep 80 %",
        target="80 % each",
        met=min(kept) >= 0.8,
    )
    told = {
        truth: ", ".join(f"{n} {call}" for call, n in c.most_common()) for truth, c in calls.items()
    }
    yield Row("The same masses, added to the recent image alone", "real", told["new"])
    met = calls["stable"]["stable"] == len(kept)
    yield Row(
        "The same masses, added to both visits", "real", told["stable"], "", "all stable", met
    )


def _call(region: dict | None, diameter_mm: float) -> str:
    """A speck of tissue inside a mass would count as a hit, but its change is not the mass's."""
    if region is None:
        return "missed"
    return region["change"] if float(region["diameter_mm"]) > diameter_mm / 2 else "hit in part"


def _feature_times() -> Row:
    times = []
    for side in (10, 100, 1000):
        y, x = np.indices((side, side)) - (side - 1) / 2
        region = Region(0, 0, np.hypot(x, y) <= side / 2)
        image, repeats = np.random.default_rng(0).random((side, side), np.float32), 3000 // side
        start = time.process_time()
        for _ in range(repeats):
            paper_features(image, region, Features())
        times.append(f"{(time.process_time() - start) / repeats * 1000:.1f}")
    return Row(
        "The 96 features of a disc 10, 100 and 1,000 px wide",
        "phantom",
        f"{', '.join(times)} CPU ms",
    )
