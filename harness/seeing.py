"""What a reader sees on a page that the browser has open."""

import io

import numpy as np
import yaml
from PIL import Image

from breastcad.cohort.paths import MammographyPaths, MriPaths, ReportPaths
from breastcad.mammography.report import prediction as mammography
from breastcad.mri.report import prediction as mri
from breastcad.report.document import write_report
from breastcad.settings.run import check, used_settings

LAPTOP = {"width": 1366, "height": 768}
QUIET = ["--disable-background-networking", "--disable-component-update", "--no-pings"]


def rewritten(out, modality):
    """The report of a prediction's folder, from its tables as they are now."""
    branch, paths = (mri, MriPaths) if modality == "mri" else (mammography, MammographyPaths)
    settings = check(yaml.safe_load((out / "config.yaml").read_text()))
    chapter = branch.chapter(paths(out / "results" / modality), settings, ReportPaths(out))
    write_report([chapter], used_settings(settings), out / "report.html")
    return out / "report.html"


def table(page, title):
    """The rows of the table with this title, each by heading."""
    cells = page.get_by_role("region", name=title, exact=True, include_hidden=True).locator("tr")
    headings, *rows = cells.evaluate_all(
        "rows => rows.map(r => [...r.cells].map(c => c.textContent))"
    )
    return [dict(zip(headings, row, strict=True)) for row in rows]


def tiles(scope):
    """Each headline figure, by its label."""
    pairs = "tiles => tiles.map(t => [t.lastElementChild.textContent, t.firstChild.textContent])"
    return dict(scope.locator(".tiles p").evaluate_all(pairs))


def brightness(frame, outline):
    """The mean grey on the screen in the middle of an outline, and in a band around it."""
    pixels = np.asarray(Image.open(io.BytesIO(frame.screenshot())).convert("L"), float)
    whole, part = frame.bounding_box(), outline.bounding_box()
    rows, columns = np.indices(pixels.shape)
    reach = np.maximum(
        abs(columns + whole["x"] - part["x"] - part["width"] / 2) / (part["width"] / 2),
        abs(rows + whole["y"] - part["y"] - part["height"] / 2) / (part["height"] / 2),
    )
    return pixels[reach < 0.4].mean(), pixels[(reach > 1.3) & (reach < 2)].mean()


def worklist(page):
    """The rows that the worklist shows, by patient."""
    return {row["Patient"]: row for row in table(page, "Worklist")}


def open_patient(page, patient):
    """Follow her link in the worklist."""
    page.get_by_role("region", name="Worklist").get_by_role(
        "link", name=patient, exact=True
    ).click()
    page.wait_for_selector("#panes figure")
    wait_until_ready(page)


def wait_until_ready(page):
    page.wait_for_function(
        "document.readyState == 'complete' && !document.querySelector('[aria-busy]')"
    )


def click(page, name, **how):
    """Click the first button of this name that is shown."""
    page.get_by_role("button", name=name).first.click(**how)


def type_keys(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def states(page):
    """How far each patient of the worklist is."""
    return {patient: row["Review"] for patient, row in worklist(page).items()}


def press(page, key):
    """Press a key that leads to another page. A new fragment of this one is not that."""
    left = page.url.partition("#")[0]
    page.keyboard.press(key)
    page.wait_for_url(lambda url: url.partition("#")[0] != left)
    wait_until_ready(page)


def pane(page, title):
    """A pane of a patient's page, once its image is there."""
    figure = page.locator("#panes figure", has_text=title)
    figure.locator("image.shown").evaluate("image => image.decode()")
    return figure


def on_screen(figure, point):
    """Where the window shows the (x, y) of a pane's image."""
    place = """(scene, [x, y]) => {
        const shown = new DOMPoint(x, y).matrixTransform(scene.getScreenCTM());
        return [shown.x, shown.y];
    }"""
    return figure.locator(".scene").evaluate(place, list(map(float, point)))


def drag(figure, start, end, release=True):
    """Drag between two (x, y) of a pane's image."""
    start, end, mouse = on_screen(figure, start), on_screen(figure, end), figure.page.mouse
    mouse.move(*start)
    mouse.down()
    mouse.move(*end)
    if release:
        mouse.up()


def saved(page, folder, branch=".worklist"):
    """Press the worklist's button, and return the file that it saves."""
    wait_until_ready(page)
    with page.expect_download() as download:
        page.locator(branch).get_by_role("button", name="Save marks").click()
    path = folder / download.value.suggested_filename
    download.value.save_as(path)
    page.locator(branch).get_by_role("status").filter(has_text="Saved").wait_for()
    return path


def load(page, path):
    """Load a table with the worklist's button, and return what the page says of it."""
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Load marks").click()
    page.get_by_role("status", include_hidden=True).evaluate("status => status.textContent = ''")
    chooser.value.set_files(path)
    return page.locator("[role=status]:not(:empty)").inner_text()
