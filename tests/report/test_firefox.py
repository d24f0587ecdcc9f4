"""Correcting, reopening, saving and loading in Firefox, where each file has its own storage."""

import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.errors import JavascriptException, NoSuchElementException
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from harness.exams import MASSES, Exam, Found, lines, write_report

MASS = [Found("Left CC", (30, 30, 8), mass=1), Found("Left MLO", (35, 40, 9), mass=1)]
QUIET = {
    "app.update.disabledForTesting": True,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}
PATIENCE_S = 300


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def until(self, condition):
        """Wait until a JavaScript expression or a function is true, and return its value."""
        ignored = JavascriptException, NoSuchElementException
        wait = Wait(self.driver, PATIENCE_S, ignored_exceptions=ignored)
        if callable(condition):
            return wait.until(lambda _: condition())
        return wait.until(lambda driver: driver.execute_script(f"return {condition}"))

    def arrive(self, name):
        ready = "document.readyState == 'complete' && !document.querySelector('[aria-busy]')"
        self.until(f"location.pathname.endsWith('/{name}.html') && {ready}")

    def open(self, path):
        self.driver.navigate(path.as_uri())
        self.arrive(path.stem)

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)

    def type(self, *keys):
        self.driver.actions.sequence("key", "keyboard").send_keys("".join(keys)).perform()

    def drag(self, start, end):
        """Drag between two (x, y) of the last pane's image."""
        script = """const matrix = [...document.querySelectorAll(".scene")].at(-1).getScreenCTM();
            const scaled = ([x, y]) => [matrix.a * x + matrix.e, matrix.d * y + matrix.f];
            return arguments[0].map((point) => scaled(point).map(Math.round));"""
        start, end = self.driver.execute_script(script, [[start, end]])
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*start).pointer_down().pointer_move(*end).pointer_up().perform()

    def states(self):
        return self.until(
            "[...document.querySelectorAll('tbody tr')].map(r => r.lastChild.innerText)"
        )


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr")):
        pytest.skip("no firefox-esr on PATH")
    downloads = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    driver = Marionette(
        bin=program,
        port=0,
        headless=True,
        prefs=QUIET | downloads | {"browser.download.alwaysOpenPanel": False},
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "gecko.log"),
        startup_timeout=PATIENCE_S,
    )
    try:
        driver.start_session({"strictFileInteractability": False})
        driver.set_window_rect(width=1366, height=850)
        yield Firefox(driver)
    finally:
        driver.cleanup()


def test_a_reading_is_kept_saved_and_loaded_in_a_moved_folder(firefox, tmp_path):
    exams = [Exam("A", MASS), Exam("B", titles=("Left CC",)), Exam("C")]
    firefox.open(write_report(tmp_path / "out", exams, MASSES + "C,R,MLO,5,6,7,benign"))
    firefox.find("tbody a").click()
    firefox.arrive("A")
    firefox.type("alm", Keys.ARROW_RIGHT)  # She is left while the last change is on its way.
    firefox.arrive("B")
    firefox.type("d")
    firefox.drag([40.5, 50.5], [60.5, 50.5])
    firefox.type("rm")
    firefox.until("document.querySelector('#status').innerText == 'Read: no lesion'")

    firefox.driver.refresh()
    firefox.arrive("B")
    for _ in range(2):
        firefox.find("[data-do=undo]").click()
    firefox.type("mw")
    firefox.arrive("report")
    assert firefox.states() == ["Read: 2 marks", "Read: 1 mark", "Given: 1 mark"]
    assert firefox.find(".unsaved").text == "2 patients unsaved"
    assert "before you move" in firefox.find(".moving").text

    firefox.find("[data-do=save]").click()
    table = tmp_path / "masses.csv"
    firefox.until(lambda: table.exists() and table.read_text().endswith("7,benign\n"))
    assert lines(table) == [
        "A L CC 30 30 8 benign",
        "A L MLO 35 40 9 benign",
        "B L CC 40 50 20 suspicious",
        "C R MLO 5 6 7 benign",
    ]

    firefox.open(shutil.move(tmp_path / "out", tmp_path / "moved") / "report.html")
    firefox.find("[type=file]").send_keys(str(table))
    firefox.until("document.querySelector('.message').innerText.startsWith('Loaded 3 patients')")
    firefox.find("tbody a").click()
    firefox.arrive("A")
    assert firefox.find("li.accepted .state").text == "Accepted as benign"
