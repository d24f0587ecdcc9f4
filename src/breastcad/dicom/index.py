"""This module reads a DICOM archive's headers, and caches them by path, size and modified time."""

import errno
import io
import json
import os
import re
import sqlite3
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import pydicom
from pydicom.dataset import FileMetaDataset
from pydicom.errors import InvalidDicomError
from pydicom.filereader import data_element_generator
from pydicom.multival import MultiValue
from pydicom.tag import Tag
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from tqdm import tqdm

from breastcad.dicom.attributes import DecodedHeader
from breastcad.errors import InputError
from breastcad.io.files import MISSING, File, valid_utf8

NOT_DICOM = "not a DICOM file"
SCHEMA_VERSION = 1
FILES_PER_COMMIT = 5_000
DEFER_BYTES = 1024
"""A value with more bytes than this is read only if it is used."""
SHORT_HEADER_BYTES = 16_384
TRANSFER_SYNTAX, PIXEL_DATA = 0x0002_0010, 0x7FE0_0010
PLAIN_SYNTAXES = {uid.encode(): uid for uid in (ImplicitVRLittleEndian, ExplicitVRLittleEndian)}
IDENTIFYING = ("IssuerOfPatientID", "PatientBirthDate")
IDENTIFYING_TAGS = [int(Tag(keyword)) for keyword in IDENTIFYING]


@dataclass(frozen=True)
class Reader:
    """A Reader says which attributes a branch reads from each header, and what it keeps of them."""

    version: int
    """Increase this when `describe` changes, so that cached descriptions are made again."""
    keywords: Sequence[str | int]
    """These keywords or tags are read. For PixelData, rely only on its position and length."""
    describe: Callable[[pydicom.Dataset], dict[str, Any]]
    """This returns the facts to cache, as JSON values. They never include a name or a birth
    date."""

    @cached_property
    def tags(self) -> list[int]:
        return [int(Tag(keyword)) for keyword in ("PatientID", *IDENTIFYING, *self.keywords)]


class Identity(NamedTuple):
    """An Identity numbers a file's issuer and birth date among those seen with its patient ID.

    The first value seen is 1, the second is 2, and a blank value is 0. These numbers are all that
    is stored. A hash of a birth date would give the date away, since there are few enough dates to
    try them all.
    """

    issuer: int = 0
    birth_date: int = 0


class Header(NamedTuple):
    """A Header is the cached record of one file, with the facts that a `Reader` took from it."""

    file: File
    facts: dict[str, Any]
    problem: str
    """This says why the file has no facts. It is empty for a file that was read."""
    identity: Identity = Identity()


def headers_by_patient(
    files: Iterable[File], reader: Reader, cache: Path, progress: TextIO | None = None
) -> Iterator[tuple[str, list[Header]]]:
    """Update the SQLite `cache`, and return an iterator over each patient ID and its headers.

    The IDs are in sorted order, and only one patient's headers are in memory at a time. Files with
    no ID, including those that are not DICOM, come first, under "". A file that cannot be reached
    raises InputError, because an exclusion would remain after the file became readable.
    """
    cache.parent.mkdir(parents=True, exist_ok=True)
    if cache.exists() and not _is_usable(cache):
        cache.unlink()
    with _opened(cache) as database:
        _refresh(database, files, reader, progress)
    return cached_headers(cache)


def patient_ids(cache: Path) -> set[str]:
    """Return the patient IDs that the last call of `headers_by_patient` found."""
    with _opened(cache) as database:
        return {patient for (patient,) in database.execute("SELECT DISTINCT patient FROM headers")}


def identity_conflict(headers: Sequence[Header]) -> str:
    """Return a message if files with one patient ID differ in issuer or birth date, or else ""."""
    for field, keyword in enumerate(IDENTIFYING):
        examples = {h.identity[field]: h.file.path for h in reversed(headers) if h.identity[field]}
        if len(examples) > 1:
            first, second, *_ = map(valid_utf8, sorted(examples.values()))
            return (
                f"different people share this patient ID: {first} and {second} differ in "
                f"{keyword}. Give each a PatientID of her own, or move one's files out of the "
                f"archive. If they are one person, make their {keyword} the same."
            )
    return ""


def _opened(cache: Path) -> closing[sqlite3.Connection]:
    # Cluster file systems often lack locks, and Snakemake lets only one index job run.
    return closing(sqlite3.connect(f"{cache.absolute().as_uri()}?nolock=1", uri=True))


def _is_usable(cache: Path) -> bool:
    """Return whether the cache is undamaged, and has this release's schema."""
    with suppress(sqlite3.DatabaseError, UnicodeDecodeError), _opened(cache) as database:
        return bool(
            database.execute("PRAGMA user_version").fetchone() == (SCHEMA_VERSION,)
            and database.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
            and not database.execute("SELECT 1 FROM headers WHERE NOT json_valid(facts)").fetchone()
        )
    return False


def cached_headers(cache: Path) -> Iterator[tuple[str, list[Header]]]:
    """Yield what the last call of `headers_by_patient` gave, without reading the archive."""
    with _opened(cache) as database:
        rows = database.execute(
            "SELECT patient, path, size, modified, facts, problem, issuer, birth_date "
            "FROM headers ORDER BY patient, path"
        )
        for patient, group in groupby(rows, key=itemgetter(0)):
            yield patient, [_cached_header(*row[1:]) for row in group]


def _cached_header(
    path: bytes, size: int, modified: int, facts: str, problem: str, *identity: int
) -> Header:
    file = File(os.fsdecode(path), size, modified)
    return Header(file, json.loads(facts), problem, Identity(*identity))


def _refresh(
    database: sqlite3.Connection, files: Iterable[File], reader: Reader, progress: TextIO | None
) -> None:
    database.executescript(f"""
        PRAGMA user_version = {SCHEMA_VERSION};
        CREATE TABLE IF NOT EXISTS headers (
            path PRIMARY KEY, size, modified, version, patient, facts, problem, issuer, birth_date);
        CREATE INDEX IF NOT EXISTS by_patient ON headers (patient, path);
        CREATE TEMP TABLE listed (path PRIMARY KEY, size, modified);
    """)
    database.executemany(
        "INSERT OR IGNORE INTO listed VALUES (?, ?, ?)",
        ((os.fsencode(path), size, modified) for path, size, modified in files),
    )
    _refuse_dangling_links(database)
    # A file that could not be read is tried again: its permissions may have been fixed.
    database.execute(
        "DELETE FROM headers WHERE version != ? OR problem NOT IN ('', ?) OR NOT EXISTS ("
        "SELECT 1 FROM listed l WHERE (l.path, l.size, l.modified) = "
        "(headers.path, headers.size, headers.modified))",
        (reader.version, NOT_DICOM),
    )
    database.execute("DELETE FROM listed WHERE path IN (SELECT path FROM headers)")
    (count,) = database.execute("SELECT count(*) FROM listed").fetchone()
    identities = _Identities(database)
    unread = database.execute("SELECT * FROM listed")
    bar = tqdm(unread, "Reading headers", count, file=progress, disable=not progress, delay=2)
    for done, (path, size, modified) in enumerate(bar, start=1):
        patient, facts, problem, values = _read(File(os.fsdecode(path), size, modified), reader)
        row = (path, size, modified, reader.version, patient, json.dumps(facts), problem)
        database.execute(
            "INSERT INTO headers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*row, *identities.number(patient, values)),
        )
        if done % FILES_PER_COMMIT == 0:
            database.commit()
    database.commit()


class _Identities:
    """This class numbers each patient ID's issuers and birth dates, which stay in memory only."""

    READER = Reader(0, (), lambda _: {})

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        self.numbers: dict[str, dict[int, dict[str, int]]] = {}
        """For each patient ID and each field of `Identity`, this maps a value to its number."""

    def number(self, patient: str, values: Sequence[str]) -> Identity:
        """Return the numbers of a file's issuer and birth date. A new value takes the next one."""
        if not (patient and any(values)):
            return Identity()
        if patient not in self.numbers:
            self.numbers[patient] = self._cached(patient)
        known = self.numbers[patient]
        return Identity(
            *(
                known[field].setdefault(value, max(known[field].values(), default=0) + 1)
                if value
                else 0
                for field, value in enumerate(values)
            )
        )

    def _cached(self, patient: str) -> dict[int, dict[str, int]]:
        """Recover the values behind a patient's cached numbers, from one file for each pair."""
        known: dict[int, dict[str, int]] = defaultdict(dict)
        examples = self.database.execute(
            "SELECT path, size, modified, issuer, birth_date FROM headers WHERE patient = ? "
            "GROUP BY issuer, birth_date",
            (patient,),
        )
        for path, size, modified, *numbers in examples.fetchall():
            *_, values = _read(File(os.fsdecode(path), size, modified), self.READER)
            for field, (value, number) in enumerate(zip(values, numbers, strict=False)):
                known[field][value] = number
        return known


def _refuse_dangling_links(database: sqlite3.Connection) -> None:
    """Raise InputError for a broken link if it was read before, or its target's folder is gone."""
    missing = database.execute(
        "SELECT l.path, h.problem = '' FROM listed l LEFT JOIN headers h USING (path) "
        "WHERE l.size = ?",
        (MISSING,),
    )
    for name, was_read in missing:
        link = Path(os.fsdecode(name))
        target = Path(os.path.realpath(link))
        with suppress(OSError):  # `_read` reports a folder that may not be entered.
            if link.is_symlink() and (was_read or not target.parent.is_dir()):
                raise _unreachable(str(link), f"it links to {target}, which is not there")


def _unreachable(path: str, cause: str | None) -> InputError:
    return InputError(
        valid_utf8(
            f"{path} cannot be read: {cause}. Check that this machine can reach it, or remove it "
            "from the archive, and run again."
        )
    )


def _is_unreachable(file: File, error: Exception) -> bool:
    """Return whether the error lies with the file system, and not the file's content or name."""
    if not isinstance(error, OSError) or error.errno in (None, errno.EINVAL, errno.EISDIR):
        return False
    never_there = file.size == MISSING and error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
    return not (never_there or Path(file.path).name.startswith("."))


def _read(file: File, reader: Reader) -> tuple[str, dict[str, Any], str, list[str]]:
    """Return a file's patient ID, facts, problem, and values of the `IDENTIFYING` attributes."""
    patient = ""
    try:
        with warnings.catch_warnings(action="ignore"):
            header = _short_header(file.path, reader) or _any_header(file.path, reader)
            patient = _patient_id(header)
            return patient, reader.describe(header), "", _identifying_values(header)
    except InvalidDicomError:
        return patient, {}, NOT_DICOM, []
    except Exception as error:  # A damaged header makes pydicom raise almost anything.
        if _is_unreachable(file, error):
            raise _unreachable(file.path, getattr(error, "strerror", None)) from error
        return patient, {}, f"its header cannot be read ({type(error).__name__})", []


def _patient_id(header: pydicom.Dataset) -> str:
    """Return the normalised patient ID. A backslash is part of it, and separates no values."""
    value = DecodedHeader(header).get("PatientID") or ""
    text = "\\".join(value) if isinstance(value, MultiValue) else str(value)
    return unicodedata.normalize("NFC", text.strip())


def _identifying_values(header: pydicom.Dataset) -> list[str]:
    """Return the issuer and the birth date, without case, spaces, punctuation or leading zeros.

    A birth date of all zeros thus becomes blank.
    """
    elements = (header.get_item(tag) for tag in IDENTIFYING_TAGS)
    values = (element.value or b"" if element else b"" for element in elements)
    texts = (
        value.decode("latin-1") if isinstance(value, bytes) else str(value) for value in values
    )
    return [re.sub(r"[\W_]", "", text).casefold().lstrip("0") for text in texts]


def _any_header(path: str, reader: Reader) -> pydicom.Dataset:
    return pydicom.dcmread(
        path,
        defer_size=DEFER_BYTES,
        stop_before_pixels=PIXEL_DATA not in reader.tags,
        specific_tags=reader.tags,
    )


def _short_header(path: str, reader: Reader) -> pydicom.Dataset | None:
    """Return the header if uncompressed pixels start within `SHORT_HEADER_BYTES`, or else None.

    Most files are like that, and this fast path reads them in half the time.
    """
    with Path(path).open("rb", buffering=0) as file:
        start = io.BytesIO(file.read(SHORT_HEADER_BYTES))
    if not start.read(132).endswith(b"DICM"):
        return None
    with suppress(Exception):  # `_any_header` handles a header that is longer or damaged.
        meta = data_element_generator(start, False, True, lambda tag, _, __: tag.group != 2)
        syntax = {int(element.tag): element.value for element in meta}[TRANSFER_SYNTAX]
        uid = PLAIN_SYNTAXES[(syntax or b"").rstrip(b"\0")]
        # Reaching the pixels shows that the whole header was read.
        tags = [*reader.tags, PIXEL_DATA]
        body = data_element_generator(start, uid.is_implicit_VR, True, specific_tags=tags)
        header = pydicom.Dataset({element.tag: element for element in body})
        header.file_meta = _file_meta(uid)
        return header if PIXEL_DATA in header else None
    return None


@lru_cache
def _file_meta(syntax: UID) -> FileMetaDataset:
    meta = FileMetaDataset()
    meta.TransferSyntaxUID = syntax
    return meta
