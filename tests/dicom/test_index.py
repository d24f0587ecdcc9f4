import errno
import sqlite3
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom.sr.codedict import codes

from breastcad.dicom import outlines
from breastcad.dicom.index import (
    NOT_DICOM,
    Reader,
    headers_by_patient,
    identity_conflict,
    patient_ids,
)
from breastcad.dicom.reports import Coverage, structured_report
from breastcad.dicom.sources import Uids
from breastcad.errors import InputError
from breastcad.io.files import list_files
from breastcad.phantoms.mri import make_study

READER = Reader(1, ["SeriesNumber"], lambda header: {"number": int(header.SeriesNumber)})


def write(path, **tags):
    image = make_study("A", 0, shape=(2, 16, 16), lesions=0).series["pre"][0]
    image.update(tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save_as(path, enforce_file_format=True)
    return path


def read(folder):
    return dict(headers_by_patient(list_files(folder / "images"), READER, folder / "cache"))


def test_only_new_and_changed_files_are_read_again(tmp_path):
    images, cache, opened = tmp_path / "images", tmp_path / "cache.sqlite", []

    def describe(header):
        opened.append(header.SOPInstanceUID)
        return {"number": int(header.SeriesNumber)}

    def index(version=1):
        opened.clear()
        reader = Reader(version, ["SeriesNumber", "SOPInstanceUID"], describe)
        return dict(headers_by_patient(list_files(images), reader, cache))

    for patient in "AB":
        make_study(patient, 0, shape=(2, 16, 16), lesions=0).write(images / patient)
    (images / "LICENSE").write_text("CC BY")
    found = index()
    assert [header.problem for header in found[""]] == [NOT_DICOM]
    assert (len(found["A"]), len(opened), patient_ids(cache)) == (7, 14, {"", "A", "B"})
    assert (index(), opened) == (found, [])

    changed = pydicom.dcmread(path := images / "A/pre/1-1.dcm")
    changed.SeriesNumber = 123
    changed.save_as(path)
    (images / "B/t1/1-1.dcm").unlink()
    found = index()
    assert opened == [changed.SOPInstanceUID]
    assert {"number": 123} in [header.facts for header in found["A"]]
    assert len(found["B"]) == 6
    index(version=2)
    assert len(opened) == 13


@pytest.mark.parametrize(
    ("tags", "differs"),
    [
        ({"PatientBirthDate": "19750607"}, "PatientBirthDate"),
        ({"IssuerOfPatientID": "South"}, "IssuerOfPatientID"),
        ({"IssuerOfPatientID": "NORTH "}, ""),
        ({"PatientBirthDate": "", "IssuerOfPatientID": ""}, ""),
    ],
)
@pytest.mark.parametrize("cached", [False, True])
def test_one_id_with_two_issuers_or_birth_dates(tmp_path, tags, differs, cached):
    write(tmp_path / "images/2.dcm", IssuerOfPatientID="North")
    if cached:
        read(tmp_path)
    write(tmp_path / "images/1.dcm", **tags)
    conflict = identity_conflict(read(tmp_path)["A"])
    assert bool(conflict) == bool(differs)
    assert not differs or all(part in conflict for part in (differs, "1.dcm", "2.dcm"))
    (tmp_path / "images/2.dcm").unlink()
    write(tmp_path / "images/3.dcm", **tags)
    assert not identity_conflict(read(tmp_path)["A"])


def test_the_cache_does_not_depend_on_the_birth_date(tmp_path):
    rows = []
    for date in ("19610203", "19750607"):
        write(tmp_path / "images/1.dcm", PatientBirthDate=date)
        (tmp_path / "cache").unlink(missing_ok=True)
        read(tmp_path)
        (row,) = sqlite3.connect(tmp_path / "cache").execute("SELECT * FROM headers")
        rows.append(row[:2] + row[3:])  # All but the file's time.
    assert rows[0] == rows[1]


def test_a_backslash_is_part_of_the_id_and_results_have_one_value(tmp_path):
    image = pydicom.dcmread(write(tmp_path / "images/1.dcm", PatientID="a\\b"))
    assert list(read(tmp_path)) == ["a\\b"]
    report = structured_report(codes.SCT.MRIOfBreast, [], [image], Coverage(""), [], Uids())
    assert report.PatientID == "a/b"
    copy = outlines.capture(np.ones((4, 4), np.uint8), 0.1, "a\\b", "L", 1, Uids())
    assert copy.PatientID == "a/b"


def test_an_uncompressed_header_is_parsed_once(tmp_path, monkeypatch):
    write(tmp_path / "images/1.dcm")
    monkeypatch.delattr(pydicom, "dcmread")
    assert read(tmp_path)["A"][0].facts == {"number": 4}


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:50],
        lambda data: b"not a database" * 100,
        lambda data: data[:4096] + bytes(len(data) - 4096),
        lambda data: data.replace(b'{"number"', b"garbled!!"),
    ],
)
def test_a_damaged_cache_is_rebuilt(tmp_path, damage):
    write(tmp_path / "images/1.dcm")
    expected, cache = read(tmp_path), tmp_path / "cache"
    cache.write_bytes(damage(cache.read_bytes()))
    assert read(tmp_path) == expected


@pytest.mark.parametrize("code", [errno.EACCES, errno.EIO, errno.ESTALE, errno.ENOENT])
def test_a_file_out_of_reach_fails_the_job_and_the_next_run_reads_it(tmp_path, monkeypatch, code):
    def refuse(*_, **__):
        raise OSError(code, "no access")

    write(tmp_path / "images/1.dcm")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", refuse)
        with pytest.raises(InputError, match=r"1\.dcm cannot be read: no access"):
            read(tmp_path)
    assert len(read(tmp_path)["A"]) == 1


@pytest.mark.parametrize("lost", ["store", "store/1.dcm"])
def test_a_link_whose_target_is_out_of_reach_fails_the_job(tmp_path, lost):
    (tmp_path / "images").mkdir()
    (tmp_path / "images/link.dcm").symlink_to(write(tmp_path / "store/1.dcm"))
    if lost != "store":
        read(tmp_path)
    (tmp_path / lost).rename(tmp_path / "away")
    for _ in range(2):
        with pytest.raises(InputError, match=r"link\.dcm cannot be read: it links to"):
            read(tmp_path)
    (tmp_path / "away").rename(tmp_path / lost)
    assert len(read(tmp_path)["A"]) == 1
