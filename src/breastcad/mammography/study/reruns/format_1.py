"""This module migrates the held-out scores of a format-1 study, which recorded no plan."""

import json
import shutil

from breastcad.cohort.paths import MammographyPaths
from breastcad.mammography.study.reruns.plans import FEATURES, pairs_digest
from breastcad.models.cache import CachedResult, Plan
from breastcad.models.study_record import StudyRecord
from breastcad.runtime.format_1 import format_1_params


def take_over(paths: MammographyPaths) -> None:
    """Reconstruct each finished job's plan from its files, before any pair is processed again.

    Scores whose settings are unknown, or that are older than the pairs, are deleted and so are
    computed again.
    """
    pairs = json.loads(paths.cohort.read_bytes())["pairs"] if paths.cohort.exists() else []
    used = [(pair["name"], pair["patient"]) for pair in pairs if pair["was_read"]]
    finished = list(paths.folds.glob("*-of-*.json"))
    data = {FEATURES: pairs_digest(paths, used), "table of splits": ""}
    for scores in finished:
        params = format_1_params(paths.metadata, scores)
        if params and used and scores.stat().st_mtime >= paths.cohort.stat().st_mtime:
            seed, settings = params
            job, jobs = scores.stem.split("-of-")
            cached = paths.cached_scores(job, jobs)
            cached.folder.mkdir(exist_ok=True)
            shutil.copy(scores, paths.held_out(job, jobs))
            CachedResult(cached).adopt(
                Plan(format=1, modality="mammography", settings=settings, seed=seed, data=data)
            )
    StudyRecord(format=1, patients=sorted({patient for _, patient in used})).write(paths.study)
    for scores in finished:
        scores.unlink()
