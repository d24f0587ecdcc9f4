"""This module defines the settings that locate the MRI studies and turn them into images."""

from functools import cache
from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from breastcad.io.files import File
from breastcad.io.user_tables import read_table
from breastcad.settings.base import InputFile, InputFolder, InputPath, SettingError, SettingsGroup


class Preparation(SettingsGroup):
    """These settings say how a study's phases become the images that a detector sees."""

    channels: Literal["enhancement", "post-contrast"] = "enhancement"
    """`enhancement`: one image a slice, whose channels are the pre-contrast phase, the first
    post-contrast phase and their difference. `post-contrast`: one grey image for each slice of
    each post-contrast phase."""
    normalise: Literal["volume", "slice"] = "volume"
    """`volume`: one scale for the study, set by its brightest tissue. `slice`: each image
    is scaled by its own brightest pixel."""
    fat_suppression: Literal["required", "optional"] = "required"
    """`optional` admits a study whose dynamic series are not fat-suppressed."""
    mask: Literal["anatomy", "breast", "none"] = "anatomy"
    """`anatomy`: search the breasts, the axillae and the chest wall, give each finding its site and
    position, and weigh its score by its site and the background enhancement. `breast`: search them
    within a geometric mask, and do no more. `none`: search whole slices."""
    motion: Literal["correct", "none"] = "correct"
    """`correct`: register the other phases to the first post-contrast one, which is not changed."""


class MriInput(SettingsGroup):
    """These are the `mri` settings that are needed to index and prepare the studies."""

    images: InputFolder | None = None
    """Any tree of DICOM files, or of NIfTI or NRRD files named `<patient>_0000` (pre-contrast),
    `<patient>_0001` (first post-contrast) and so on. A 4D file is named `<patient>`."""
    scans: InputFile | None = None
    """In place of `images`, a table of NIfTI or NRRD files: `patient, pre, post1, post2` and so on,
    and optionally `study`, `mask` and `segment`."""
    boxes: InputFile | None = None
    """The radiologists' boxes, in the columns of Duke's table: xlsx or CSV. A row with no box says
    that the study was read, and is free of lesions."""
    masks: InputPath | None = None
    """The lesions' masks: a folder of `<patient>.nii.gz`, `<patient>.nrrd` or DICOM SEG files, or a
    table of `patient, mask` and optionally `segment` and `study`."""
    roles: InputFile | None = None
    """A table of `patient, series_number, role` that overrules the roles read from the headers."""
    unmarked: Literal["exclude", "lesion-free"] = "exclude"
    """What becomes of a study with no box or mask. Set `lesion-free` only if all were read."""
    preparation: Preparation = Preparation()
    """How a study becomes images. All experiments of a results folder share it."""

    @property
    def has_images(self) -> bool:
        return bool(self.images or self.scans)

    @property
    def has_marks(self) -> bool:
        return bool(self.boxes or self.masks or (self.scans and _lists_masks(File.at(self.scans))))

    def without_marks(self) -> Self:
        """Return the settings by which a prediction prepares its scans, before it sees marks."""
        return self.model_copy(update={"boxes": None, "masks": None, "unmarked": "lesion-free"})

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.images and self.scans:
            raise SettingError("scans", "it takes the place of images. Remove one of the two.")
        return self


@cache
def _lists_masks(scans: File) -> bool:
    return any(row["mask"] for row in read_table(Path(scans.path), ["patient", "pre"], ["mask"]))
