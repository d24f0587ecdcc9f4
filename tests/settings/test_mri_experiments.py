import pytest
import yaml
from snakemake.utils import update_config

from breastcad.errors import InputError
from breastcad.settings.run import check
from harness.support import ROOT


def mri(*presets, **own):
    config = {}
    for preset in ("config", *presets):
        update_config(config, yaml.safe_load((ROOT / f"config/{preset}.yaml").read_text()))
    update_config(config, {"mri": own})
    return check(config).mri


def test_without_experiments_there_is_one_with_the_sections_own_settings():
    settings = mri(folds=3)
    assert settings.experiment_names == ["default"]
    assert settings.experiment("default").folds == 3


def test_an_experiment_inherits_all_that_it_does_not_override():
    overrides = {"funnel": {"a": 0.5}, "training": {"augmentation": {"rotate_90": 1}}}
    own = mri(funnel={"b": 3}, training={"steps": 7}, experiments={"x": overrides}).experiment("x")

    assert (own.funnel.a, own.funnel.b) == (0.5, 3)
    assert (own.training.steps, own.training.augmentation.rotate_90) == (7, 1)


def test_the_papers_three_experiments():
    settings = mri("paper", folds=4)
    folds, a, b = map(settings.experiment, ["ten-fold", "model-a", "model-b"])

    assert (folds.folds, folds.split.holdout) == (4, None)
    assert a.split == b.split
    assert a.split.holdout == 56 / 922
    assert [own.funnel.enabled for own in (folds, a, b)] == [True, False, True]
    assert folds.training.total_steps(39_592) == pytest.approx(200_000, rel=0.005)
    assert a.training.epochs == b.training.epochs == 160


def test_small_yaml_shortens_all_three():
    lengths = {
        own.training.total_steps(10**5) for own in mri("paper", "small").experiments.values()
    }
    assert lengths == {mri("small").training.steps}


def test_null_drops_an_inherited_experiment():
    assert mri("paper", experiments={"model-a": None}).experiment_names == ["ten-fold", "model-b"]
    assert mri("paper", experiments=None).experiment_names == ["default"]


@pytest.mark.parametrize(
    ("experiments", "message"),
    [
        (
            {"x": {"funel": {}}},
            r"mri\.experiments\.x\.funel: no such setting\. Did you mean funnel",
        ),
        ({"x": {"preparation": {}}}, r"mri\.experiments\.x\.preparation: no such setting"),
        ({"x": {"funnel": {"b": 1}}}, r"mri\.experiments\.x\.funnel\.b: 1 is not valid"),
        ({"x": {"split": {"holdout": "56/0"}}}, r"mri\.experiments\.x\.split\.holdout: "),
        ({"x": 3}, r"mri\.experiments\.x: 3 is not valid"),
        ({"a=0.5": {}}, r"mri\.experiments\.a=0\.5: a name may hold only"),
        (["x"], r"mri\.experiments: "),
    ],
)
def test_a_fault_names_its_key(experiments, message):
    with pytest.raises(InputError, match=message):
        mri(experiments=experiments)
