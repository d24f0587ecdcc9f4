"""This module defines the typed JSON files in which one job passes its results to the next."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from breastcad.io.files import write_if_changed


class Record(BaseModel, frozen=True, defer_build=True):
    """A Record is an immutable pydantic model that is saved as a JSON file.

    It is saved through `json`, since pydantic's own writer refuses file names that are not UTF-8.
    """

    def as_json(self) -> str:
        return json.dumps(self.model_dump())

    def write(self, path: str | Path) -> None:
        write_if_changed(Path(path), self.as_json())

    @classmethod
    def read(cls, path: str | Path) -> Self:
        return cls.model_validate(json.loads(Path(path).read_bytes()))
