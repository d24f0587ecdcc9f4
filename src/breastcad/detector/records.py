"""This module stores training images and their boxes as TFRecords, in Model Garden's layout."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

from breastcad.io.files import digest_of
from breastcad.io.records import Record

IMAGES_PER_FILE = 256
SUMMARY = "records.json"
IMAGE_KEY = "image/encoded"
HEIGHT_KEY, WIDTH_KEY = "image/height", "image/width"
FIELD_KEY = "image/field_mm"
USUAL_FIELD_MM = 350.0
IGNORED_KEY = "image/ignored"
BOX_KEYS = tuple(f"image/object/bbox/{edge}" for edge in ("ymin", "xmin", "ymax", "xmax"))

Rectangle = tuple[float, float, float, float]
"""A Rectangle is top, left, bottom and right, in pixels from 0. Bottom and right are exclusive."""


class Example(NamedTuple):
    """An Example is a training image with its lesions' boxes."""

    png: Path
    boxes: Sequence[Rectangle]
    """An image with no boxes is an example of healthy tissue."""
    field_mm: float = USUAL_FIELD_MM
    """This is the side length of the square image."""
    ignored: Rectangle | None = None
    """In this region, tissue outside the boxes may not be healthy, so it is never a negative."""
    pixels: str = ""
    """This is the digest of the image's pixels. If it is empty, it is computed from the PNG."""


class Summary(Record, frozen=True):
    """A Summary describes a folder of TFRecords, and is stored in it as `records.json`."""

    images: int
    most_boxes: int
    digest: str
    """This digest covers every image's pixels, boxes and ignored region, in order."""
    fields_digest: str = ""
    """This digest covers the images' sizes in millimetres, which only some detectors use."""


@dataclass(frozen=True)
class Records:
    files: list[Path]
    summary: Summary

    @classmethod
    def read(cls, folder: Path) -> "Records":
        return cls(sorted(folder.glob("*.tfrecord")), Summary.read(folder / SUMMARY))


def write_records(examples: Iterable[Example], folder: Path) -> None:
    """Write the examples to TFRecord files in `folder`, with their `Summary`.

    The PNGs' bytes are copied as they are. The examples are shuffled, so that every file is a fair
    sample of the patients.
    """
    import tensorflow as tf

    folder.mkdir(parents=True, exist_ok=True)
    examples = list(examples)
    order, contents = _shuffled(len(examples)), []
    for part, indices in enumerate(_by_file(order)):
        with tf.io.TFRecordWriter(str(folder / f"part-{part:04}.tfrecord")) as writer:
            for index in indices:
                record = _record(examples[index])
                writer.write(record.SerializeToString(deterministic=True))
                contents.append(_content(record, examples[index].pixels))
    Summary(
        images=len(examples),
        most_boxes=max(len(example.boxes) for example in examples),
        digest=digest_of(contents),
        fields_digest=digest_of([examples[index].field_mm for index in order]),
    ).write(folder / SUMMARY)


def read_ignored(folder: Path) -> list[Rectangle | None]:
    """Return each example's `ignored` region in whole pixels, in the examples' original order."""

    def region(record: Any) -> Rectangle | None:
        feature = record.features.feature
        if not (shares := feature[IGNORED_KEY].float_list.value):
            return None
        height, width = (feature[key].int64_list.value[0] for key in (HEIGHT_KEY, WIDTH_KEY))
        top, left, bottom, right = shares
        return (
            round(top * height),
            round(left * width),
            round(bottom * height),
            round(right * width),
        )

    stored = list(map(region, _stored(folder)))
    by_index = dict(zip(chain(*_by_file(_shuffled(len(stored)))), stored, strict=True))
    return [by_index[index] for index in range(len(stored))]


def stored_digest(folder: Path) -> str:
    """Compute `Summary.digest` from the TFRecord files themselves."""
    return digest_of([_content(record) for record in _stored(folder)])


def _shuffled(count: int) -> list[int]:
    """Return the indices of `count` examples in the fixed random order of all stored files."""
    order = list(range(count))
    random.Random(0).shuffle(order)
    return order


def _by_file(order: list[int]) -> list[list[int]]:
    files = ceil(len(order) / IMAGES_PER_FILE)
    return [order[part::files] for part in range(files)]


def _stored(folder: Path) -> Iterator[Any]:
    import tensorflow as tf

    stream = tf.data.TFRecordDataset([str(file) for file in sorted(folder.glob("*.tfrecord"))])
    return map(tf.train.Example.FromString, stream.as_numpy_iterator())


def _content(record: Any, pixels: str = "") -> list[object]:
    """Return what `Summary.digest` covers of a record. `pixels` is its digest, if known."""
    feature = record.features.feature
    if not pixels:
        from breastcad.io.png import stored_pixels_digest

        pixels = stored_pixels_digest(feature[IMAGE_KEY].bytes_list.value[0])
    return [pixels, *(list(feature[key].float_list.value) for key in (*BOX_KEYS, IGNORED_KEY))]


def _record(example: Example) -> Any:
    import tensorflow as tf

    png = example.png.read_bytes()
    width, height = int.from_bytes(png[16:20]), int.from_bytes(png[20:24])
    record = tf.train.Example()
    feature = record.features.feature
    feature[IMAGE_KEY].bytes_list.value.append(png)
    feature[HEIGHT_KEY].int64_list.value.append(height)
    feature[WIDTH_KEY].int64_list.value.append(width)
    feature["image/object/class/label"].int64_list.value.extend(1 for _ in example.boxes)
    for edge, (key, side) in enumerate(zip(BOX_KEYS, (height, width) * 2, strict=True)):
        feature[key].float_list.value.extend(box[edge] / side for box in example.boxes)
    feature[FIELD_KEY].float_list.value.append(example.field_mm)
    if example.ignored:
        edges = zip(example.ignored, (height, width) * 2, strict=True)
        feature[IGNORED_KEY].float_list.value.extend(edge / side for edge, side in edges)
    return record
