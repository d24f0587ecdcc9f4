import sys

import pytest
import yaml

from breastcad.cli.main import main
from breastcad.settings.run import Settings, check
from harness.support import ROOT, run


def test_help_loads_no_library():
    code = "import sys; from breastcad.cli.main import parser; parser(); print(*sys.modules)"
    loaded = run([sys.executable, "-c", code]).output.split()
    assert not {"snakemake", "pydantic", "numpy", "yaml"} & set(loaded)


def test_init_writes_input_paths_alone_with_the_presets_and_the_profile(tmp_path):
    assert main(["init", str(tmp_path / "my study")]) == 0
    study = tmp_path / "my study"
    assert check(yaml.safe_load((study / "config.yaml").read_text())) == Settings()
    for name in ("config/paper.yaml", "config/small.yaml", "slurm/config.yaml", "slurm/submit.sh"):
        assert (study / name).read_text() == (ROOT / name).read_text()


@pytest.mark.parametrize("command", ["init", "demo"])
def test_a_users_settings_are_never_overwritten(tmp_path, capsys, command):
    (tmp_path / "config.yaml").write_text("seed: 3")
    assert main([command, str(tmp_path)]) == 1
    assert capsys.readouterr().err.startswith(f"Error: {tmp_path} ")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "config.yaml": "seed: 3"
    }
