"""Give every reader damaged files, under a cap on memory and on time.

    python -m tests.inputs.fuzz FOLDER SEED COUNT

A reader may read a file or refuse it. Anything else ends the process, and leaves the file in
FOLDER under its number.
"""

import faulthandler
import gzip
import re
import resource
import signal
import struct
import sys
import warnings
from collections import Counter
from pathlib import Path

import nibabel
import numpy as np
import psutil
from PIL import Image
from pydicom import uid

from breastcad.dicom.index import headers_by_patient
from breastcad.errors import UnusableError
from breastcad.io.files import File
from breastcad.mammography.index import build
from breastcad.mammography.prepare.loading.images import read_mammogram, read_shape
from breastcad.mri.index import headers
from breastcad.mri.index.stacks import stacks_of
from breastcad.mri.index.volume_files import read_volume_header, read_voxels
from tests.mammography.archives import film, source, synthetic
from tests.mri.altered import as_nrrd, nifti
from tests.mri.archives import as_enhanced, phantom

SPARE_BYTES, CPU_SECONDS = 2**30, 2
NUMBERS = [
    *(struct.pack("<h", each) for each in (0, -1, 1, 7, 9999, 2**15 - 1)),
    *(struct.pack("<i", each) for each in (0, -1, -2, 2**31 - 1)),
    *(struct.pack("<f", each) for each in (np.nan, np.inf, -1e38, 1e-38, 1e9)),
]
WORDS = [b"0", b"-1", b"nan", b"inf", b"1e999", b"9" * 12, b"none", b"", b"(", b"1\\", b"bzip2"]
FIELDS = [b"line skip: 999999999999", b"byte skip: -1", b"byte skip: 99999999999", b"data file: a"]


def read_volume(path):
    read_voxels(file := File.at(path), read_volume_header(file).volumes - 1)


def read_mr(path):
    for _, found in headers_by_patient([File.at(path)], headers.READER, path.with_name("mr.db")):
        stacks_of(headers.frames_of(found[0]))


def read_picture(path):
    read_shape(source(path, 0.1))
    read_mammogram(source(path, 0.1))


def read_mg(path):
    list(headers_by_patient([File.at(path)], build.READER, path.with_name("mg.db")))
    read_picture(path)


def samples(folder):
    """Each valid file with its reader."""
    voxels, affine = np.arange(240, dtype="i2").reshape(6, 5, 4, 2), np.diag([0.8, 0.8, 2, 1])
    both_forms = nifti(change=lambda image: image.set_qform(image.affine, 1))
    for name, write in {
        "1.nii": both_forms,
        "2.nii": nifti(nibabel.Nifti2Image),
        "raw.nrrd": as_nrrd(encoding="raw"),
        "text.nrrd": as_nrrd(encoding="ascii", time_first=True),
        "gzip.nrrd": as_nrrd("right-anterior-superior-time"),
    }.items():
        write(voxels, affine, folder / name)
        yield folder / name, read_volume
    slices = phantom(shape=(3, 16, 16)).series["pre"]
    deflated = film()
    deflated.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    for name, (header, read) in {
        "mr.dcm": (slices[0], read_mr),
        "enhanced.dcm": (as_enhanced(slices, 3)[0], read_mr),
        "mg.dcm": (film(), read_mg),
        "synthetic.dcm": (synthetic(film()), read_mg),
        "deflated.dcm": (deflated, read_mg),
    }.items():
        header.save_as(folder / name, enforce_file_format=True)
        yield folder / name, read
    for name in ("a.png", "a.tif", "a.jpg", "a.pgm"):
        Image.fromarray(np.arange(192, dtype="u1").reshape(16, 12)).save(folder / name)
        yield folder / name, read_picture


def damaged(content, rng):
    def any_of(choices):
        return choices[rng.integers(len(choices))]

    for _ in range(rng.integers(1, 4)):
        at, kind = int(rng.integers(max(1, min(len(content), 1500)))), rng.integers(10)
        words = list(re.finditer(rb"[\w.-]+", content[:1500]))
        if kind < 3 or not words:
            new = any_of(NUMBERS) if kind else rng.bytes(1)
            content = content[: at & ~1] + new + content[(at & ~1) + len(new) :]
        elif kind < 8:
            word, new = any_of(words), any_of(WORDS)
            if not content.startswith(b"NRRD"):
                new = new.ljust(len(word[0]))[: len(word[0])]
            content = content[: word.start()] + new + content[word.end() :]
        elif kind == 8:
            content = content.replace(b"\n\n", b"\n" + any_of(FIELDS) + b"\n\n", 1)
        else:
            content = content[:at]
    return content


def main(folder, seed, count):
    rng, valid, outcomes = np.random.default_rng(seed), list(samples(folder)), Counter()
    for path, read in valid:
        read(path)
    cap = psutil.Process().memory_info().vms + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    faulthandler.enable()
    warnings.simplefilter("ignore")
    for number in range(count):
        original, read = valid[number % len(valid)]
        content, path = damaged(original.read_bytes(), rng), folder / f"{number}-{original.name}"
        is_packed = original.suffix == ".nii" and rng.integers(2)
        path.write_bytes(gzip.compress(content) if is_packed else content)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)  # Its signal ends the process.
        try:
            read(path)
            outcomes["read"] += 1
        except UnusableError:
            outcomes["refused"] += 1
        path.unlink()
    print(f"{outcomes['read']} read, {outcomes['refused']} refused")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
