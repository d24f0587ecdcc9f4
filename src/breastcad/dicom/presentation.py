"""This module builds the presentation state by which a PACS draws findings on a mammogram."""

from collections.abc import Mapping
from copy import deepcopy

import numpy as np
from highdicom import PresentationLUTTransformation, pr
from numpy.typing import NDArray
from pydicom import Dataset

from breastcad.dicom.outlines import YELLOW, as_projection, with_class_of
from breastcad.dicom.sources import Uids, joining_study, new_series

PRESENTATION_SERIES = 9300
LAYER = "FINDINGS"
CAPTION_BOX = (0.02, 0.9, 0.98, 0.99)
"""These are the caption's left, top, right and bottom edges, as fractions of the display."""
RESCALING = ("RescaleSlope", "RescaleIntercept", "RescaleType", "ModalityLUTSequence")
WINDOWING = ("WindowCenter", "WindowWidth", "VOILUTFunction", "VOILUTSequence")


def presentation_state(
    image: Dataset, outlines: Mapping[str, NDArray[np.float64]], caption: str, nth: int, uids: Uids
) -> Dataset:
    """Return a grey-scale presentation state that draws outlines and a caption on an image.

    The state keeps the rescaling, window and polarity of the image's header.

    Args:
        image: The image's header.
        outlines: A polygon for each label, as (x, y) in pixels from the first pixel's outer corner.
        caption: The text to show at the bottom of the display.
        nth: The image's number among the patient's, which is added to the series number.
        uids: The generator of the state's UIDs.
    """
    # highdicom refuses the lookup tables and rescalings of many real headers.
    bare = deepcopy(as_projection(image))
    for keyword in (*RESCALING, *WINDOWING):
        bare.pop(keyword, None)
    is_inverse = (
        image.PhotometricInterpretation == "MONOCHROME1"
        or image.get("PresentationLUTShape") == "INVERSE"
    )
    layer = pr.GraphicLayer(LAYER, 1, display_color=YELLOW)
    polygons = {
        label: polygon.clip(0, (image.Columns, image.Rows)) for label, polygon in outlines.items()
    }
    shapes = [
        pr.GraphicObject("POLYLINE", np.vstack([p, p[:1]]), "PIXEL") for p in polygons.values()
    ]
    labels = [
        pr.TextObject(label, "PIXEL", anchor_point=tuple(p[p[:, 1].argmax()].tolist()))
        for label, p in polygons.items()
    ]
    texts = [*labels, pr.TextObject(caption, "DISPLAY", bounding_box=CAPTION_BOX)]
    state = joining_study(
        bare,
        lambda source: pr.GrayscaleSoftcopyPresentationState(
            [source],
            content_label=LAYER,
            graphic_layers=[layer],
            graphic_annotations=[
                pr.GraphicAnnotation(
                    [source], layer, graphic_objects=shapes or None, text_objects=texts
                )
            ],
            presentation_lut_transformation=PresentationLUTTransformation(
                "INVERSE" if is_inverse else "IDENTITY"
            ),
            **new_series(PRESENTATION_SERIES + nth, "overlay", uids),
        ),
    )
    state.Laterality = image.get("ImageLaterality") or image.get("Laterality")
    _copy_grey_scale(image, state)
    return with_class_of(image, state)


def _copy_grey_scale(image: Dataset, state: Dataset) -> None:
    """Copy the image's rescaling, and its first VOI lookup table or window, to the state."""
    if tables := image.get("ModalityLUTSequence"):
        state.ModalityLUTSequence = tables[:1]
    elif image.get("RescaleSlope"):
        state.RescaleSlope = image.RescaleSlope
        state.RescaleIntercept = image.get("RescaleIntercept") or 0
        state.RescaleType = image.get("RescaleType") or "US"
    window = Dataset()
    centre, width = (np.ravel(image.get(keyword))[0] for keyword in WINDOWING[:2])
    if tables := image.get("VOILUTSequence"):
        window.VOILUTSequence = tables[:1]
    elif centre is not None and (width or 0) > 0:
        window.WindowCenter, window.WindowWidth = float(centre), float(width)
        window.VOILUTFunction = image.get("VOILUTFunction") or "LINEAR"
    if window:
        state.SoftcopyVOILUTSequence = [window]
