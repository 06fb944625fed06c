import numpy as np
import pytest
from helpers import EVERY_OUTPUT

import magicshot as ms

CIRCUIT = ms.Circuit(EVERY_OUTPUT)


@pytest.mark.parametrize(
    ("which", "picked"),
    [
        ("all", range(9)),
        ("none", []),
        (None, []),
        ("3", [3]),
        ("0-2, 5,7-", [0, 1, 2, 5, 7, 8]),
        ("D1-D2", [1, 2]),
        ("0:2", [0, 1]),
        ("early", [0, 1]),
        ("tag:late", [3, 5, 7]),
        ("tag=late", [3, 5, 7]),
        ("tag == 'late' and index > 3", [5, 7]),
        ("coords[1] >= 2", [4, 5, 6, 7]),
        ("len(coords) == 3", [3, 5, 7]),
        ("z == 5 or x == 0", [0, 2, 3, 4, 5, 6, 7]),
        ("not z == 5", [0, 1, 2, 4, 6, 8]),
        ("0 < y < 3 and (x + y) % 2 == 0", [3, 4]),
        ("coords[-1] in (1, 5)", [2, 3, 5, 7]),
        ("coords == [1, 0]", [1]),
        (lambda coords: not coords, [8]),
        ([0, 1, 0, 0, 0, 0, 0, 0, True], [1, 8]),
    ],
)
def test_choices(which, picked):
    mask = ms.postselection_mask(CIRCUIT, which)
    assert (mask.dtype, mask.shape) == (np.uint8, (9,))
    assert np.flatnonzero(mask).tolist() == list(picked)


@pytest.mark.parametrize(
    ("which", "message"),
    [
        ("9", "has 9 detectors"),
        ("4-9", "has 9 detectors"),
        ("5-2", "lower end first"),
        ("erly", "the tags are 'early', 'late'"),
        ("x > 7", "no detector passes"),
        ("", "cannot read"),
        ("x = 1", "cannot read"),
        ("x + 1", "not a comparison"),
        ("w < 1", "'w' is none of the names"),
        ("x / 0 > 1", "fails on detector 0"),
        ("tag < 1", "fails on detector 0"),
        ("9 ** 9 ** 9 > 1", "cannot stand in a test"),
        ("coords.__class__ == 1", "cannot stand in a test"),
        ([1, 0], "needs 9"),
    ],
)
def test_refusals(which, message):
    with pytest.raises(ms.ArgumentError, match=message):
        ms.postselection_mask(CIRCUIT, which)


def test_a_test_is_never_run_as_code(tmp_path):
    with pytest.raises(ms.ArgumentError):
        ms.postselection_mask(CIRCUIT, f"open('{tmp_path}/made', 'w') != 0")
    assert not list(tmp_path.iterdir())
