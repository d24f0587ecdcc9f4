"""The reading pages: how long Chromium takes to open them, and what full detail costs on disk."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.inputs import real_pairs
from benchmarks.measure import Row, measure
from harness.exams import Exam, Found, write_report
from harness.seeing import LAPTOP, QUIET, wait_until_ready
from harness.support import BIN

PATIENTS, REPEATS = 5000, 3
READ_EVERYONE = """() => {
    const { entries } = JSON.parse(document.querySelector(".worklist script").textContent);
    const mark = { type: "add", view: { case: 0, at: { x: 9, y: 9, radius: 5 } }, label: "benign" };
    for (const [name, key, cases] of entries) {
        const reading = new Reading({ name, key, cases }, null).after(mark);
        const read = reading.after({ type: "read", read: true });
        writeLocal({ [workKey({ name, key })]: workText(read) });
    }
}"""
PAINTED = """Promise.all([...document.querySelectorAll("image.shown")].map(image => image.decode()))
    .then(() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done))))"""


def rows(scratch: Path) -> Iterator[Row]:
    # The four full-size pairs stand for one woman's views.
    pairs = real_pairs("temporal")[:4].assign(patient="one", laterality=list("RLLR"))
    pairs.assign(view=["MLO", "CC", "MLO", "CC"]).to_csv(scratch / "exam.csv", index=False)
    measure([BIN / "breastcad", "predict", scratch / "exam.csv", "--out", scratch / "exam"])
    her_page = scratch / "exam/report/mammography/one.html"
    megabytes = sum(file.stat().st_size for file in her_page.with_suffix("").iterdir()) / 1e6
    yield Row(
        "The pictures of a four-view exam with priors, on disk", "real", f"{megabytes:.0f} MB"
    )

    exams = [Exam(f"P{number}", [Found("Left CC", (30, 30, 8))]) for number in range(PATIENTS)]
    worklist = write_report(scratch / "many", exams)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(offline=True, viewport=LAPTOP)
        page.goto(worklist.as_uri())
        page.evaluate(READ_EVERYONE)
        for work, data, path, target in (
            (f"Opening a worklist of {PATIENTS:,} read patients", "phantom", worklist, 2),
            ("Opening that exam, with all its views painted", "real", her_page, 1),
        ):
            cost = median(_opening_cost(page, path) for _ in range(REPEATS))
            yield Row(work, data, f"{cost:.2f} CPU s", target=f"{target} s", met=cost <= target)


def _opening_cost(page: Page, path: Path) -> float:
    """Return the CPU seconds that all the browser's processes take to open and paint a page."""

    def used() -> dict[int, float]:
        children = psutil.Process().children(recursive=True)
        return {each.pid: sum(each.cpu_times()[:2]) for each in children if "chrom" in each.name()}

    page.goto("about:blank")
    before = used()
    page.goto(path.as_uri())
    wait_until_ready(page)
    page.evaluate(PAINTED)
    return sum(seconds - before.get(pid, 0) for pid, seconds in used().items())
