"""What tests and benchmarks share: the real data, and running the workflow."""

import io
import os
import re
import subprocess
import sys
import tarfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("BREASTCAD_TEST_DATA", ROOT.parent / "shared/data")).absolute()
AWKWARD_IDS = ["<script>alert(1)</script>", "../x", "a b#c", '=1+"2",é']
BIN = Path(sys.executable).parent
RELEASES = {1: "5f5f64c", 2: "c45d04e"}
"""The last commit that wrote each earlier format of models and studies."""
RELEASE = RELEASES[1]


def unpack_duke(folder):
    """The real studies 001, 153 and the partial 002, as one DICOM tree."""
    for archive in sorted((DATA / "duke").glob("*.tar.xz")):
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
    return folder


def unpack_release(folder, commit=RELEASE):
    """Write the released source from git's history, with a hook that hides today's from it.

    Snakemake would otherwise load today's plugins into the release.
    """
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
    assert archive.returncode == 0, f"This clone lacks {commit}. Run `git fetch --unshallow`."
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")
    hook = f"import sys\nsys.path[:] = [p for p in sys.path if p != {str(ROOT / 'src')!r}]\n"
    (folder / "src/sitecustomize.py").write_text(hook)
    return folder


def released_command(release):
    """What stands for `breastcad` in the unpacked release."""
    code = "import sys; from breastcad.cli.main import main; sys.exit(main())"
    return ["env", f"PYTHONPATH={release / 'src'}", sys.executable, "-c", code]


def phantom_study(folder, patients=6, women=8):
    """Write phantoms for both branches, and return the settings of a two-fold study of them."""
    from breastcad.phantoms import mammography, mri

    mri.write_cohort(folder / "mri", patients, seed=1)
    mammography.write_cohort(folder / "mammography", women, seed=1)
    return {
        "mri": {
            "images": folder / "mri/images",
            "boxes": folder / "mri/boxes.csv",
            "unmarked": "lesion-free",
            "folds": 2,
        },
        "mammography": {
            "images": folder / "mammography/images",
            "masses": folder / "mammography/masses.csv",
            "folds": 2,
        },
    }


def configure(folder, **settings):
    """Write `folder/config.yaml`. Paths may be given as they are."""
    dumper = type("Dumper", (yaml.SafeDumper,), {})
    dumper.add_multi_representer(Path, lambda self, path: self.represent_str(str(path)))
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.dump(settings, Dumper=dumper))
    return folder


def snakemake_command(folder, *arguments, presets=(), cores=1):
    files = [ROOT / "config" / f"{preset}.yaml" for preset in presets]
    # The folder's own settings come last, so that a test can overrule a preset.
    layers = ["--configfile", *files, folder / "config.yaml"] if presets else []
    place = ["--snakefile", ROOT / "Snakefile", "--directory", folder, "--cores", cores]
    return [str(part) for part in (BIN / "snakemake", *arguments, *place, *layers)]


@dataclass
class Run:
    code: int
    output: str

    @property
    def jobs(self):
        """Each job that started, as its rule followed by its wildcards' values."""
        blocks = re.findall(
            r"^(?:local)?(?:rule|checkpoint) (\w+):\n((?: +.*\n)+)", self.output, re.M
        )
        return sorted(
            (rule, *re.findall(r"=([^,]+)", "".join(re.findall(r"wildcards: (.*)", body))))
            for rule, body in blocks
        )

    @property
    def rules(self):
        return Counter(job[0] for job in self.jobs)


def run(command, check=True, **options):
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    assert not (check and done.returncode), done.stdout[-6000:]
    return Run(done.returncode, done.stdout)


def breastcad(*arguments, check=True, **options):
    return run([str(part) for part in (BIN / "breastcad", *arguments)], check, **options)


def snakemake(folder, *arguments, presets=(), cores=1, check=True):
    """Run real jobs in `folder`, such as `snakemake(folder, "mri", presets=["small"])`."""
    return run(snakemake_command(folder, *arguments, presets=presets, cores=cores), check)
