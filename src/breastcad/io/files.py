"""This module lists and compares files, and writes them so that none is seen half-written."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

from breastcad.errors import InputError

MISSING = -1
OWN_FOLDERS = (".snakemake", "logs", "results")
"""A run writes these in its working folder, which may lie in the archive. Listings skip them."""

CONTENTS = ".contents"


class File(NamedTuple):
    """A File describes a file as it was when listed. An absent one has the size `MISSING`."""

    path: str
    size: int
    modified_ns: int
    """This is the later of its mtime and ctime. A copy can preserve the mtime, but not this."""

    @classmethod
    def at(cls, path: str | Path) -> "File":
        try:
            status = Path(path).stat()
        except OSError:
            return cls(str(path), MISSING, 0)
        return cls(str(path), status.st_size, _changed_ns(status))


def list_files(root: Path) -> Iterator[File]:
    """Yield every file under `root` in a fixed order, following symlinks to each folder once."""
    entered = {os.path.realpath(folder) for folder in OWN_FOLDERS}
    waiting = [str(root)]
    while waiting:
        folder = waiting.pop()
        if (real := os.path.realpath(folder)) in entered:
            continue
        entered.add(real)
        for path, status in _entries(folder):
            if status is None:
                yield File(path, MISSING, 0)
            elif S_ISREG(status.st_mode):
                yield File(path, status.st_size, _changed_ns(status))
            elif S_ISDIR(status.st_mode):
                waiting.append(path)


def _changed_ns(status: os.stat_result) -> int:
    return max(status.st_mtime_ns, status.st_ctime_ns)


def _entries(folder: str) -> Iterator[tuple[str, os.stat_result | None]]:
    """Yield each entry's path and status. A `stat` by descriptor is faster than by full path."""
    try:
        opened = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be listed: {error.strerror}.") from error
    try:
        for name in sorted(os.listdir(opened)):  # noqa: PTH208 - pathlib takes no descriptor
            try:
                yield f"{folder}/{name}", os.stat(name, dir_fd=opened)
            except OSError:
                yield f"{folder}/{name}", None
    finally:
        os.close(opened)


def valid_utf8(text: str) -> str:
    """Return `text` with "?" for each byte of a file name that is not valid UTF-8."""
    return text.encode(errors="replace").decode()


def listing_digest(files: Iterable[File]) -> str:
    """Return a digest that changes when a file is added, removed or overwritten. Open no file."""
    digest = hashlib.sha256()
    for path, size, modified_ns in files:
        digest.update(f"{path}\0{size}\0{modified_ns}\0".encode(errors="surrogateescape"))
    return digest.hexdigest()


def content_digest(*paths: Path) -> str:
    """Return a digest of the files' bytes, and of the names and bytes of the files in folders.

    Within a folder, a file whose name starts with a dot is left out.
    """
    digest = hashlib.sha256()
    for path in paths:
        for file in sorted(path.rglob("[!.]*")) if path.is_dir() else [path]:
            if file.is_file():
                with file.open("rb") as opened:
                    content = hashlib.file_digest(opened, "sha256").digest()
                digest.update(os.fsencode(file.relative_to(path)) + content)
    return digest.hexdigest()


def digest_of(value: object) -> str:
    """Return the SHA-256 of any value that JSON can hold."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


def list_contents(folder: Path) -> None:
    """Record the files that a job has written in `folder`, so that `is_whole` can check them."""
    write_if_changed(folder / CONTENTS, "\n".join(sorted(_visible_files(folder))))


def is_whole(folder: Path) -> bool:
    """Return whether `list_contents` has listed `folder`, and every listed file is still there."""
    listed = folder / CONTENTS
    return listed.exists() and _visible_files(folder) >= set(listed.read_text().splitlines())


def _visible_files(folder: Path) -> set[str]:
    return {
        f"{below.removeprefix(str(folder))}/{name}"
        for below, _, names in os.walk(folder)
        for name in names
        if not name.startswith(".")
    }


def draft_of(path: Path) -> Path:
    """Return the hidden path at which `path` is written before it is moved into place."""
    return path.with_name(f".draft-{path.name}")


def put_in_place(draft: Path, folder: Path) -> None:
    """Replace `folder` with the folder `draft`, and only then delete the old one."""
    old = folder.with_name(f".old-{folder.name}")
    if folder.exists():
        shutil.rmtree(old, ignore_errors=True)
        folder.rename(old)
    draft.rename(folder)
    shutil.rmtree(old, ignore_errors=True)


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty draft folder that replaces `folder` once the block ends without error."""
    shutil.rmtree(draft := draft_of(folder), ignore_errors=True)
    draft.mkdir(parents=True)
    yield draft
    put_in_place(draft, folder)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path that takes the place of `path` once the block ends without error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_if_changed(path: Path, text: str) -> None:
    """Write `text`, unless the file holds it already, so that its time stays and no job re-runs."""
    if not path.exists() or path.read_text("utf-8") != text:
        with replacing(path) as draft:
            draft.write_text(text, "utf-8")
