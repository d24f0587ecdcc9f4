"""dcmqi, OHIF's adapters and DCMTK put each outline where the phantom's lesion is."""

import json
import re
import shutil

import cv2
import numpy as np
import pandas as pd
import pydicom
import pytest
import SimpleITK as sitk

from breastcad.dicom.presentation import presentation_state
from breastcad.dicom.sources import Uids
from breastcad.io.files import File
from breastcad.io.result_tables import read_frame
from breastcad.mammography.index.manifest import ImageSource
from breastcad.mammography.prepare.loading.display import read_displayed
from harness.support import BIN, ROOT, run
from tests.dicom.judges import assert_valid

OHIF = ROOT / "tests/dicom/ohif/node_modules/judge.cjs"


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {programs}")


needs_ohif = pytest.mark.skipif(not OHIF.exists(), reason="build tests/dicom/ohif, as .ci/run does")


@pytest.fixture
def masses(exams, scored_exams):
    """Each drawn mass, with its image and the start of the names of that image's results."""
    return [
        (
            row,
            exams / "images" / row.patient / f"20240315/{row.laterality}{row.view}.dcm",
            f"{scored_exams}/dicom/{row.patient}_{row.laterality}_{row.view}",
        )
        for row in pd.read_csv(exams / "masses.csv").itertuples()
    ]


def assert_on(mass, mask):
    """The mask is the mass's disc, as nearly as an outline of a lobed mass can be."""
    rows, columns = np.indices(mask.shape)
    disc = np.hypot(columns - mass.x, rows - mass.y) <= mass.radius
    assert 2 * (disc & mask).sum() / (disc.sum() + mask.sum()) > 0.75


def first_segment(path, folder):
    options = "--inputDICOM", path, "--outputDirectory", folder, "--prefix", "segment"
    run([BIN / "segimage2itkimage", *options])
    return sitk.ReadImage(folder / "segment-1.nrrd")


def in_ohif(segmentation, report, images):
    return json.loads(run(["node", OHIF, segmentation, report, *images]).output.splitlines()[-1])


def test_dcmqi_lays_a_mammograms_segment_on_its_mass(masses, tmp_path):
    for mass, image, stem in masses:
        segment, shown = first_segment(f"{stem}_outlines.dcm", tmp_path), sitk.ReadImage(image)
        laid = sitk.Resample(segment, shown, interpolator=sitk.sitkNearestNeighbor)
        assert_on(mass, sitk.GetArrayFromImage(laid)[0] > 0)


def test_dcmqi_lays_a_scans_segment_on_its_label_map(searched_scan, tmp_path):
    segment = first_segment(searched_scan / "dicom/Phantom_001_outlines-1.dcm", tmp_path)
    labels = sitk.ReadImage(searched_scan / "volumes/Phantom_001_study1_findings.nii.gz")
    laid = sitk.Resample(segment, labels, interpolator=sitk.sitkNearestNeighbor)
    assert sitk.GetArrayFromImage(laid).any()
    assert np.array_equal(sitk.GetArrayFromImage(laid) > 0, sitk.GetArrayFromImage(labels) == 1)


def test_dcmqi_reads_each_reports_scores(scored_exams, searched_scan, tmp_path):
    for folder, column in (scored_exams, "mass_score"), (searched_scan, "score"):
        scores = []
        for report in folder.glob("dicom/*_report-1.dcm"):
            run([BIN / "tid1500reader", "--inputDICOM", report, "--outputMetadata", tmp_path / "r"])
            groups = json.loads((tmp_path / "r").read_text())["Measurements"]
            items = (item for group in groups for item in group.get("measurementItems") or ())
            scores += [float(i["value"]) for i in items if i["quantity"]["CodeValue"] == "score"]
        expected = read_frame(folder / "findings.csv").query("above_threshold")[column]
        assert sorted(scores) == pytest.approx(sorted(expected))


@needs_ohif
def test_ohif_draws_a_mammograms_outline_and_centre_on_its_mass(masses, scored_exams):
    for mass, image, stem in masses[::3]:
        report, header = scored_exams / f"dicom/{mass.patient}_report-1.dcm", pydicom.dcmread(image)
        drawn = in_ohif(f"{stem}_outlines.dcm", report, image.parent.iterdir())
        mask = np.zeros((header.Rows, header.Columns), bool)
        for segment, uid, row, column in drawn["pixels"]:
            mask[row, column] |= (segment, uid) == (1, header.SOPInstanceUID)
        assert_on(mass, mask)
        x, y = next(place for uid, *place in drawn["points"] if uid == header.SOPInstanceUID)
        assert np.hypot(x - mass.x, y - mass.y) < mass.radius / 3


@needs_ohif
def test_ohif_draws_a_scans_outline_and_centre_where_the_table_has_them(scan, searched_scan):
    images = {pydicom.dcmread(path).SOPInstanceUID: path for path in scan.rglob("*.dcm")}
    files = (searched_scan / f"dicom/Phantom_001_{name}-1.dcm" for name in ("outlines", "report"))
    drawn = in_ohif(*files, images.values())
    numbers = {uid: pydicom.dcmread(path).InstanceNumber for uid, path in images.items()}
    voxels = np.array([(numbers[u], r + 1, c + 1) for n, u, r, c in drawn["pixels"] if n == 1])
    first = read_frame(searched_scan / "findings.csv").iloc[0]
    for end, edges in ("start", voxels.min(axis=0)), ("end", voxels.max(axis=0)):
        assert list(edges) == [first[f"{end}_{axis}"] for axis in ("slice", "row", "column")]
    assert drawn["points"][0][1:] == pytest.approx(list(first[["x_mm", "y_mm", "z_mm"]]), abs=0.01)


def rendered(state, image, folder):
    """DCMTK's picture of the image under the state, and the outlines that it would draw on it."""
    said = run(["dcmp2pgm", "--verbose", "--pstate", state, image, folder / "shown.pgm"]).output
    polygons = [
        np.array([point.split("\\") for point in line.split(", ") if point.strip()], float)
        for line in re.findall(r"coordinates: (.*)", said)
    ]
    return cv2.imread(folder / "shown.pgm", cv2.IMREAD_GRAYSCALE), polygons


def assert_shown_as_searched(picture, image):
    pixels = read_displayed(ImageSource(file=File.at(image), name="")).pixels
    assert np.abs(picture - pixels / np.iinfo(pixels.dtype).max * 255).max() < 3


@needs("dcmp2pgm")
def test_dcmtk_shows_each_mammogram_as_it_was_searched_with_an_outline_on_its_mass(
    masses, tmp_path
):
    for mass, image, stem in masses:
        assert "Test passed" in run(["dcmpschk", f"{stem}_presentation.dcm"]).output
        picture, (outline, *_) = rendered(f"{stem}_presentation.dcm", image, tmp_path)
        assert_shown_as_searched(picture, image)
        assert_on(mass, cv2.fillPoly(np.zeros_like(picture), [outline.astype(np.int32)], 1) > 0)


@needs("dcmp2pgm")
@pytest.mark.parametrize(
    "tags",
    [
        {"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "INVERSE"},
        {"WindowCenter": [1500, 3000], "WindowWidth": [2000, 500]},
        {"WindowCenter": None, "WindowWidth": None},
        {"RescaleSlope": 2, "RescaleIntercept": -100, "RescaleType": None},
    ],
)
def test_a_presentation_state_keeps_any_grey_scale(masses, tmp_path, tags):
    image = pydicom.dcmread(masses[0][1])
    image.pop("VOILUTSequence", None)
    image.update({"WindowCenter": 2048, "WindowWidth": 4096} | tags)
    image.save_as(path := tmp_path / "image")
    state = presentation_state(pydicom.dcmread(path), {}, "No finding.", 1, Uids())
    state.save_as(tmp_path / "state.dcm", enforce_file_format=True)
    assert_valid(tmp_path, files=1)
    assert_shown_as_searched(rendered(tmp_path / "state.dcm", path, tmp_path)[0], path)


PACS = """
set -e
ip link set lo up
Orthanc orthanc.json 2> orthanc.log &
for _ in $(seq 100); do echoscu -aec ORTHANC localhost 4242 2> /dev/null && break; sleep 0.1; done
storescu -aec ORTHANC localhost 4242 --required --scan-directories --recurse "$1"
for turn in first second; do
  mkdir $turn $turn/listed
  (cd $turn; sh -e ../recipe.sh)
  findscu -aec ORTHANC localhost 4242 -S -X -od $turn/listed -k QueryRetrieveLevel=IMAGE \\
    -k StudyInstanceUID -k SeriesInstanceUID -k SOPInstanceUID
done
"""


@needs("Orthanc", "getscu", "ip")
def test_the_manuals_round_trip_puts_the_results_into_her_study_once(exams, tmp_path):
    (recipe,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/dicom.md").read_text(), re.DOTALL)
    (tmp_path / "recipe.sh").write_text(f'PATH="{BIN}:$PATH"\n{recipe}')
    settings = {
        "HttpServerEnabled": False,
        "DicomAlwaysAllowFind": True,
        "DicomAlwaysAllowGet": True,
    }
    (tmp_path / "orthanc.json").write_text(json.dumps(settings))
    # In these namespaces the server has the loopback alone, and ends with the script.
    private = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc"]
    run([*private, "sh", "-c", PACS, "sh", exams / "images"], cwd=tmp_path, timeout=600)

    def instances(files):
        return {(d.StudyInstanceUID, d.SOPInstanceUID) for d in map(pydicom.dcmread, files)}

    images, sent = (
        instances(exams.rglob("*.dcm")),
        instances(tmp_path.glob("first/found/dicom/*.dcm")),
    )
    (recent,) = {study for study, _ in instances(exams.glob("images/woman-001/2024*/*"))}
    assert ({study for study, _ in sent}, len(sent)) == ({recent}, 5)
    assert set(read_frame(tmp_path / "first/found/cases.csv")["prior_kind"]) == {"earlier_visit"}
    for turn in "first", "second":
        assert instances(tmp_path.glob(f"{turn}/listed/*")) == images | sent


def test_another_threshold_gives_other_uids(exams, scored_exams, out):
    run([BIN / "breastcad", "predict", exams / "images", "--out", out, "--threshold", "0.9"])
    before, after = (
        {pydicom.dcmread(path).SOPInstanceUID for path in folder.glob("dicom/*.dcm")}
        for folder in (scored_exams, out)
    )
    assert after
    assert before.isdisjoint(after)
