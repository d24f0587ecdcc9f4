"""This module defines the arguments of `breastcad evaluate` and prints its results."""

import argparse
import sys
from pathlib import Path

NOTES_SHOWN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("findings", type=Path, nargs="+", metavar="FINDINGS", help="tables of findings")
    add("--images", type=Path, required=True, help="the cases that count, as predict takes them")
    add("--marks", type=Path, metavar="FILE", required=True, help="boxes, masks or masses")
    add("--out", type=Path, metavar="DIR", required=True, help="a new or empty folder")
    add("--hit", default="centre", metavar="RULE", help="centre (the default), or such as iou:0.1")
    add("--threshold", type=float, metavar="SCORE", help="the score from which a finding counts")
    add("--settings", type=Path, metavar="FILE", help="input settings, such as overrides, as YAML")


def run(given: argparse.Namespace) -> int:
    """Score the tables of findings, print a summary, and return the exit status."""
    from breastcad import api
    from breastcad.cli.console.display import escape_controls
    from breastcad.cohort.paths import ExternalPaths
    from breastcad.external.comparison import compared
    from breastcad.external.page import reported
    from breastcad.report.words import counted
    from breastcad.settings.yaml_files import read_settings

    scored = api.evaluate(
        given.findings,
        given.images,
        given.marks,
        hit=given.hit,
        threshold=given.threshold,
        settings=read_settings(given.settings) if given.settings else None,
        out=given.out,
        progress=sys.stderr,
    )
    paths = ExternalPaths(given.out)
    for pair in compared(scored):
        print(*pair.lines(), sep="\n")
    for name, scores in reported(scored).items():
        print(f"{name}: {scores.sentence('with a reading')}")
    for notes, kind, path in (
        (scored.exclusions, "exclusion", paths.excluded),
        (scored.warnings, "warning", paths.warnings),
    ):
        if notes:
            print(f"{counted(len(notes), kind)}, in {path}:")
        for note in notes[:NOTES_SHOWN]:
            print(escape_controls("  " + ": ".join(filter(None, [note.patient, note.reason]))))
    print(f"Report: {paths.page}")
    return 0
