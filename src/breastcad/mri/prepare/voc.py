"""This module writes Pascal VOC annotations, whose boxes count from 1 and include both ends."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from breastcad.geometry.grids import Box, DukeBox

OBJECT_NAME = "tumor"


def annotation(image: str, shape: tuple[int, int, int], depth: int, boxes: Sequence[Box]) -> bytes:
    """Return the XML for an `image` with `depth` channels, a slice of a volume of this `shape`."""
    root = _fill(Element("annotation"), folder="images", filename=image)
    _fill(SubElement(root, "size"), width=shape[2], height=shape[1], depth=depth)
    _fill(root, segmented=0)
    for box in boxes:
        ymin, ymax, xmin, xmax, _, _ = DukeBox.of(box, shape)
        lesion = SubElement(root, "object")
        _fill(lesion, name=OBJECT_NAME, pose="Unspecified", truncated=0, difficult=0)
        _fill(SubElement(lesion, "bndbox"), xmin=xmin, ymin=ymin, xmax=xmax, ymax=ymax)
    indent(root)
    return bytes(tostring(root)) + b"\n"


def _fill(parent: Element, **children: object) -> Element:
    for name, value in children.items():
        SubElement(parent, name).text = str(value)
    return parent
