"""This module reads header attributes by keyword, several times faster than pydicom does."""

from functools import cache, lru_cache
from typing import Any, Protocol

from pydicom import Dataset
from pydicom.charset import convert_encodings
from pydicom.dataelem import RawDataElement, convert_raw_data_element
from pydicom.tag import Tag


class Attributes(Protocol):
    """This is the interface that a pydicom data set and a `DecodedHeader` share."""

    def get(self, keyword: str, /) -> Any:
        """Return the attribute's value, or None if it is absent."""


class DecodedHeader(dict[str, Any]):
    """A DecodedHeader maps keywords to values, which it decodes on first use.

    An archive's files repeat most values, such as their codes and pixel sizes, so elements with the
    same bytes share one decoded value. A caller must therefore never modify a value.
    """

    def __init__(self, header: Dataset) -> None:
        self._header = header
        self._elements = {int(tag): element for tag, element in header.items()}
        self._charset: tuple[str, ...] = ()
        if charset := self["SpecificCharacterSet"]:
            self._charset = (charset,) if isinstance(charset, str) else tuple(charset)

    get = dict.__getitem__  # type: ignore[assignment]

    def __missing__(self, keyword: str) -> Any:
        value, element = None, self._elements.get(_tag(keyword))
        if isinstance(element, RawDataElement) and element.value is not None:
            value = _decoded(_tag(keyword), element[1:4], element[5:7], self._charset)
        elif element is not None:
            value = self._header[keyword].value
        self[keyword] = value
        return value


@cache
def _tag(keyword: str) -> int:
    return int(Tag(keyword))


@lru_cache(maxsize=4096)
def _decoded(tag: int, content: Any, syntax: Any, charset: tuple[str, ...]) -> Any:
    """Decode a data element's value.

    `content` is its value representation, length and bytes. `syntax` says whether the encoding is
    implicit VR, and whether it is little endian.
    """
    raw = RawDataElement._make([Tag(tag), *content, 0, *syntax, True, False])
    return convert_raw_data_element(raw, encoding=convert_encodings(list(charset))).value
