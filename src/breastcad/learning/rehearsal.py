"""This module runs a few steps of training, to test a compute node and measure its speed."""

from pathlib import Path

from breastcad.learning.devices import Devices
from breastcad.learning.inputs import Batches
from breastcad.learning.trainer import Task, Trainer

GPU_STEPS = 100
CPU_STEPS = 4


def rehearse_training(
    task: Task, batches: Batches, devices: Devices, folder: Path
) -> tuple[Trainer, float]:
    """Train, save a checkpoint, resume from it and train further.

    Return the trainer and the examples trained on per second. The number of steps is fixed, so
    `task.steps` sets only the learning rate's schedule.
    """
    steps = CPU_STEPS if devices.names == ["CPU:0"] else GPU_STEPS
    seconds = 0.0
    for start in (0, steps):
        trainer = Trainer(task, devices, folder / "checkpoints", folder / "board")
        if trainer.step != start:
            raise RuntimeError(f"Training resumed from step {trainer.step}, and not from {start}.")
        trainer.train_until(start + 1, batches)  # The first step includes the compilation.
        compiled_at = trainer.history[-1].seconds
        trainer.train_until(start + steps, batches)
        seconds += trainer.history[-1].seconds - compiled_at
        trainer.save_checkpoint()
    return trainer, 2 * (steps - 1) * task.settings.batch_size / seconds
