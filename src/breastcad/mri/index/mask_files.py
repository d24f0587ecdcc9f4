"""This module finds the user's masks, and the patient and study to which each belongs."""

import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from pydicom import Dataset

from breastcad.dicom.index import Reader, headers_by_patient
from breastcad.io.files import File, list_files, valid_utf8
from breastcad.mri.index.manifest import MaskFile
from breastcad.mri.index.user_tables import Mark, TableEntry
from breastcad.mri.index.volume_files import volume_name


def _describe(header: Dataset) -> dict[str, Any]:
    return {"modality": str(header.get("Modality")), "study": str(header.get("StudyInstanceUID"))}


READER = Reader(1, ["Modality", "StudyInstanceUID"], _describe)


def find_masks(
    path: Path, patients: Collection[str], cache: Path, images_are_dicom: bool
) -> Iterator[TableEntry[Mark]]:
    """Yield an entry for each mask in the folder `path`, or for the file `path`.

    A DICOM SEG names its patient and study in its header. Any other mask is named after its
    patient. `patients` are the IDs that have images, and `cache` is the header cache's file.
    """
    files = list_files(path) if path.is_dir() else [File.at(path)]
    for patient, headers in headers_by_patient(files, READER, cache):
        for file, facts, *_ in headers:
            name = volume_name(file.path) or Path(file.path).stem
            name, where = unicodedata.normalize("NFC", valid_utf8(name)), valid_utf8(file.path)
            if facts.get("modality") == "SEG":
                owner = patient if patient in patients or name not in patients else name
                study = facts["study"] if images_are_dicom else ""
                yield TableEntry(owner or name, study, MaskFile(file, ()), where)
            elif volume_name(file.path):
                yield TableEntry(name, "", MaskFile(file, ()), where)
            elif not facts and _may_be_mask(file):
                # The file is damaged or in another format. Its patient must not pass as unmarked.
                yield TableEntry(patient or name, "", MaskFile(file, ()), where)


def with_studies(entries: list[TableEntry[Mark]], cache: Path) -> list[TableEntry[Mark]]:
    """Give each entry that names a DICOM SEG, but no study, the study in the SEG's header."""
    files = [entry.value.file for entry in entries if isinstance(entry.value, MaskFile)]
    studies = {
        header.file: header.facts.get("study", "")
        for _, headers in headers_by_patient(files, READER, cache)
        for header in headers
    }
    return [
        entry._replace(study=entry.study or studies[entry.value.file])
        if isinstance(entry.value, MaskFile)
        else entry
        for entry in entries
    ]


def _may_be_mask(file: File) -> bool:
    path = Path(file.path)
    suffixes = (".dcm", ".mha", ".mhd", ".nhdr", ".img")
    return path.suffix.lower() in suffixes and not path.name.startswith(".")
