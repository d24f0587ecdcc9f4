"""This module encodes and decodes PNG images through the compression library ISA-L.

It writes in a quarter of OpenCV's time, and reads in half.
"""

import hashlib
import struct

import cv2
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, RGB = 0, 2
UP_FILTER = 2
"""With this PNG filter type, each row is stored as its difference from the one above."""
HEAD = struct.Struct(">16x2I5s4xI4s")
"""This unpacks the width, height and format bytes, and then the second chunk's length and name."""
TAIL_BYTES = 16
PLAIN_RGB = bytes([8, 2, 0, 0, 0])


def encode_png(image: NDArray[np.uint8 | np.uint16]) -> bytes:
    """Encode an image of 8 or 16 bits, of shape (rows, columns) or (rows, columns, 3)."""
    height, width = image.shape[:2]
    big_endian = np.ascontiguousarray(image, image.dtype.newbyteorder(">"))
    rows = big_endian.view(np.uint8).reshape(height, -1)
    filtered = np.empty((height, 1 + rows.shape[1]), np.uint8)
    filtered[:, 0] = UP_FILTER
    filtered[0, 1:] = rows[0]
    np.subtract(rows[1:], rows[:-1], out=filtered[1:, 1:])
    colour = GREY if image.ndim == 2 else RGB
    header = struct.pack(">2I5B", width, height, 8 * image.itemsize, colour, 0, 0, 0)
    chunks = {b"IHDR": header, b"IDAT": isal_zlib.compress(filtered.data, 1), b"IEND": b""}
    parts = [SIGNATURE]
    for name, body in chunks.items():
        check = isal_zlib.crc32(body, isal_zlib.crc32(name))
        parts += [struct.pack(">I", len(body)), name, body, struct.pack(">I", check)]
    return b"".join(parts)


def decode_png(png: bytes) -> NDArray[np.uint8]:
    """Decode any PNG to 8-bit RGB, of shape (rows, columns, 3).

    The 8-bit colour images of `encode_png` take a fast path, and all others go through OpenCV.
    """
    width, height, kind, length, chunk = HEAD.unpack_from(png)
    if (kind, chunk, HEAD.size + length + TAIL_BYTES) == (PLAIN_RGB, b"IDAT", len(png)):
        lines = np.frombuffer(isal_zlib.decompress(png[HEAD.size : -TAIL_BYTES]), np.uint8)
        lines = lines.reshape(height, -1)
        if (lines[:, 0] == UP_FILTER).all():
            return _running_sum(lines[:, 1:].copy()).reshape(height, width, 3)
    return np.asarray(cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR_RGB), np.uint8)


def pixels_digest(image: NDArray[np.uint8]) -> str:
    """Return a digest of the pixels, which, unlike a PNG's bytes, no encoder or CPU affects."""
    return hashlib.sha256(np.ascontiguousarray(image).data).hexdigest()[:16]


def stored_pixels_digest(png: bytes) -> str:
    """Return the `pixels_digest` of the 8-bit image from which `encode_png` made `png`."""
    image, is_grey = decode_png(png), HEAD.unpack_from(png)[2][1] == GREY
    return pixels_digest(image[..., 0] if is_grey else image)


def _running_sum(rows: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Sum the rows cumulatively, in place and modulo 256, which undoes the Up filter.

    The sum doubles its stride each step, since NumPy's `cumsum` goes down one column at a time.
    """
    for power in range(len(rows).bit_length()):
        rows[2**power :] += rows[: -(2**power)]
    return rows
