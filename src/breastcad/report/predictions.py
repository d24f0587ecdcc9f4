"""This module builds the report's chapter on a saved model's findings in new patients."""

from collections.abc import Sequence
from typing import Any

from breastcad.models.card import ModelCard
from breastcad.report import methods
from breastcad.report.document import Chapter
from breastcad.report.page import Block, Caution, Gallery, Lead, Tiles, count_tile
from breastcad.report.results import BranchResults
from breastcad.report.words import counted, number
from breastcad.settings.run import Settings

MAX_PICTURES = 5
"""The summary shows at most this many findings. With marks it shows none, since the validation
section has its own examples."""


def model_card(run: Settings) -> ModelCard:
    """Return the model's card, without its suspicion threshold if the user gave a threshold."""
    assert run.predict_with, "only a prediction has a model"
    card = ModelCard.read(run.predict_with)
    is_own = run.predict_threshold is None
    return card if is_own else card.model_copy(update={"suspicion_threshold": None})


def operating_threshold(run: Settings, trained: float) -> float:
    """Return the threshold that the user gave, or else the `trained` model's own."""
    return trained if run.predict_threshold is None else run.predict_threshold


def _thresholds(results: BranchResults[Any], card: ModelCard, digits: str) -> str:
    """Describe the thresholds in words, with `digits` as the format of each number."""
    text = f"a score of {results.thresholds:{digits}}"
    if card.suspicion_threshold is None:
        return text
    return f"{text} or a suspicion of {card.suspicion_threshold:{digits}}"


def prediction_chapter(
    results: BranchResults[Any],
    card: ModelCard,
    seed: int,
    not_evaluated: str,
    method: Sequence[str],
) -> Chapter:
    """Write the patients' pages, and return a prediction's chapter.

    If the cohort can be scored against marks, the validation comes first, and `seed` is reported as
    its seed. Otherwise the summary shows the caution `not_evaluated`. `method` holds the branch's
    paragraphs of the methods text.
    """
    sections = [results.write_pages("Patients", card)]
    cautions = list(map(Caution, card.cautions))
    text = [
        methods.patients(results),
        *method,
        f"The model was trained on {counted(card.training_patients, 'patient')}, by breastcad "
        f"{card.version}. The operating threshold was {_thresholds(results, card, '.3g')}.",
    ]
    if results.cohort.can_be_scored:
        from breastcad.report.scores import validation  # It loads pandas and Matplotlib.

        (lead, *answer), evidence = validation(results)
        sections.insert(0, evidence)
        text.append(methods.statistics(results.terms.case, seed))
    else:
        lead, *answer = _findings(results, card)
        cautions.insert(0, Caution(not_evaluated))
    answer = [lead, results.terms.searched, *cautions, *answer, *results.remarks()]
    return Chapter(results.terms.title, answer, sections, text, results.cohort)


def _findings(results: BranchResults[Any], card: ModelCard) -> list[Block]:
    patients, findings = results.patients.values(), results.counted_findings
    flagged = sum(bool(rows.counted) for rows in patients)
    partly = sum(bool(rows.unread and not rows.counted) for rows in patients)
    counts = {
        "with findings": flagged,
        "with nothing found": len(patients) - flagged - partly,
        **({"only partly read, with nothing found in the rest": partly} if partly else {}),
        "excluded, so not searched": len(results.cohort.found) - len(patients),
    }
    return [
        Lead(
            f"{counted(len(findings), 'finding')} in {number(flagged)} of "
            f"{counted(len(patients), 'patient')}, from {_thresholds(results, card, '.2f')}."
        ),
        Tiles([count_tile(count, f"patients {words}") for words, count in counts.items()]),
        Gallery("The strongest findings", list(map(results.show, findings[:MAX_PICTURES]))),
    ]
