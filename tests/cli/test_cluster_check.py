import logging
import re

import pytest

from breastcad.cli.cluster_check import check_gpu_node
from breastcad.settings.mri import Mri


@pytest.mark.slow
def test_a_study_of_the_unet_rehearses_the_unet(tmp_path, caplog):
    caplog.set_level(logging.INFO, "breastcad")
    settings = Mri(detector={"architecture": "unet"}, training={"batch_size": 4})
    summary = check_gpu_node(settings, 20, [], None, tmp_path, cores=1)
    assert "trained the U-Net, saved a checkpoint, resumed" in summary
    assert "Resuming from step 4" in caplog.text
    assert float(re.search(r"Speed: ([\d.]+) images", summary)[1]) > 0
