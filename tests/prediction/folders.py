"""Running `breastcad predict`, and reading all that its folder shows a user."""

import re

import pydicom

from breastcad.io.result_tables import read_frame
from harness.support import breastcad

RESULTS = ("*.csv", "report.html", "report/**/*", "dicom/*", "volumes/*")
TIMES = re.compile(
    r"(Content|InstanceCreation|PresentationCreation|Series|Contribution)(Date|Time)"
)
AGAINST_MARKS = ["result", "mark", "label", "hit", "lesion"]


def predict(images, out, *options, check=True, model=None, **how):
    arguments = *([model] if model else []), images, "--out", out, "--cores", 1, *options
    return breastcad("predict", *arguments, check=check, **how)


def every_file(folder):
    """The content and time of each file, which no command that changes nothing may touch."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def results(folder):
    """Each result's content by its name, apart from the time at which it was written."""
    files = {path for pattern in RESULTS for path in folder.glob(pattern)}
    return {
        str(path.relative_to(folder)): _timeless(path)
        for path in files
        if path.is_file() and not path.name.startswith(".")
    }


def _timeless(path):
    if path.suffix == ".dcm":
        elements = pydicom.dcmread(path).iterall()
        return [(e.tag, e.value) for e in elements if e.VR != "SQ" and not TIMES.match(e.keyword)]
    if path.name == "report.html":
        return path.read_text().rpartition(">Provenance</h")[0]
    return path.read_bytes()


def differing(first, second):
    return sorted(name for name in first | second if first.get(name) != second.get(name))


def findings_alone(folder):
    return read_frame(folder / "findings.csv").drop(columns=AGAINST_MARKS, errors="ignore")
