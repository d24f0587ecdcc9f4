import pytest

from breastcad.geometry.breast_position import breast_position


@pytest.mark.parametrize(
    ("outward", "upward", "quadrant", "left", "right"),
    [
        (35, 20, "upper outer", 2, 10),
        (35, -20, "lower outer", 4, 8),
        (-20, -35, "lower inner", 7, 5),
        (-20, 35, "upper inner", 11, 1),
        (-2, 40, "upper inner", 12, 12),
        (2, -40, "lower outer", 6, 6),
        (4, 4, "central", None, None),
    ],
)
def test_the_clock_is_seen_from_the_front(outward, upward, quadrant, left, right):
    assert breast_position("left", outward, upward, 50) == (quadrant, left)
    assert breast_position("right", outward, upward, 50) == (quadrant, right)


def test_just_behind_the_nipple_is_retroareolar():
    assert breast_position("left", 3, -3, 12) == ("retroareolar", None)
