import numpy as np
import psutil
import pytest
import tensorflow as tf
from official.vision.dataloaders.tf_example_decoder import TfExampleDecoder
from PIL import Image

from breastcad.detector import records
from breastcad.detector.training.inputs import training_images
from breastcad.io.png import encode_png
from breastcad.settings.detector import Detector
from harness.detectors import mri_settings, square_records

DETECTOR = Detector(input_px=64)
PAPER = mri_settings("paper").training


@pytest.fixture
def squares(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "IMAGES_PER_FILE", 10)
    return square_records(tmp_path, images=24)


def taken(written, count, training=PAPER, seed=0, first=0, processes=0):
    images = training_images(written, DETECTOR, training, seed, first, processes).take(count)
    return [(image.tobytes(), boxes.tolist()) for image, boxes, _ in images.as_numpy_iterator()]


def test_model_gardens_own_decoder_reads_each_pngs_bytes_and_boxes(squares):
    examples, written = squares
    found = {}
    for record in tf.data.TFRecordDataset(list(map(str, written.files))):
        png = tf.train.Example.FromString(record.numpy()).features.feature["image/encoded"]
        boxes = TfExampleDecoder(regenerate_source_id=True).decode(record)["groundtruth_boxes"]
        found[png.bytes_list.value[0]] = [tuple(box) for box in 64 * boxes.numpy()]
    assert found == {example.png.read_bytes(): example.boxes for example in examples}
    assert len(written.files) == 3


def test_one_moved_box_changes_the_digest(squares, tmp_path):
    examples, written = squares
    examples[1] = examples[1]._replace(boxes=[(1, 2, 3, 4)])
    records.write_records(examples, tmp_path / "moved")
    assert records.Records.read(tmp_path / "moved").summary.digest != written.summary.digest


def test_each_epoch_shows_each_image_once_in_a_new_order(squares):
    still = dict.fromkeys(["flip_horizontal", "flip_vertical", "rotate_90", "brightness"], 0)
    unchanged = PAPER.augmentation.model_copy(update=still | {"contrast": (1, 1)})
    shown = taken(squares[1], 48, PAPER.model_copy(update={"augmentation": unchanged}))
    assert sorted(shown[:24]) == sorted(shown[24:])
    assert shown[:24] != shown[24:]
    boxes = [list(example.boxes[0]) if example.boxes else [-1] * 4 for example in squares[0]]
    assert np.allclose(sorted(box for _, (box,) in shown[:24]), sorted(boxes))


def test_a_later_start_goes_on_with_the_same_images_and_another_seed_does_not(squares):
    whole = taken(squares[1], 60)
    assert taken(squares[1], 25, first=35) == whole[35:]
    assert taken(squares[1], 5, seed=1) != whole[:5]


def test_the_ignored_region_follows_the_pixels(tmp_path):
    half = np.zeros((64, 64, 3), np.uint8)
    half[:, 32:] = 255
    (tmp_path / "half.png").write_bytes(encode_png(half))
    examples = [records.Example(tmp_path / "half.png", [], ignored=(0, 32, 64, 64))]
    records.write_records(examples, tmp_path / "records")
    stream = training_images(records.Records.read(tmp_path / "records"), DETECTOR, PAPER, seed=0)
    regions = set()
    for image, _, ignored in stream.take(12).as_numpy_iterator():
        bright = np.argwhere(image[..., 0] > image.mean())
        assert ignored == pytest.approx([*bright.min(0), *bright.max(0) + 1], abs=1)
        regions.add(tuple(ignored))
    assert len(regions) > 1


def test_the_digest_is_of_the_pixels_and_can_be_taken_from_the_records_alone(squares, tmp_path):
    examples, written = squares
    for example in examples:
        Image.open(example.png).copy().save(example.png, compress_level=9)
    records.write_records(examples, tmp_path / "again")
    assert records.stored_digest(tmp_path / "again") == written.summary.digest


def test_other_processes_give_the_same_images_in_the_same_order(squares):
    _, written = squares
    assert taken(written, 70, first=5, processes=3) == taken(written, 70, first=5)


def test_an_input_process_that_is_killed_fails_the_job(squares):
    earlier = psutil.Process().children()
    images = training_images(squares[1], DETECTOR, PAPER, seed=0, processes=1)
    (process,) = set(psutil.Process().children()) - set(earlier)
    process.kill()
    with pytest.raises(tf.errors.OpError, match="An input process ended with status -9"):
        next(iter(images))
