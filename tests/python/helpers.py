"""What several of the Python tests share."""

import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
MAGIC_CHECK = ROOT / "examples" / "magic_check.stim"
FORMATS = ("01", "b8", "r8", "ptb64", "hits", "dets")

# Ten measurements, nine detectors, two observables and a probe: every output has columns, and the
# packed ones have a second byte that is partly padding.
EVERY_OUTPUT = """
    RX 0
    T 0
    EXP_VAL X0
    X 9
    X_ERROR(0.1) 1 2 3 4 5 6 7 8 9
    MX 0
    M 1 2 3 4 5 6 7 8 9
    DETECTOR[early](0, 0) rec[-9]
    DETECTOR[early](1, 0) rec[-8]
    REPEAT 3 {
        SHIFT_COORDS(0, 1)
        DETECTOR(0, 0) rec[-7] rec[-6]
        DETECTOR[late](1, 0, 5) rec[-5] rec[-4]
    }
    DETECTOR rec[-1]
    OBSERVABLE_INCLUDE(0) rec[-10]
    OBSERVABLE_INCLUDE(1) rec[-1] rec[-2]
"""
# The probability that a T state is measured as |->.
T_STATE_FLIP = math.sin(math.pi / 8) ** 2


def assert_rate(hits, trials, probability):
    """Five standard errors: a right answer fails less than once in a million seeds."""
    allowed = 5 * math.sqrt(probability * (1 - probability) / trials)
    assert abs(hits / trials - probability) <= allowed


def public_circuit(name):
    """The path of a circuit that other people wrote; the test is skipped where it is absent."""
    folder = Path(os.environ.get("MAGICSHOT_CIRCUITS", ROOT.parent / "shared" / "circuits"))
    if not folder.is_dir():
        pytest.skip(f"the public circuits are not in {folder}; set MAGICSHOT_CIRCUITS")
    return folder / f"{name}.stim"


def packed(bits):
    return np.packbits(bits, axis=1, bitorder="little")


def command(*words):
    """The words that run the command line in a process of its own."""
    return [sys.executable, "-m", "magicshot", *map(str, words)]


def run_python(script):
    """What a script prints, in a process of its own."""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
