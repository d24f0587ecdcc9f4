import shutil
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from breastcad.io.result_tables import write_frame
from breastcad.models.card import ModelCard
from breastcad.phantoms import mri
from breastcad.phantoms.mammography import write_cohort
from harness.seeing import LAPTOP, QUIET, wait_until_ready
from harness.support import AWKWARD_IDS, breastcad

LOCAL = ("file:", "data:", "blob:")
LOAD_EVERY_PICTURE = """Promise.all([...document.images].map(image => {
    image.loading = "eager";
    return image.decode();
}))"""


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def visit(browser):
    """`visit(path)` opens a page, and fails the test on anything broken or fetched from afar.

    Each test has a profile of its own: storage that one page clears may still be seen by the next.
    """
    context = browser.new_context(offline=True, viewport=LAPTOP)
    context.set_default_timeout(120_000)
    page, faults = context.new_page(), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda box: faults.append(box))
    page.on("request", lambda sent: sent.url.startswith(LOCAL) or faults.append(sent.url))

    def opened(path, fragment=""):
        page.goto("about:blank")
        page.goto(path.as_uri() + fragment)
        wait_until_ready(page)
        page.evaluate(LOAD_EVERY_PICTURE)
        for address in page.evaluate("[...document.links].map(link => link.href)"):
            parts = urlsplit(address)
            target, anchor = Path(url2pathname(parts.path)), parts.fragment.partition("/")[0]
            assert target.is_file(), address
            assert not anchor or f'id="{anchor}"' in target.read_text(), address
        return page

    yield opened
    context.close()
    assert not faults


@pytest.fixture(scope="package")
def women(once):
    """Under awkward IDs: one with a mass, one whose images are cut short, and two more."""

    def write(folder):
        truths = write_cohort(folder, 4, seed=5)
        patients = dict.fromkeys(truth.key.patient for truth in truths)
        names = dict(zip(patients, AWKWARD_IDS, strict=True))
        kept = [*truths[:2], *truths[2::2]]
        rows = [(*truth.key, truth.recent, truth.prior) for truth in kept]
        pairs = pd.DataFrame(rows, columns=["patient", "laterality", "view", "recent", "prior"])
        masses = pd.read_csv(folder / "masses.csv")
        masses = masses[(masses["view"] != "MLO") | (masses["patient"] == "woman-001")]
        for name, table in {"pairs": pairs, "masses": masses}.items():
            write_frame(folder / f"{name}.csv", table.replace(names).astype({"patient": str}))
        truths[2].recent.write_bytes(truths[2].recent.read_bytes()[:5000])

    return once("women", write)


@pytest.fixture(scope="package")
def predicted_women(finished, women, once):
    """The folder of a prediction on `women`, without marks."""
    command = "predict", finished, women / "pairs.csv", "--cores", 1, "--out"
    return once("predicted-women", lambda out: breastcad(*command, out))


@pytest.fixture(scope="package")
def scans(once):
    """Under the same IDs: one with a lesion, one that lacks a slice, one clear, and one more."""

    def write(folder):
        studies = [
            mri.make_study(patient, seed, vendor, head_first=seed > 0, lesions=int(seed != 2))
            for seed, (patient, vendor) in enumerate(
                zip(AWKWARD_IDS, ["ge", "siemens"] * 2, strict=True)
            )
        ]
        del studies[1].series["post1"][7]
        mri.write_studies(folder, studies)

    return once("scans", write)


@pytest.fixture(scope="package")
def predicted_scans(finished, scans, once):
    """The folder of one fold's prediction on `scans`, in which every candidate counts."""

    def copy_model(folder):
        model = shutil.copytree(finished / "results/models/mri", folder / "mri")
        shutil.rmtree(model / "fold-02")
        card = ModelCard.read(model / "fold-01")
        card.model_copy(update={"threshold": 0}).write(model / "fold-01")

    command = "predict", once("one-fold", copy_model), scans / "images", "--cores", 1, "--out"
    return once("predicted-scans", lambda out: breastcad(*command, out))
