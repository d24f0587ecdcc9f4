"""This module defines what every section of the settings has in common."""

from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator


class SettingsGroup(BaseModel):
    """A SettingsGroup is a section of the settings. The manual shows its fields' docstrings."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True, extra="forbid", frozen=True)

    def plain(self, *fields: str) -> dict[str, Any]:
        """Return the named fields, or all, as JSON values, in which Snakemake notices changes."""
        return self.model_dump(mode="json", include=set(fields) or None)

    @model_validator(mode="before")
    @classmethod
    def _refuse_mistakes(cls, given: Any) -> Any:
        """Refuse unknown keys, and the wrong values that pydantic would convert in silence.

        It would take `true` for the number 1, and empty text for the path of the working folder.
        """
        for key, value in given.items() if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                near = get_close_matches(str(key).lower(), cls.model_fields, n=1)
                hint = f"Did you mean {near[0]}?" if near else f"Use {', '.join(cls.model_fields)}."
                raise SettingError(str(key), f"no such setting. {hint}")
            field_type = cls.model_fields[key].annotation
            if isinstance(value, bool) and bool not in (field_type, *get_args(field_type)):
                raise SettingError(key, f"{value} is not valid. It is not a yes-or-no setting.")
            if value == "":
                raise SettingError(key, "the text is empty. Fill it in, or remove the line.")
        return given


class SettingError(ValueError):
    """This error reports a fault in one `key` of the section that is being checked."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


def _existing(path: Path) -> Path:
    path = path.expanduser().absolute()
    if not path.exists():
        raise ValueError(f"{path} is not there. A relative path starts from the working folder.")
    return path


def _file(path: Path) -> Path:
    if _existing(path).is_dir():
        raise ValueError(f"{path} is a folder. Name a file.")
    return _existing(path)


def _folder(path: Path) -> Path:
    if not _existing(path).is_dir():
        raise ValueError(f"{path} is a file. Name a folder.")
    return _existing(path)


InputPath = Annotated[Path, AfterValidator(_existing)]
InputFile = Annotated[Path, AfterValidator(_file)]
InputFolder = Annotated[Path, AfterValidator(_folder)]
