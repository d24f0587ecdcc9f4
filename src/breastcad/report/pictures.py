"""This module prepares images and outlines. The browser draws outlines, so they can be hidden."""

import base64
import io
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import PIL.Image
from PIL.Image import Image, Resampling
from PIL.ImageOps import pad

ShapeKind = Literal["mark", "finding", "benign", "suspicious", "weak", "mask", "pointer"]
MEANINGS: dict[ShapeKind, str] = {
    "mark": "Marked lesion",
    "finding": "Finding",
    "benign": "Finding, called benign",
    "suspicious": "Finding, called suspicious",
    "weak": "Candidate below the threshold",
    "mask": "Breast mask",
}
JPEG_QUALITY = 88
THUMBNAIL_PX = 400
HALF_PX = 280


class Window(NamedTuple):
    """A Window is a rectangle, in the same pixel coordinates as the outlines."""

    left: float
    top: float
    width: float
    height: float

    def around(self, shape: "Shape", min_side: float) -> "Window":
        """Return a square inside this window that shows `shape` with a margin.

        Its side is twice the shape's longer side and at least `min_side`, if the window allows.
        """
        part = shape.bounds
        side = min(max(min_side, 2 * part.width, 2 * part.height), self.width, self.height)
        left = min(part.left + (part.width - side) / 2, self.left + self.width - side)
        top = min(part.top + (part.height - side) / 2, self.top + self.height - side)
        return Window(max(left, self.left), max(top, self.top), side, side)


class Shape(NamedTuple):
    """A Shape is a closed outline of (x, y), where (0, 0) is the first pixel's top left corner."""

    kind: ShapeKind
    points: Sequence[tuple[float, float]]
    label: str = ""

    @property
    def bounds(self) -> Window:
        xs, ys = zip(*self.points, strict=True)
        return Window(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))


class Picture(NamedTuple):
    """A Picture is the image at the URL `source`, with the outlines to draw over it."""

    source: str
    window: Window
    """The image covers this rectangle."""
    shapes: Sequence[Shape]
    title: str
    note: str = ""
    href: str = ""
    sides: bool = False
    """If this is true, the patient's right and left are lettered, as on an axial slice."""


def legend(pictures: Iterable[Picture]) -> dict[ShapeKind, str]:
    """Return the meaning of each kind of outline that the pictures have."""
    drawn = {shape.kind for picture in pictures for shape in picture.shapes}
    return {kind: meaning for kind, meaning in MEANINGS.items() if kind in drawn}


def pointer(subject: Shape, window: Window) -> Shape:
    """Return an arrowhead that picks out `subject` among the outlines in `window`.

    It points down from above, or up from below if there is more room there.
    """
    bounds, size = subject.bounds, window.width / 16
    above, below = bounds.top - window.top, window.top + window.height - bounds.top - bounds.height
    tip, away = (bounds.top, -size) if above >= below else (bounds.top + bounds.height, size)
    x, y = bounds.left + bounds.width / 2, tip + away / 4
    return Shape("pointer", [(x, y), (x - size / 2, y + away), (x + size / 2, y + away)])


def cut(image: Image, whole: Window, part: Window) -> Image:
    """Crop an image that covers `whole` to `part`, and resize it to a thumbnail."""
    across, down = image.width / whole.width, image.height / whole.height
    left, top = (part.left - whole.left) * across, (part.top - whole.top) * down
    right = min(left + part.width * across, image.width)
    bottom = min(top + part.height * down, image.height)
    scale = THUMBNAIL_PX / max(part.width, part.height)
    size = max(round(part.width * scale), 1), max(round(part.height * scale), 1)
    return image.resize(size, Resampling.BICUBIC, (left, top, right, bottom))


def side_by_side(images: Sequence[Image], whole: Window) -> tuple[Image, Window]:
    """Join one or two images side by side, and return the result with the window that it covers.

    Each image is fitted to the aspect ratio of `whole`, and padded if it differs.
    """
    half = HALF_PX, max(round(HALF_PX * whole.height / whole.width), 1)
    both = PIL.Image.new("L", (2 * HALF_PX, half[1]))
    for place, image in enumerate(images):
        both.paste(pad(image, half, Resampling.BILINEAR), (place * HALF_PX, 0))
    return both, whole._replace(width=2 * whole.width)


def data_address(content: bytes, media_type: str) -> str:
    """Return `content` as a base64 `data:` URL."""
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def embedded(image: Image) -> str:
    """Return the image as a JPEG `data:` URL, so that a page sent on its own still shows it."""
    return data_address(_jpeg(image), "image/jpeg")


class Album(NamedTuple):
    """An Album is a folder of pictures, which lies beside the page that shows them."""

    folder: Path

    def add(self, name: str, image: Image) -> str:
        """Save an image as a JPEG, and return its URL relative to the page."""
        self._place(f"{name}.jpg").write_bytes(_jpeg(image))
        return f"{self.folder.name}/{name}.jpg"

    def link(self, name: str, file: Path) -> str:
        """Hard-link an image file into the folder, or else copy it, and return its relative URL."""
        target = self._place(name)
        try:
            target.hardlink_to(file)
        except OSError:  # The file is on another file system, or on one without hard links.
            shutil.copyfile(file, target)
        return f"{self.folder.name}/{name}"

    def _place(self, name: str) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / name).unlink(missing_ok=True)
        return self.folder / name


def _jpeg(image: Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=JPEG_QUALITY)
    return buffer.getvalue()
