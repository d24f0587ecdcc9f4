import json

import pytest

from breastcad.errors import InputError
from breastcad.models.card import CARD, ModelCard

FORMAT_1 = {
    "format": 1,
    "version": "0.1.0",
    "modality": "mri",
    "settings": {"preparation": {}},
    "threshold": 0.25,
    "training_patients": 3,
    "phantoms": True,
    "seen": ["0123456789abcdef01234567"],
}


def test_a_format_1_card_opens_whole(tmp_path):
    (tmp_path / CARD).write_text(json.dumps(FORMAT_1))
    card = ModelCard.read(tmp_path).model_dump(exclude_unset=True)
    assert card | {"settings": None} == FORMAT_1 | {"settings": None}
    assert list(card["settings"]) == ["preparation"]
    assert card["settings"]["preparation"]["motion"] == "none"


@pytest.mark.parametrize(
    ("text", "message"),
    [(json.dumps(FORMAT_1 | {"format": 99}), "format 99.*Upgrade"), ('{"format": 1', "damaged")],
)
def test_a_card_that_cannot_be_used_says_why(tmp_path, text, message):
    (tmp_path / CARD).write_text(text)
    with pytest.raises(InputError, match=message):
        ModelCard.read(tmp_path)
