import math

import numpy as np
import pytest
import stim
from helpers import T_STATE_FLIP, assert_rate
from qiskit import QuantumCircuit, qasm2
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import Pauli, Statevector

import magicshot as ms

# Our name, Qiskit's, the number of angles and the number of qubits.
GATES = [
    *[(name.upper(), name, 0, 1) for name in ("h", "s", "t", "x", "y", "z")],
    *[(name.upper(), name, 0, 2) for name in ("cx", "cy", "cz", "ch", "cs", "swap", "iswap")],
    *[
        (f"R_{axis.upper()}", f"r{axis}", 1, len(axis))
        for axis in ("x", "y", "z", "xx", "yy", "zz")
    ],
    ("S_DAG", "sdg", 0, 1),
    ("T_DAG", "tdg", 0, 1),
    ("SQRT_X", "sx", 0, 1),
    ("U3", "u", 3, 1),
    ("CS_DAG", "csdg", 0, 2),
    ("CCX", "ccx", 0, 3),
    ("CCZ", "ccz", 0, 3),
]


def random_unitary(seed, qubits, gates):
    """The same circuit as our text and as Qiskit's object."""
    rng = np.random.default_rng(seed)
    lines, theirs = [f"I {qubits - 1}"], QuantumCircuit(qubits)
    for index in rng.integers(len(GATES), size=gates):
        name, method, num_angles, arity = GATES[index]
        if arity > qubits:
            continue
        angles = rng.uniform(-2, 2, num_angles) if rng.random() < 0.7 else [0.5] * num_angles
        targets = rng.choice(qubits, arity, replace=False).tolist()
        getattr(theirs, method)(*(angle * math.pi for angle in angles), *targets)
        arguments = f"({', '.join(map(str, angles))})" if num_angles else ""
        lines.append(f"{name}{arguments} {' '.join(map(str, targets))}")
    return "\n".join(lines), theirs


def assert_same_state(ours, theirs, tolerance=1e-10):
    overlap = np.vdot(ours, theirs)
    np.testing.assert_allclose(ours * overlap / abs(overlap), theirs, rtol=0, atol=tolerance)


def every_row(columns):
    return np.arange(2**columns)[:, np.newaxis] >> np.arange(columns) & 1


@pytest.mark.parametrize("seed", range(40))
def test_unitary_circuits_match_qiskit(seed):
    qubits = 1 + seed % 8
    text, theirs = random_unitary(seed, qubits, 10 + 2 * seed)
    expected = Statevector(theirs)
    program = ms.compile(text)
    assert_same_state(ms.get_statevector(program), expected.data)
    found = ms.basis_probabilities(program, every_row(qubits))
    np.testing.assert_allclose(found, expected.probabilities(), rtol=0, atol=1e-10)

    chosen = np.random.default_rng(seed).permutation(qubits)[: 1 + seed % 5].tolist()
    measured = ms.compile(f"{text}\nM {' '.join(map(str, chosen))}")
    found = ms.record_probabilities(measured, every_row(len(chosen)))
    np.testing.assert_allclose(found, expected.probabilities(chosen), rtol=0, atol=1e-10)


def test_a_state_too_large_for_the_cache_matches_qiskit():
    text, theirs = random_unitary(1, 16, 100)
    expected = Statevector(theirs)
    program = ms.compile(text)
    assert_same_state(ms.get_statevector(program), expected.data)
    found = ms.basis_probabilities(program, every_row(16))
    np.testing.assert_allclose(found, expected.probabilities(), rtol=0, atol=1e-12)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
def test_product_rotations_match_qiskit():
    text, theirs = random_unitary(2, 3, 20)
    theirs.append(PauliEvolutionGate(Pauli("ZYX"), 0.3 * math.pi / 2), [0, 1, 2])
    theirs.append(PauliEvolutionGate(Pauli("YIY"), -math.pi / 4), [0, 1, 2])
    program = ms.compile(f"{text}\nR_PAULI(0.3) X0*Y1*Z2\nSPP !Y0*Y2")
    assert_same_state(ms.get_statevector(program), Statevector(theirs).data)


def test_a_qasm_circuit_matches_qiskit():
    _, theirs = random_unitary(3, 4, 60)
    program = ms.compile(ms.Circuit.from_qasm(qasm2.dumps(theirs)))
    assert_same_state(ms.get_statevector(program), Statevector(theirs).data)


def test_every_clifford_gate_matches_stim():
    rng = np.random.default_rng(4)
    circuit = stim.Circuit("I 3")
    for gate in stim.gate_data().values():
        if gate.is_unitary and not gate.takes_pauli_targets:
            circuit.append(gate.name, rng.choice(4, 1 + gate.is_two_qubit_gate, replace=False))
            # Stim's amplitudes are single precision.
            expected = circuit.to_tableau().to_state_vector(endian="little")
            assert_same_state(ms.get_statevector(ms.compile(circuit)), expected, 1e-6)


def test_sampling_and_replay_agree_with_the_probabilities():
    program = ms.compile("""
        RX 0 1
        T 0 1
        CX 0 1
        MY 1
        IF rec[-1] {
            R_X(0.3) 0
        }
        CX 0 2
        R_Y(0.2) 2
        R 2
        T 0
        MX 0
    """)
    probabilities = ms.record_probabilities(program, every_row(2))
    rows = ms.sample(program, 100_000, seed=1).measurements
    for hits, probability in zip(np.bincount(rows @ [1, 2]), probabilities, strict=True):
        assert_rate(hits, len(rows), probability)

    whole = every_row(program.num_records)
    joint = ms.record_probabilities(program, whole)
    sampler = ms.Sampler(program)
    replayed = [math.exp(sampler.replay_shot(row).log_probability) for row in whole]
    np.testing.assert_allclose(joint, replayed, rtol=0, atol=1e-14)
    np.testing.assert_allclose(joint.reshape(-1, 4).sum(axis=0), probabilities, rtol=0, atol=1e-14)


def test_logarithms_do_not_underflow():
    program = ms.compile("REPEAT 2000 {\nH 0\nT 0\nMX 0\nH 0\nCX rec[-1] 0\n}", optimize=False)
    records = ["1" * 2000, "0" * 2000]
    expected = 2000 * np.log([T_STATE_FLIP, 1 - T_STATE_FLIP])
    np.testing.assert_allclose(ms.record_probabilities(program, records, return_log=True), expected)
    assert ms.record_probabilities(program, records)[0] == 0
    assert ms.record_probabilities(ms.compile("M 0"), ["1", "0"], True).tolist() == [-math.inf, 0]


def test_basis_probabilities_of_many_qubits_with_gaps():
    chain = " ".join(f"{q} {q + 2}" for q in range(0, 2000, 2))
    program = ms.compile(f"H 0\nT 0\nH 0\nCX {chain}")
    ones = "10" * 1000 + "1"
    found = ms.basis_probabilities(program, [ones, "0" * 2001, "1" * 2001, "0" * 2000 + "1"])
    np.testing.assert_allclose(found, [T_STATE_FLIP, 1 - T_STATE_FLIP, 0, 0], rtol=1e-12)

    uniform = ms.compile("H " + " ".join(map(str, range(1500))))
    found = ms.basis_probabilities(uniform, "1" * 1500, return_log=True)
    np.testing.assert_allclose(found, [-1500 * math.log(2)])


@pytest.mark.parametrize(
    "rows",
    [
        "10",
        ["10"],
        np.array(["10"]),
        [1, 0],
        [[True, False]],
        np.array([[1, 0]], np.uint8),
        np.array([[1, 7], [0, 7]]).T[:1],
    ],
)
def test_rows_come_in_many_forms(rows):
    assert ms.record_probabilities(ms.compile("X 0\nM 0 1"), rows).tolist() == [1]
    unitary = ms.compile("X 0\nZ 1")
    assert ms.basis_probabilities(unitary, rows).tolist() == [1]
    assert ms.basis_probabilities(unitary, rows, bit_order="little").tolist() == [0]


def test_empty_things():
    assert ms.record_probabilities(ms.compile("M 0"), []).shape == (0,)
    assert ms.basis_probabilities(ms.compile(""), "").tolist() == [1]
    assert ms.get_statevector(ms.compile("")).tolist() == [1]


def test_postselection_and_outputs_do_not_change_a_probability():
    program = ms.compile("H 0\nM 0\nDETECTOR rec[-1]", "all", outputs="observables")
    assert ms.record_probabilities(program, ["0", "1"]).tolist() == [0.5, 0.5]


@pytest.mark.parametrize(
    ("call", "text", "arguments", "message"),
    [
        (ms.record_probabilities, "M(0.1) 0", ["0"], "without_noise"),
        (ms.record_probabilities, "H 0", [""], "use basis_probabilities"),
        (ms.record_probabilities, "M 0 1", ["0"], "has 1 entries.*there are 2"),
        (ms.record_probabilities, "M 0 1", [["00", "1"]], "rows of 1 and of 2 bits"),
        (ms.record_probabilities, "M 0 1", ["0é"], "only 0 and 1"),
        (ms.record_probabilities, "M 0 1", [[[0, 2]]], "only 0 and 1"),
        (ms.record_probabilities, "M 0", [np.zeros((1, 1, 1))], r"shape \(1, 1, 1\)"),
        (ms.basis_probabilities, "H 0\nM 0", ["0"], "line 2: .* M is not unitary"),
        (ms.basis_probabilities, "H 1", ["0"], "each qubit, of which there are 2"),
        (ms.basis_probabilities, "Z_ERROR(0.1) 0", ["0"], "without_noise"),
        (ms.get_statevector, "REPEAT 2 {\nR 0\n}", [], "line 2: .* R is not unitary"),
        (ms.get_statevector, "Z_ERROR(0.1) 0", [], "without_noise"),
    ],
)
def test_refusals_say_why(call, text, arguments, message):
    with pytest.raises(ms.ArgumentError, match=message):
        call(ms.compile(text), *arguments)


def test_a_state_vector_has_a_stated_limit():
    with pytest.raises(ms.LimitError, match="27 qubits passes the limit of 26"):
        ms.get_statevector(ms.compile("H 26"))
