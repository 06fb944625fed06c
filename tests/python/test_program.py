import copy
import pickle

import numpy as np
import pytest
import stim
from helpers import EVERY_OUTPUT

import magicshot as ms

FLIPPED = "X 0\nM 0 1\nDETECTOR rec[-2]\nDETECTOR rec[-1]\nOBSERVABLE_INCLUDE(0) rec[-2]"


def parities(program):
    result = ms.sample(program, 1)
    return result.detectors[0].tolist(), result.observables[0].tolist()


def test_counts():
    program = ms.compile(EVERY_OUTPUT)
    assert (program.num_qubits, program.num_measurements, program.num_records) == (10, 10, 11)
    assert (program.num_detectors, program.num_observables, program.num_exp_vals) == (9, 2, 1)
    assert program.peak_active_width == program.summary().peak_active_width == 1
    assert program.outputs == ms.ALL
    assert not program.has_postselection
    assert len(program.inspect().splitlines()) >= program.num_actions > 0


@pytest.mark.parametrize("form", [str, ms.Circuit, stim.Circuit, str.encode])
def test_parities_are_raw_whatever_form_the_circuit_has(form):
    assert parities(ms.compile(form(FLIPPED))) == ([1, 0], [1])


def test_normalised_and_expected_parities():
    assert parities(ms.compile(FLIPPED, normalize_syndromes=True)) == ([0, 0], [0])
    expected = ms.compile(FLIPPED, expected_detectors=[0, 1], expected_observables=[True])
    assert parities(expected) == ([1, 1], [0])


def test_openqasm_text():
    text = 'OPENQASM 2.0; include "qelib1.inc"; qreg q[1]; creg c[1]; x q[0]; measure q -> c;'
    assert ms.sample(ms.compile(text, input_format="qasm2"), 1).measurements.tolist() == [[1]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"postselection_mask": [1]}, "has 1 entries, but needs 2"),
        ({"postselection_mask": [0, 2]}, "only 0 and 1"),
        ({"postselection_mask": [0, 256]}, "only 0 and 1"),
        ({"expected_detectors": [1, 0, 1]}, "expected_detectors has 3 entries"),
        ({"expected_observables": [0.5]}, "only 0 and 1"),
        ({"expected_detectors": [1, 0], "normalize_syndromes": True}, "normalize_syndromes"),
        ({"outputs": ["detector"]}, "'detector' is not an output"),
        ({"input_format": "qasm"}, "'stim', 'qasm2'"),
    ],
)
def test_bad_options_are_value_errors(options, message):
    with pytest.raises(ValueError, match=message):
        ms.compile(FLIPPED, **options)


@pytest.mark.parametrize("arguments", [([1, 0],), (None, [1])])
def test_cliffts_order_of_arguments_is_not_misread(arguments):
    with pytest.raises(TypeError, match="by keyword"):
        ms.compile(FLIPPED, None, *arguments)


def test_a_program_does_not_change_with_its_circuit():
    circuit = ms.Circuit("M 0")
    program = ms.compile(circuit)
    circuit.append("M", 1)
    program.circuit.append("M", 2)
    assert program.circuit == ms.Circuit("M 0")
    assert copy.deepcopy(program) is program


def test_a_pickled_program_gives_the_same_rows():
    program = ms.compile(EVERY_OUTPUT, "early", True, outputs={"detectors", "observables"})
    loaded = pickle.loads(pickle.dumps(program))
    assert loaded.outputs == ("detectors", "observables")
    assert loaded.postselection_mask.tolist() == [1, 1, 0, 0, 0, 0, 0, 0, 0]
    assert ms.sample_survivors(loaded, 500, 3, True) == ms.sample_survivors(program, 500, 3, True)


def test_a_pickle_of_version_1_loads():
    stored = (
        b"ccopyreg\n__newobj__\n(cmagicshot.program\nProgram\ntR(dVversion\nI1\nsVcircuit\n"
        b"ccopyreg\n__newobj__\n(cmagicshot.circuit\nCircuit\ntR(dVversion\nI1\nsVtext\n"
        b"VX 0\\u000aM 0\\u000aDETECTOR rec[-1]\nsVlines\n]sbsVpostselection_mask\nC\x01\x01s"
        b"Vnormalize_syndromes\nI01\nsVexpected_detectors\nC\x00sVexpected_observables\nC\x00s"
        b"Voutputs\n(Vmeasurements\ntsVoptimize\nI01\nsb."
    )
    kept = ms.sample_survivors(pickle.loads(stored), 2, keep_records=True)
    assert np.array_equal(kept.measurements, [[1], [1]])


def test_a_pickle_from_a_later_version_is_refused():
    state = {**ms.Circuit().__getstate__(), "version": 2}
    with pytest.raises(ValueError, match="upgrade magicshot"):
        ms.Circuit().__setstate__(state)


def test_a_circuit_that_is_too_wide_is_refused_with_its_line():
    qubits = " ".join(map(str, range(40)))
    chain = " ".join(f"{i} {i + 1}" for i in range(39))
    product = "*".join(f"X{i}" for i in range(40))
    with pytest.raises(ms.LimitError, match="line 2"):
        ms.compile(f"H {qubits}\nT {qubits}\nCZ {chain}\nEXP_VAL {product}")


def test_exceptions_pickle():
    with pytest.raises(ms.CircuitError) as caught:
        ms.compile("H 0\nHH 0")
    loaded = pickle.loads(pickle.dumps(caught.value))
    assert (type(loaded), loaded.line, str(loaded)) == (ms.ParseError, 2, str(caught.value))
