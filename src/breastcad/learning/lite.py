"""This module runs a LiteRT network on a CPU, without the seconds that TensorFlow takes to load.

LiteRT is given its built-in operators alone, and none of them reads a file.
"""

import hashlib
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from breastcad.errors import InputError


def checksum(content: bytes) -> str:
    """Return the SHA-256 that a model's card records for a network."""
    return hashlib.sha256(content).hexdigest()


def read_verified(path: Path, sha256: str | None) -> bytes:
    """Read a model's file, and raise an InputError if `sha256` is given and does not match."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Copy it again.") from error
    if sha256 is not None and checksum(content) != sha256:
        raise InputError(f"{path} is damaged: it does not match its checksum. Copy it again.")
    return content


class LiteNetwork:
    """A LiteNetwork runs the named functions that `export` wrote. It is not thread-safe."""

    def __init__(self, content: bytes, threads: int = 1) -> None:
        from ai_edge_litert.interpreter import Interpreter  # Building the DAG need not load it.

        model = Interpreter(model_content=content, num_threads=threads)
        self.signatures: dict[str, list[str]] = {
            name: signature["inputs"] for name, signature in model.get_signature_list().items()
        }
        """The names of each function's inputs."""
        self._runners = {name: model.get_signature_runner(name) for name in self.signatures}

    @classmethod
    def open(cls, path: Path, sha256: str | None, threads: int = 1) -> Self:
        """Read a network, and refuse it unless it has the checksum, if one was recorded."""
        try:
            return cls(read_verified(path, sha256), threads)
        except ValueError as error:
            raise InputError(f"{path} is damaged: LiteRT cannot read it. Copy it again.") from error

    def run(self, signature: str, /, **inputs: NDArray[Any]) -> dict[str, NDArray[np.float32]]:
        """Run the function named `signature` on the named inputs, and return its named outputs."""
        return dict(self._runners[signature](**inputs))
