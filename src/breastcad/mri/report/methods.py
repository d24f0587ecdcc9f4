"""This module writes the MRI methods paragraphs from the settings that were used."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from breastcad.report.methods import division, operating_point
from breastcad.report.words import counted, listed, share
from breastcad.settings.detector import UNET_PIXEL_MM, Augmentation, Detector, Linking, Training
from breastcad.settings.mri import Experiment, Funnel, Mri
from breastcad.settings.training import READY

BACKBONES = {
    "small_resnet": "narrow ResNet",
    "resnet18": "ResNet-18",
    "resnet50": "ResNet-50",
    "inception_resnet_v2": "Inception-ResNet-V2",
}
CHANNELS = {
    "enhancement": "Each slice became one image, with the pre-contrast phase, the first "
    "post-contrast phase and their difference as its channels",
    "post-contrast": "Each slice of each post-contrast phase became one grey image",
}
ANATOMY = (
    "A U-Net segmented the chest, and the search was confined to the breasts, the axillae and the "
    "chest wall. Scores were reduced in the axillae and the chest wall, and where enhancement was "
    "no stronger than the background enhancement of both breasts."
)
EXTENTS = {
    "outline": "Its size, box and centre were those of the segmentation.",
    "box": "Its size, box and centre were the detector's.",
}
MEASURING = (
    "Each finding was segmented in 3D at half of its maximum enhancement. Its initial uptake and "
    "delayed washout were measured on the source images, as defined in the ACR BI-RADS atlas."
)
JUDGING = (
    "A finding was a true positive if its centre lay inside a lesion's bounding box, and otherwise "
    "false, so the false findings are an upper bound where not every lesion is marked."
)
UNET_CHANGES = ("shifts", "rotations", "flips", "zoom", "gain", "blur", "noise")
ALL_MARKED = "All tissue outside the marks was taken as free of lesions."
UNBOXED_IGNORED = (
    "Unmarked tissue in a breast with a lesion was left out of the loss, unless the patient table "
    "recorded no further cancer."
)


class FoldSizes(NamedTuple):
    """FoldSizes holds the number of patients in each set of a fold."""

    training: int
    validation: int
    test: int


def study(settings: Mri, folds: Mapping[str, Sequence[FoldSizes]] = {}) -> list[str]:
    """Return a study's methods paragraphs. `folds` has the actual fold sizes of each experiment."""
    names, scoring = settings.experiment_names, settings.scoring
    experiments = [
        (f"Experiment {name}. " if len(names) > 1 else "")
        + _experiment(settings.experiment(name), folds.get(name, ()))
        for name in names
    ]
    fine_tuned = any(settings.experiment(name).training.start_from for name in names)
    compared = counted(scoring.false_per_scan, "false finding")
    comparison = f" Experiments were compared at {compared} per scan." if len(names) > 1 else ""
    thresholds = (
        f"{operating_point(scoring, 'scan', fine_tuned)}{comparison} In the slice-wise "
        f"metrics, a slice's best box counted from a score of {scoring.slice_score:g}."
    )
    detectors = [settings.experiment(name).detector for name in names]
    findings = (
        f"Each test patient's whole scan was searched. {_linking(scoring.linking, detectors)}"
    )
    measuring = f"{MEASURING} {EXTENTS[scoring.extent]}"
    return [_preparation(settings), *experiments, f"{findings} {measuring} {thresholds} {JUDGING}"]


def prediction(settings: Mri) -> list[str]:
    """Return the methods paragraphs for a prediction with a saved model."""
    searched = (
        f"Every slice was searched by each of the model's detectors. {_detector(settings.detector)}"
        f" {_linking(settings.scoring.linking, [settings.detector])} Scores were the detectors'"
        f" mean. {MEASURING} {EXTENTS[settings.scoring.extent]}"
    )
    return [_preparation(settings), f"{searched} {JUDGING}" if settings.has_marks else searched]


def _preparation(settings: Mri) -> str:
    steps = settings.preparation
    suppressed = "fat-suppressed " if steps.fat_suppression == "required" else ""
    sentences = [
        f"The {suppressed}dynamic contrast-enhanced series were identified from their headers, "
        "confirmed by their similarity and by the arrival of contrast, and resampled to one axial "
        "orientation."
    ]
    if settings.unmarked == "lesion-free":
        sentences.append("A study without a mark was taken to be free of lesions.")
    if steps.motion == "correct":
        sentences.append(
            "Motion was corrected by deformable registration of the other phases to the first "
            "post-contrast phase."
        )
    if steps.mask == "breast":
        sentences.append(
            "An automatic mask confined the search to the breasts, the axillae and the chest wall."
        )
    if steps.mask == "anatomy":
        sentences.append(ANATOMY)
    sentences.append(f"{CHANNELS[steps.channels]}, with intensities scaled per {steps.normalise}.")
    return " ".join(sentences)


def _detector(settings: Detector) -> str:
    if settings.architecture == "unet":
        return (
            "The detector was a U-Net (Ronneberger et al., 2015) of five levels. It saw each axial "
            f"slice at {settings.pixel_mm or UNET_PIXEL_MM:g} mm, with the enhancement beside it "
            "and the level of the background enhancement. Each connected part of its map was a "
            "finding, whose score was its peak and did not depend on its depth."
        )
    count = settings.head_convolutions
    convolutions = f"{counted(count, 'convolution')} and " if count else ""
    size = f"Slices were resized to {settings.input_px} px"
    if settings.pixel_mm:
        size = f"Slices were searched in {settings.input_px} px windows at {settings.pixel_mm:g} mm"
    return (
        "The detector was a Faster R-CNN (Ren et al., 2015) with a "
        f"{BACKBONES[settings.backbone]} backbone and a feature pyramid network (Lin et al., 2017) "
        f"of {settings.pyramid_channels} channels, with strides from 4 to {2**settings.max_level} "
        f"px. {size}. Each level had anchors of {counted(settings.anchor_scales, 'scale')}, from "
        f"{settings.anchor_strides:g} strides, and three aspect ratios. The second stage "
        f"classified {settings.proposals} proposals per slice, with "
        f"{convolutions}a fully connected layer of {settings.head_units} units."
    )


def _linking(settings: Linking, detectors: Sequence[Detector]) -> str:
    text = "Boxes on adjacent slices were linked greedily, by score, into 3D findings."
    if any(detector.architecture != "unet" for detector in detectors):
        text += (
            " A Faster R-CNN finding's score was a weighted sum of its slices' scores, from the "
            f"best down, with weights that fell by 1/e every {settings.depth_mm:g} mm."
        )
    if settings.max_elongation:
        text += (
            " A score was reduced in proportion where the finding was more than "
            f"{settings.max_elongation:g} times as deep as wide."
        )
    if settings.max_findings:
        text += f" At most {counted(settings.max_findings, 'finding')} per scan were kept."
    return text


def _experiment(experiment: Experiment, sizes: Sequence[FoldSizes]) -> str:
    split = experiment.split
    equal = " of equal size, with the remainder always in training" if split.equal_folds else ""
    folds = (
        f"Patients were divided at random into {experiment.folds} cross-validation folds{equal}."
    )
    sentences = [division(split, folds)]
    if sizes:
        sentences.append(_fold_sizes(sizes))
    training = experiment.training
    is_unet = experiment.detector.architecture == "unet"
    if is_unet:
        unused = {"pretrained": False, "initialisation": "standard", "crop": 1.0}
        training = training.model_copy(update=unused)
    sentences += [
        _detector(experiment.detector),
        f"It was trained {_start(training)} on {_slices(experiment.funnel)}.",
        ALL_MARKED if experiment.funnel.all_marked else UNBOXED_IGNORED,
        _training(training, UNET_CHANGES if is_unet else _augmentations(training.augmentation)),
    ]
    return " ".join(sentences)


def _fold_sizes(folds: Sequence[FoldSizes]) -> str:
    def span(counts: Iterable[int]) -> str:
        low, *_, high = sorted([*counts] * 2)
        return counted(high, "patient") if low == high else f"{low:,} to {high:,} patients"

    trained, validated, tested = map(span, zip(*folds, strict=True))
    subject = "Each fold" if len(folds) > 1 else "The detector"
    if not any(fold.validation for fold in folds):
        return (
            f"{subject} was trained on {trained}, who also set its threshold, and was tested on "
            f"{tested}."
        )
    return f"{subject} was trained on {trained}, validated on {validated} and tested on {tested}."


def _start(training: Training) -> str:
    if training.start_from == READY:
        return "from the weights of breastcad's ready detector"
    if training.start_from:
        return "from an earlier model's weights"
    drawn = (
        "uniformly within ±√(3 / fan-in)" if training.initialisation == "uniform" else "at random"
    )
    if training.pretrained:
        return f"from ImageNet weights in the backbone, with its other weights drawn {drawn},"
    return f"from scratch, with its initial weights drawn {drawn},"


def _slices(funnel: Funnel) -> str:
    kept = "all slices of each lesion"
    if funnel.enabled:
        kept = f"the central ⌈n · {funnel.a:g} · ln {funnel.b:g}⌉ of each lesion's n slices"
    if not funnel.lesion_free:
        return kept
    return (
        f"{kept}, with up to {counted(funnel.lesion_free, 'lesion-free slice')} for each, taken "
        f"more than {funnel.margin_mm:g} mm from any lesion"
    )


def _training(training: Training, augmentations: Iterable[str]) -> str:
    limits = {"epoch": training.epochs, "step": training.steps}
    lengths = [counted(limit, unit) for unit, limit in limits.items() if limit]
    length = f"the shorter of {listed(lengths)}" if len(lengths) > 1 else lengths[0]
    optimizer = "Adam" if training.optimizer == "adam" else "SGD with a momentum of 0.9"
    crops = (
        f" random crops of {share(training.crop)} of a slice's side" if training.crop < 1 else ""
    )
    gpu = {"bfloat16 mixed precision": training.mixed_precision, "XLA compilation": training.xla}
    on_gpus = [name for name, used in gpu.items() if used]
    changes = list(augmentations)
    return (
        f"Training ran for {length}, in batches of {training.batch_size}{crops}, with {optimizer}. "
        f"The learning rate rose to {training.learning_rate:g} over the first "
        f"{share(training.warmup)} of the steps, and then followed a cosine decay. "
        + (f"GPUs used {listed(on_gpus)} where they could. " if on_gpus else "")
        + (f"Images were augmented by {listed(changes)}." if changes else "Nothing was augmented.")
    )


def _augmentations(settings: Augmentation) -> Iterator[str]:
    amounts = {
        "horizontal flips (probability {:g})": settings.flip_horizontal,
        "vertical flips (probability {:g})": settings.flip_vertical,
        "90° rotations (probability {:g})": settings.rotate_90,
        "brightness shifts (up to {:g} of the range)": settings.brightness,
        "multiplicative mottle (SD of the log factor up to {:g})": settings.mottle,
    }
    factors = {
        "contrast scaling": settings.contrast,
        "a gain on each channel": settings.channel_gain,
        "zoom": settings.zoom,
    }
    yield from (words.format(amount) for words, amount in amounts.items() if amount)
    for words, (low, high) in factors.items():
        if (low, high) != (1, 1):
            yield f"{words} ({low:g} to {high:g})"
