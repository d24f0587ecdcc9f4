"""This module parses the command line and carries out the command.

Each command imports what it needs only when it runs, so that `--help` answers at once.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from breastcad import __version__
from breastcad.cli import evaluation, training
from breastcad.errors import DISK_FULL, InputError, is_disk_full

PASSED_ON = "Any other argument, such as --cores 8 or --profile slurm, goes to Snakemake."


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(
        prog="breastcad",
        description="Find breast lesions in MRI and in sequential mammograms.",
        epilog="Research software, not a medical device.",
    )
    top.add_argument("--version", action="version", version=f"breastcad {__version__}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, does: str, epilog: str | None = None) -> argparse.ArgumentParser:
        """Add a subcommand. One whose epilog has `PASSED_ON` also gets the workflow's options."""
        added = commands.add_parser(
            name, help=does, description=does, epilog=epilog, allow_abbrev=False
        )
        if epilog and PASSED_ON in epilog:
            added.add_argument("--verbose", action="store_true", help="show Snakemake's own output")
            # Undeclared, their values would be mistaken for the command's positional arguments.
            added.add_argument("--cores", "-c", metavar="N", help="the most cores to use")
            added.add_argument("--profile", metavar="NAME", help="such as slurm")
        return added

    init = command("init", "Start a study: write its settings, the presets and the SLURM profile.")
    init.add_argument("folder", type=Path, metavar="DIR")

    command(
        "run",
        "Run the workflow in the current folder.",
        "Targets: all (the default), mri_check, mri_prepare, mri_plan, mri, mammography_check, "
        "mammography_subtract, mammography, mammography_network, weights, cluster_check, "
        f"ready_models, or any result file. {PASSED_ON}",
    )

    demo = command("demo", "Train and evaluate both branches on generated patients.", PASSED_ON)
    demo.add_argument("folder", type=Path, metavar="DIR")

    predict = command("predict", "Find lesions in new patients.", PASSED_ON)
    add = predict.add_argument
    run_help = "a run's results or models folder; without it, the ready model is used"
    add("run", type=Path, nargs="?", metavar="RUN", help=run_help)
    add("images", type=Path, metavar="IMAGES", help="a folder of images, or a table of them")
    add("--out", type=Path, metavar="DIR", required=True, help="a new or empty folder")
    add("--marks", type=Path, metavar="FILE", help="boxes, masks or masses to score against")
    add("--threshold", type=float, metavar="SCORE", help="in place of the model's threshold")
    add("--modality", choices=["mri", "mammography"], help="needed where IMAGES holds both")
    add("--settings", type=Path, metavar="FILE", help="input settings, such as overrides, as YAML")

    evaluation.add_arguments(command("evaluate", "Score tables of findings from any tool."))
    training.add_arguments(
        command("train-network", "Train or fine-tune the mass network.", PASSED_ON)
    )
    return top


def main(argv: Sequence[str] | None = None) -> int:
    """Carry out the command in `argv` (by default, the process's own) and return its exit status.

    Bad input and errors of the operating system are reported without a traceback.
    """
    commands = parser()
    given, passed_on = commands.parse_known_args(argv)
    if given.command in ("init", "evaluate") and passed_on:
        commands.error(f"{given.command} does not take {' '.join(passed_on)}")
    for option in "cores", "profile":
        if value := getattr(given, option, None):
            passed_on += [f"--{option}", value]
    try:
        return _carry_out(given, passed_on)
    except Exception as error:
        if not (isinstance(error, InputError | OSError) or is_disk_full(error)):
            raise
        print(f"Error: {DISK_FULL if is_disk_full(error) else error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130


def _carry_out(given: argparse.Namespace, passed_on: list[str]) -> int:
    from breastcad.cli import launcher, study

    match given.command:
        case "init":
            study.start(given.folder)
            print(f"Name your images in {given.folder / 'config.yaml'}, then: breastcad run")
            return 0
        case "evaluate":
            return evaluation.run(given)
        case "train-network":
            return training.train(given, passed_on)
        case "demo":
            launch = launcher.Launch(passed_on, given.verbose)
            study.start_demo(given.folder)
            return launch.run(given.folder)
        case "predict":
            return _predict(given, passed_on)
        case _:
            from breastcad.cli.prediction import resume

            launch = launcher.Launch(passed_on, given.verbose)
            status = resume(folder := launch.directory or Path.cwd(), launch)
            return launch.run(folder) if status is None else status


def _predict(given: argparse.Namespace, passed_on: list[str]) -> int:
    from breastcad.cli.launcher import Launch
    from breastcad.cli.prediction import predict
    from breastcad.external.request import PredictionRequest
    from breastcad.settings.yaml_files import read_settings

    if not given.run and passed_on and not passed_on[0].startswith("-"):
        # An option between RUN and IMAGES makes argparse take RUN for IMAGES.
        given.run, given.images = given.images, Path(passed_on.pop(0))
    settings = read_settings(given.settings) if given.settings else {}
    request = PredictionRequest(
        given.images, given.run, given.marks, given.modality, given.threshold, settings
    )
    return predict(request, given.out, Launch(passed_on, given.verbose))
