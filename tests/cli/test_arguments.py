import pytest

from breastcad.cli.arguments import parse
from breastcad.errors import InputError
from harness.support import ROOT

SMALL, PAPER = str(ROOT / "config/small.yaml"), str(ROOT / "config/paper.yaml")


@pytest.mark.parametrize(
    ("arguments", "targets"),
    [
        (["--configfile", SMALL, "mri_check"], ["mri_check"]),
        (["--configfile", PAPER, SMALL, "results/mri/cohort.json"], ["results/mri/cohort.json"]),
        (["mri", "--config", "seed=1", "weights", "--cores", "2"], ["weights", "mri"]),
        (["--set-resources", "mri_train:mem_mb=1", "--sdm", "conda", "mri"], ["mri"]),
        (["--config", "seed=1", "--forcerun", "mri_index"], []),
    ],
)
def test_a_target_may_follow_a_list_of_values(arguments, targets):
    _, parsed = parse(arguments, ROOT)
    assert list(parsed.targets) == targets
    assert [str(file) for file in parsed.configfile or []] == [
        argument for argument in arguments if argument.endswith(".yaml")
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--treshold", "0.5"], "unrecognized arguments: --treshold"),
        (["--configfile", "absent.yaml"], "absent.yaml is not there"),
        (["--profile", "absent"], "absent"),
    ],
)
def test_a_wrong_argument_gets_a_short_message(arguments, message, capsys):
    with pytest.raises(InputError, match=message) as refusal:
        parse(arguments, ROOT)
    assert len(f"{refusal.value}{capsys.readouterr().err}".splitlines()) <= 3
