from base64 import b64decode
from xml.etree import ElementTree

import pandas as pd
import pytest
import yaml
from PIL import Image

from breastcad.cohort.paths import MammographyPaths
from breastcad.io.result_tables import write_frame
from breastcad.mammography.report import figures, paper
from breastcad.report.page import Page, Section
from breastcad.settings.run import check, used_settings
from harness.seeing import brightness, pane, table, tiles
from harness.synthetic import random_study, results_of, study_settings

MRI = "results/mri/experiments/default"


def test_the_answer_comes_first_and_is_that_of_the_tables(finished, visit):
    page = visit(finished / "results/report.html")
    summary = page.locator("section").first
    sources = {"scan": f"{MRI}/metrics.csv", "image": "results/mammography/tables/summary.csv"}
    for lead, (case, path) in zip(summary.locator(".lead").all(), sources.items(), strict=True):
        row = pd.read_csv(finished / path).query("metric == 'sensitivity_at_1'").iloc[0]
        value, low, high = (f"{100 * row[name]:.1f}" for name in ("value", "low", "high"))
        assert tiles(summary)[f"found at 1 false finding per {case}"] == f"{value}\xa0%"
        assert f"{low} to {high}" in lead.inner_text()
    assert "The threshold came from training patients" in summary.inner_text()
    for words in ("not a medical device", "phantoms"):
        assert words in page.locator("header").inner_text()


def test_the_report_holds_its_evidence_even_when_sent_alone(finished, tmp_path, visit):
    page = visit(finished / "results/report.html")
    assert not page.locator("img:not([src^='data:'])").count()
    assert {
        "FROC",
        "ROC by patient",
        "Training",
        "ROC of round 1",
        "Figure 5: contrast ratio",
    } <= set(page.locator(".charts img").evaluate_all("images => images.map(image => image.alt)"))
    for branch in ("MRI", "Mammography"):
        examples = page.locator("section", has_text=f"{branch}: examples")
        assert examples.locator("polygon.mark").count()
        assert examples.locator("polygon:not(.mark)").count()
    published = [row for row in table(page, "Table 9: results in each fold") if not row["Metric"]]
    assert (published[1]["Mean"], published[1]["SD"]) == ("94.46", "2.43")
    facts = {row["Item"]: row["Value"] for row in table(page, "This run")}
    assert facts["Digest of the input, MRI"] in (finished / "results/mri/cohort.json").read_text()
    assert yaml.safe_load(page.locator("pre").text_content())["mri"]["folds"] == 2


def test_every_mri_patient_has_her_findings_on_their_slices(finished, visit):
    findings = pd.read_csv(finished / MRI / "findings.csv").query("rank == 1").set_index("patient")
    listed = table(visit(finished / "results/report.html").locator("#mri"), "Worklist")
    assert sorted(row["Patient"] for row in listed) == sorted(
        folder.name for folder in (finished / "phantoms/mri/images").iterdir()
    )
    for patient, row in findings.iterrows():
        page = visit(finished / f"results/report/mri/{patient}.html", "#scan-1-finding-1")
        card = page.locator("li.selected").inner_text()
        assert f"Series {row['series_number']}, slice {row['slice']}" in card
        assert "1" in pane(page, "Axial").locator("text").all_text_contents()
    page = visit(finished / "results/report/mri/Phantom_002.html", "#scan-1-mark-1")
    for frame in pane(page, "Axial"), pane(page, "projection"):
        inside, around = brightness(frame, frame.locator("polygon.mark"))
        assert inside > 1.5 * around


def test_a_pair_flicks_between_its_recent_image_and_its_registered_prior(finished, visit):
    page = visit(finished / "results/report/mammography/woman-001.html", "#left-cc-mark-1")
    contrasts = []
    for layer in ("Recent", "Registered prior"):
        frame = pane(page, f"Left CC · {layer}")
        inside, around = brightness(frame, frame.locator("polygon.mark"))
        contrasts.append(inside - around)
        page.keyboard.press("f")
    # Her mass is new.
    assert contrasts[0] > contrasts[1] + 15


def test_the_figures_are_image_files(finished):
    with Image.open(finished / "results/mammography/figures/figure_5.png") as figure:
        assert figure.width > 600


def test_the_mammography_papers_tables_and_figures_show_the_run_beside_the_paper(
    tmp_path, visit, monkeypatch
):
    methods = ["subtraction", "temporal_analysis"]
    rounds = {name: {"features": ["*"], "smote": True} for name in ("round_1", "round_2")}
    settings = study_settings(
        folds=[2, 3],
        methods=methods,
        classifier="knn",
        rivals=["lda"],
        compare_smote=True,
        false_per_image=None,
        **rounds,
    )
    tables = results_of(random_study(methods=methods, signal=1), settings).tables()
    for name, frame in tables.items():
        write_frame(tmp_path / f"{name}.csv", frame)
    monkeypatch.setattr(paper, "figure_numbers", lambda *_: [])  # Figure 8 needs images.
    blocks = list(paper.beside_the_paper(MammographyPaths(tmp_path), settings))
    Page("Paper", [Section("", blocks)], False).write(tmp_path / "a.html")

    page = visit(tmp_path / "a.html")
    knn = tables["metrics"].query("classifier == 'knn' and method == 'subtraction' and smote")
    [row] = [
        row
        for row in table(page, "Table 3: normal tissue or mass")
        if (row["Classifier"], row["Method"]) == ("k-NN", "Temporal subtraction")
    ]
    assert row["Sensitivity (%)"] == f"{100 * knn['sensitivity'].iloc[0]:.2f} (92.57)"
    assert len(table(page, "Table 4: benign or suspicious")) == 4
    assert len(table(page, "Table 5: with and without SMOTE")) == 4
    sensitivity = figures.classifiers(tables["tables/figure_6"]).axes[0]
    by_scheme = [bars[1].get_height() for bars in sensitivity.containers]
    assert by_scheme == pytest.approx(list(100 * knn.query("round == 1")["sensitivity"]))


def test_the_flow_and_the_summary_count_the_patients_of_the_tables(finished, visit):
    women = pd.read_csv(finished / "results/mammography/tables/patients.csv")
    healthy = women[women["masses"] == 0]
    cleared = (healthy["findings"] == 0).sum()
    page = visit(finished / "results/report.html")
    label = f"of healthy patients get no finding: {cleared} of {len(healthy)}"
    assert label in tiles(page.locator("section").first)
    source = page.get_by_alt_text("Patient flow").last.get_attribute("src")
    diagram = ElementTree.fromstring(b64decode(source.partition(",")[2]))
    lines = [text.text for text in diagram.findall("{*}text")]
    assert lines[:4] == [
        *(f"{len(women)} {stage}" for stage in ("patients with images", "included", "tested")),
        f"{len(women) - len(healthy)} with a marked lesion",
    ]
    assert lines[-3:] == [
        f"{len(healthy)} without a lesion",
        f"{len(healthy) - cleared} with a finding",
        f"{cleared} with none",
    ]


def test_the_recorded_settings_leave_out_an_idle_branch_and_the_pace_of_checkpoints(tmp_path):
    def used(**training):
        mri = {"images": tmp_path, "training": training, "experiments": {"a": {}}}
        return used_settings(check({"mri": mri}))

    assert "mammography" not in used()
    assert used(checkpoint_seconds=5) == used() != used(steps=5)
