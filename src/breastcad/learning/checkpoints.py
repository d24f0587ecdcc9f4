"""This module saves and restores the state from which an interrupted training job resumes."""

import json
import shutil
from pathlib import Path

import tensorflow as tf

from breastcad.errors import InputError
from breastcad.learning.progress import Report


class Checkpoints:
    """Checkpoints keeps the latest checkpoint in `folder/key`, and deletes those of other keys.

    TensorFlow names a checkpoint as the latest only once it is whole, and removes the one before
    only after that, so a kill at any moment leaves one to resume from.
    """

    def __init__(self, folder: Path, key: str, **state: object) -> None:
        for other in folder.glob("*"):
            if other.name != key:
                shutil.rmtree(other, ignore_errors=True)
        self._history = tf.Variable("[]")
        self._state = tf.train.Checkpoint(history=self._history, **state)
        self._manager = tf.train.CheckpointManager(self._state, str(folder / key), max_to_keep=1)

    def restore(self) -> list[Report]:
        """Restore the state if there is a checkpoint, and return the history up to it."""
        try:
            self._state.restore(self._manager.latest_checkpoint)
        except (ValueError, tf.errors.OpError) as error:
            raise InputError(
                f"The checkpoint in {self._manager.directory} is damaged. Delete that folder to "
                "train from the start."
            ) from error
        return [Report(*report) for report in json.loads(self._history.numpy())]

    def save(self, history: list[Report]) -> None:
        self._history.assign(json.dumps(history))
        self._manager.save(history[-1].step)
