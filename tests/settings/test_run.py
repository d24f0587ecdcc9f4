import pytest
import yaml

from breastcad.errors import InputError
from breastcad.settings.base import SettingsGroup
from breastcad.settings.mammography_input import MammographyInput
from breastcad.settings.reference import defaults_yaml, entries, manual_page
from breastcad.settings.run import Settings, check
from harness.support import ROOT


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"mri": {"fold": 3}}, r"^mri\.fold: no such setting\. Did you mean folds\?$"),
        ({"MRI": {}}, r"^MRI: no such setting\. Did you mean mri\?$"),
        ({"mri": {"folds": "ten"}}, r"^mri\.folds: 'ten' is not valid\. It should be .*integer"),
        ({"mri": {"folds": 1}}, r"^mri\.folds: 1 is not valid.* 2"),
        ({"mri": {"training": {"steps": True}}}, r"^mri\.training\.steps: True"),
        ({"mri": {"images": "/no/such/tree"}}, r"^mri\.images: /no/such/tree is not there"),
        ({"mri": {"images": ""}}, r"^mri\.images: .*empty"),
        ({"mri": {"boxes": "/"}}, r"^mri\.boxes: / is a folder"),
        ({"mri": None}, r"^mri: .*section"),
        ({"mammography": {"folds": "loo"}}, r"^mammography\.folds: .*leave-one-patient-out"),
    ],
)
def test_a_bad_setting_gets_one_line_with_its_key_and_its_mend(config, message):
    with pytest.raises(InputError, match=message) as refusal:
        check(config)
    assert "\n" not in str(refusal.value)


def test_the_defaults_file_and_the_manual_are_current():
    assert (ROOT / "config/config.yaml").read_text() == defaults_yaml(), "run `make reference`"
    assert (ROOT / "docs/settings.md").read_text() == manual_page(), "run `make reference`"


def test_every_setting_is_explained():
    assert [entry.keys for entry in entries(Settings()) if not entry.meaning] == []


def test_the_papers_preset_sets_every_method_key():
    def unset(section, given, above):
        for name, value in section:
            if name not in given:
                yield f"{above}{name}"
            elif isinstance(value, SettingsGroup):
                yield from unset(value, given[name], f"{above}{name}.")

    paper = yaml.safe_load((ROOT / "config/paper.yaml").read_text())
    assert set(unset(Settings(), paper, "")) == {
        *(
            "seed",
            "predict_with",
            "defaults",
            "accept_departures",
            "predict_threshold",
            "ready_models",
            "mri.training.checkpoint_seconds",
        ),
        # What the user supplies:
        "mammography.subtraction.network",
        "mammography.training",
        *(f"mri.{key}" for key in ("images", "boxes", "roles", "unmarked", "patients")),
        "mri.scans",
        "mri.masks",
        *("mri.split.table", "mri.training.weights_folder", "mri.training.start_from"),
        *(f"mammography.{key}" for key in [*MammographyInput.model_fields, "patients"]),
        "mri.patient_columns",
        "mammography.patient_columns",
        "mammography.split",
    }
