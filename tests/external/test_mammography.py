"""`breastcad evaluate` on mammograms, with answers worked out by hand or by picai_eval."""

import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from breastcad import api
from breastcad.cli.main import main
from breastcad.errors import InputError
from harness.support import run
from tests.mammography.archives import rows, table

FINDINGS = "patient,laterality,view,x,y,mass_score"
COLUMNS = FINDINGS.split(",")


@pytest.fixture
def given(tmp_path):
    """Four women with one image each. Two have a mass, one is normal and one was not read."""
    Image.fromarray(np.tile(np.arange(200, dtype="u1"), (200, 1))).save(tmp_path / "a.png")
    pairs = [f"{patient},L,CC,a.png,0.5" for patient in ("007", "b", "c", "unread")]
    marks = ["007,L,CC,suspicious,50,50,10", "b,L,CC,benign,90,90,10", "c,,,normal"]
    return (
        table(tmp_path / "pairs.csv", "patient,laterality,view,recent,pixel_mm", *pairs),
        table(tmp_path / "masses.csv", "patient,laterality,view,label,x,y,radius", *marks),
    )


def values(scored):
    return dict(zip(scored.metrics["metric"], scored.metrics["value"], strict=True))


@pytest.mark.parametrize("offset", [0, -5])
def test_cases_without_findings_count_and_unknown_ones_are_named(given, offset):
    found = [
        ("007", "L", "CC", 52, 50, 0.6),
        ("007", "L", "CC", 48, 50, 0.5),
        ("007", "L", "CC", 150, 50, 0.9),
        ("007", "R", "CC", 50, 50, 0.9),
        ("unread", "L", "CC", 50, 50, 0.9),
    ]
    findings = pd.DataFrame(found, columns=COLUMNS).eval(f"mass_score = mass_score + {offset}")
    scored = api.evaluate(findings, *given, threshold=0.55 + offset)
    expected = {
        "sensitivity_at_0.25": 0,
        "sensitivity_at_0.5": 1 / 2,
        "sensitivity_at_threshold": 1 / 2,
        "false_per_case_at_threshold": 1 / 3,
        "patient_specificity": 1,
        "patient_auc": 3 / 4,
        "average_precision": 1 / 4,
    }
    assert {name: values(scored)[name] for name in expected} == pytest.approx(expected)
    unknown, unread = (note.reason for note in scored.warnings)
    assert "row 5 is not scored: this image of 007 is not among the images" in unknown
    assert "of unread is excluded" in unread


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("7,L,CC,1,1,1", {}, "the images have '007'"),
        ("x,L,CC,1,1,1", {}, "No row of f.csv is for"),
        ("b,L,CC,1,1,high", {}, "row 2: mass_score is 'high'"),
        ("b,L,CC,1,1,1", {"hit": "iou:0.1"}, "needs the size"),
        ("b,L,CC,1,1,1", {"hit": "dice"}, "'dice' is not valid"),
    ],
)
def test_findings_that_cannot_be_scored_are_refused(given, tmp_path, row, options, message):
    with pytest.raises(InputError, match=message):
        api.evaluate(table(tmp_path / "f.csv", FINDINGS, row), *given, **options)


def test_the_command_compares_tables_without_tensorflow(given, tmp_path):
    nothing = table(tmp_path / "nothing.csv", FINDINGS)
    perfect = table(tmp_path / "perfect.csv", FINDINGS, "007,L,CC,50,50,1", "b,L,CC,90,90,1e-200")
    script = "import sys; sys.modules['tensorflow'] = None\n"
    script += "from breastcad.cli.main import main; sys.exit(main())"
    out = tmp_path / "out"
    arguments = [
        "evaluate",
        nothing,
        perfect,
        "--images",
        given[0],
        "--marks",
        given[1],
        "--out",
        out,
    ]
    output = run([sys.executable, "-c", script, *arguments]).output
    assert "perfect: At 1 false finding per image, 100.0" in output
    gains = {row["metric"]: float(row["difference"]) for row in rows(out / "comparison.csv")}
    assert (gains["sensitivity_at_1"], gains["average_precision"], gains["patient_auc"]) == (
        1,
        1,
        0.5,
    )
    page = (out / "report.html").read_text()
    assert "The worst misses of nothing" in page
    assert page.count("data:image/jpeg") == 2
    with pytest.raises(InputError, match="is not empty"):
        api.evaluate(perfect, *given, out=tmp_path)


@pytest.fixture
def eight(tmp_path):
    """Eight women with a cancer, and findings of all and of none of them."""
    Image.new("L", (200, 200)).save(tmp_path / "a.png")
    women = [f"w{n},L,CC" for n in range(8)]
    pairs = ["patient,laterality,view,recent,pixel_mm", *(f"{w},a.png,0.5" for w in women)]
    marks = ["patient,laterality,view,label,x,y,radius", *(f"{w},malignant,50,50,9" for w in women)]
    for name, x in ("all", 50), ("none", 150):
        found = (f"{woman},{x},50,0.9,0.8" for woman in women)
        table(tmp_path / f"{name}.csv", f"{FINDINGS},suspicious_score", *found)
    return table(tmp_path / "pairs.csv", *pairs), table(tmp_path / "masses.csv", *marks)


def test_a_comparison_answers_first_on_every_metric(eight, tmp_path, capsys):
    tables, out = [tmp_path / "all.csv", tmp_path / "none.csv"], tmp_path / "out"
    arguments = ["evaluate", *tables, "--images", eight[0], "--marks", eight[1], "--out", out]
    assert main(list(map(str, arguments))) == 0
    verdict, _, first, *_ = capsys.readouterr().out.splitlines()
    assert verdict.startswith("all is better than none in patients whose cancer is marked")
    assert first.endswith("0.0% against 100.0%, -100.0 points (-100.0 to -100.0)")
    page = (out / "report.html").read_text()
    assert page.index(verdict) < page.index("At 1 false finding")
    metrics, differences = (pd.read_csv(out / name) for name in ("metrics.csv", "comparison.csv"))
    assert set(differences["metric"]) == set(metrics["metric"]) > {"suspicious_called_suspicious"}


@pytest.mark.parametrize("order", [1, -1])
def test_tables_are_compared_on_what_both_have(eight, tmp_path, order):
    plain = pd.read_csv(tmp_path / "none.csv").drop(columns="suspicious_score")
    scored = api.evaluate([tmp_path / "all.csv", plain][::order], *eight, out=tmp_path / "out")
    differences = scored.comparison.set_index("metric")["difference"]
    assert differences["cancers_marked"] == -order
    assert "suspicious_called_suspicious" not in differences


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("mass_score = mass_score - 5", "add a column suspicion, in any range"),
        ("suspicious_score = 100 * suspicious_score", "must be a probability"),
    ],
)
def test_scores_that_cannot_be_multiplied_are_refused(eight, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        api.evaluate(pd.read_csv(tmp_path / "all.csv").eval(change), *eight)


@pytest.mark.parametrize(
    ("header", "message"),
    [("patient,x,y,radius", "no column laterality, label"), ("patient,note", "no column lat")],
)
def test_marks_that_lack_columns_are_named(eight, tmp_path, header, message):
    with pytest.raises(InputError, match=f"marks.csv has {message}"):
        api.evaluate(tmp_path / "all.csv", eight[0], table(tmp_path / "marks.csv", header))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"findings": []}, "No table of findings"),
        ({"settings": {"mammography": 5}}, "mammography: 5 is not valid"),
        ({"settings": {"pairings": "p.csv"}}, "Indent it below `mammography:`"),
        ({"settings": {"sed": 1}}, "Did you mean seed"),
        ({"settings": "config.yaml"}, "Give a dictionary"),
        ({"out": __file__}, "is a file"),
    ],
)
def test_bad_arguments_raise_an_input_error(eight, tmp_path, options, message):
    given = {"findings": tmp_path / "all.csv", "images": eight[0], "marks": eight[1]}
    with pytest.raises(InputError, match=message):
        api.evaluate(**given | options)


def test_an_unknown_modality_raises_an_input_error(tmp_path):
    with pytest.raises(InputError, match="Give mri or mammography"):
        api.read_run(tmp_path, modality="MRI")


def test_an_interrupt_ends_in_one_line(monkeypatch, capsys):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(api, "evaluate", interrupted)
    assert main("evaluate f.csv --images p.csv --marks m.csv --out out".split()) == 130
    assert capsys.readouterr().err == "Interrupted.\n"


def test_the_iou_rule_agrees_with_picai_eval(tmp_path):
    from picai_eval import evaluate

    rng, found, marks, truths, maps = np.random.default_rng(0), [], [], [], []
    Image.new("L", (120, 40)).save(tmp_path / "a.png")
    for number in range(12):
        truth, detected, key = (
            np.zeros((1, 40, 120), int),
            np.zeros((1, 40, 120)),
            (f"p{number}", "L", "CC"),
        )
        for left in (0, 40, 80):
            x, y, width, height = left + rng.integers(8, 14), *rng.integers(6, 18, 3)
            if number < 9 and rng.random() < 0.7:
                truth[0, y : y + height, x : x + width] = 1
                marks.append((*key, "benign", x, y, x + width - 1, y + height - 1))
            for start in (left + 2, left + 19):  # Two findings may overlap one mark.
                top, score = rng.integers(2, 16), np.float32(rng.uniform(0.1, 1))
                detected[0, top : top + 12, start : start + 15] = score
                found.append((*key, start + 7, top + 6, score, start, top, start + 14, top + 11))
        marks.append((key[0], "", "", "normal", *[None] * 4))
        truths.append(truth)
        maps.append(detected)
    box = ["x_min", "y_min", "x_max", "y_max"]
    pd.DataFrame(marks, columns=[*COLUMNS[:3], "label", *box]).to_csv(
        tmp_path / "m.csv", index=False
    )
    pairs = (f"p{number},L,CC,a.png,0.5" for number in range(12))
    pairs = table(tmp_path / "p.csv", "patient,laterality,view,recent,pixel_mm", *pairs)
    findings = pd.DataFrame(found, columns=[*COLUMNS, *box])
    ours = values(api.evaluate(findings, pairs, tmp_path / "m.csv", hit="iou:0.1"))
    theirs = evaluate(maps, truths, min_overlap=0.1, num_parallel_calls=1, verbose=0)
    assert 0.1 < theirs.AP < 0.9
    assert (ours["average_precision"], ours["patient_auc"]) == pytest.approx(
        (theirs.AP, theirs.auroc)
    )
    for rate in (1, 2, 4):
        assert ours[f"sensitivity_at_{rate}"] == pytest.approx(theirs.lesion_TPR_at_FPR(rate))
