"""On Clifford circuits, the Stim-style calls give what Stim gives."""

import numpy as np
import pytest
import stim
from helpers import public_circuit

import magicshot as ms

FALSE_ALARM = 1e-9
SHOTS = 20_000
NAMES = sorted(alias for gate in stim.gate_data().values() for alias in gate.aliases)

# Uses on qubits 0, 1 and 2, after one measurement, of the instructions that follow no pattern.
IRREGULAR_USES = {
    "DETECTOR": ["{}(1, 2) rec[-1]", "{}", "{} rec[-1] rec[-1]"],
    "E": ["{}(0.2) X0 Y1 Z2", "{}(0.7) X0 Z0"],
    "ELSE_CORRELATED_ERROR": ["E(0.3) Z0\n{0}(0.4) X1 Y2\n{0}(0.9) X0"],
    "HERALDED_PAULI_CHANNEL_1": ["{}(0.05, 0.1, 0.2, 0.3) 0 2"],
    "MPAD": ["{} 0 1 1", "{}(0.2) 1 0"],
    "MPP": ["{} X0*!Y1 Z2 X0*Y0*Z1*X1 Y1*Y2*Z0", "{}(0.1) !Z0*Z1 Z0*Z1"],
    "OBSERVABLE_INCLUDE": ["{}(2) rec[-1]"],
    "PAULI_CHANNEL_1": ["{}(0.05, 0.1, 0.2) 0 1", "{}(0, 0.5, 0.5) 2"],
    "PAULI_CHANNEL_2": ["{}(" + ",".join(str(i / 130) for i in range(1, 16)) + ") 2 0"],
    "QUBIT_COORDS": ["{}(1, 2) 0"],
    "REPEAT": ["{} 5 {{\nC_XYZ 0\nCX 0 1\nM 1\n}}"],
    "SHIFT_COORDS": ["{}(1, 2)"],
    "SPP": ["{} X0*Y1 !Z1*Z2 Y0"],
    "SPP_DAG": ["{} X0*Y1 !Z1*Z2 Y0"],
    "TICK": ["{}"],
}
CLASSICAL_CONTROLS = {
    "CX": "rec[-1] 0",
    "CY": "rec[-1] 1",
    "CZ": "rec[-1] 0 2 rec[-1] rec[-1] sweep[0]",
    "XCZ": "0 rec[-1]",
    "YCZ": "1 rec[-1]",
}


def uses_of(name):
    gate = stim.gate_data(name)
    if gate.name in IRREGULAR_USES:
        return [use.format(name) for use in IRREGULAR_USES[gate.name]]
    targets = "0 1 2 0" if gate.is_two_qubit_gate else "0 2"
    if gate.name.startswith("M"):
        return [f"{name} {targets}", f"{name} !{targets}", f"{name}(0.15) !{targets}"]
    if gate.is_noisy_gate:
        return [f"{name}({p}) {targets}" for p in (0.15, 0.7, 1)]
    if gate.name in CLASSICAL_CONTROLS:
        return [f"{name} {targets}", f"{name} {CLASSICAL_CONTROLS[gate.name]}"]
    return [f"{name} {targets}"]


def probe(use):
    """Applies `use` to halves of Bell pairs, and measures every stabiliser that it leaves."""
    circuit = stim.Circuit("H 3 4 5 6\nCX 3 0 4 1 5 2\nM 6\n" + use)
    simulator = stim.TableauSimulator(seed=0)
    simulator.do(circuit.without_noise())
    for stabiliser in simulator.canonical_stabilizers():
        circuit.append("MPP", stim.target_combined_paulis(stabiliser))
    return circuit


def rank(bits):
    basis = {}
    for row in np.unique(np.packbits(bits, axis=1), axis=0):
        vector = int.from_bytes(row.tobytes(), "big")
        while vector.bit_length() in basis:
            vector ^= basis[vector.bit_length()]
        if vector:
            basis[vector.bit_length()] = vector
    return len(basis)


def assert_same_certainties(ours, theirs):
    """The parities of columns that never vary are the same ones, with the same values."""
    ours, theirs = ours ^ theirs[0], theirs ^ theirs[0]
    assert rank(ours) == rank(theirs) == rank(np.vstack([ours, theirs]))


def pair_counts(bits):
    """How often each pair of columns is 11, is 00, is unequal and is equal."""
    ones = bits.astype(np.float32)
    both = (ones.T @ ones).astype(np.int64)
    unequal = both.diagonal()[:, None] + both.diagonal() - 2 * both
    return np.stack([both, len(bits) - both - unequal, unequal, len(bits) - unequal])


def assert_same_rates(ours, theirs):
    """Single and pairwise rates agree.

    If a and b count one event in equally many shots, then given a + b, Hoeffding's bound puts the
    chance that |a - b| > t below 2·exp(-t² / (2·(a + b))).
    """
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    a, b = pair_counts(ours), pair_counts(theirs)
    wrong = (a - b) ** 2 > 2 * (a + b) * np.log(2 * max(a.size, 1) / FALSE_ALARM)
    assert not wrong.any(), f"at {np.argwhere(wrong)[0]}: {a[wrong][0]} against {b[wrong][0]}"


def measurements(circuit, shots=SHOTS):
    return circuit.compile_sampler(seed=1).sample(shots)


def parities(circuit, shots=SHOTS):
    return circuit.compile_detector_sampler(seed=1).sample(shots, append_observables=True)


def assert_agrees(circuit, shots=SHOTS):
    quiet = circuit.without_noise()
    np.testing.assert_array_equal(
        ms.Circuit(circuit).reference_sample(), circuit.reference_sample()
    )
    for sample in (measurements, parities):
        assert_same_rates(sample(ms.Circuit(circuit), shots), sample(circuit, shots))
        # With 64 more rows than columns, a sample misses part of its span with chance 2^-63.
        rows = sample(quiet, 0).shape[1] + 64
        assert_same_certainties(sample(ms.Circuit(quiet), rows), sample(quiet, rows))


def generated(task, distance=3, noise=0.01):
    return stim.Circuit.generated(
        task,
        distance=distance,
        rounds=4,
        after_clifford_depolarization=noise,
        after_reset_flip_probability=2 * noise,
        before_measure_flip_probability=3 * noise,
        before_round_data_depolarization=noise,
    )


def test_the_comparisons_can_fail():
    code = "repetition_code:memory"
    with pytest.raises(AssertionError):
        assert_same_rates(parities(generated(code)), parities(generated(code, noise=0.012)))
    bell, flipped = (stim.Circuit(f"H 0\nCX 0 1\nM 0 {target}") for target in ("1", "!1"))
    with pytest.raises(AssertionError):
        assert_same_certainties(measurements(bell, 66), measurements(flipped, 66))


@pytest.mark.parametrize("name", NAMES)
def test_every_instruction(name):
    for use in uses_of(name):
        assert_agrees(probe(use))


def random_circuit(seed, length):
    random = np.random.default_rng(seed)
    uses = [use for name in NAMES for use in uses_of(name)]
    circuit = stim.Circuit("H 0\nM 0")
    for use in random.choice(uses, length):
        circuit += stim.Circuit(str(use))
        circuit.append("SWAP", [int(random.integers(3)), int(random.integers(3, 6))])
    return circuit


@pytest.mark.parametrize("seed", range(10))
def test_random_circuits_of_every_instruction(seed):
    assert_agrees(random_circuit(seed, length=60))


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(s, marks=pytest.mark.slow) for s in range(1, 9))]
)
def test_hundreds_of_records_from_a_repeated_random_circuit(seed):
    body = random_circuit(seed, length=25) + stim.Circuit("M 5 5\nDETECTOR rec[-1] rec[-3]")
    assert_agrees(body * (700 // body.num_measurements), shots=5000)


@pytest.mark.parametrize(
    ("task", "distance"),
    [
        ("repetition_code:memory", 9),
        ("surface_code:rotated_memory_x", 5),
        ("surface_code:rotated_memory_z", 3),
        ("surface_code:unrotated_memory_x", 3),
        ("surface_code:unrotated_memory_z", 3),
        ("color_code:memory_xyz", 5),
    ],
)
def test_generated_circuits(task, distance):
    assert_agrees(generated(task, distance))


def test_rp2_end_to_end_proxy():
    assert_agrees(stim.Circuit.from_file(public_circuit("rp2_end_to_end_proxy")))


PAULI_OBSERVABLES = {
    "at the end": "R 0 1\nX 1\nX_ERROR(0.1) 0 1\nOBSERVABLE_INCLUDE(0) Z0 Z1",
    "with a record": """
        RX 0
        CX 0 1
        DEPOLARIZE2(0.2) 0 1
        M(0.05) 0
        OBSERVABLE_INCLUDE(0) rec[-1] Z1""",
    "uncertain": "H 0\nOBSERVABLE_INCLUDE(0) Z0\nOBSERVABLE_INCLUDE(1) Z0\nMX 0\nDETECTOR rec[-1]",
    "anticommuting flows": """
        OBSERVABLE_INCLUDE(0) X0 X1
        OBSERVABLE_INCLUDE(1) Z0
        OBSERVABLE_INCLUDE(2) Y0 X1
        MZZ 0 1
        PAULI_CHANNEL_1(0.02, 0.05, 0.1) 0 1
        MZZ 0 1
        DETECTOR rec[-1] rec[-2]
        H 0 1
        OBSERVABLE_INCLUDE(0) Z0 Z1
        OBSERVABLE_INCLUDE(1) X0
        OBSERVABLE_INCLUDE(2) Y0 Z1""",
    "teleported": """
        OBSERVABLE_INCLUDE(0) X0
        OBSERVABLE_INCLUDE(1) Z0
        MPP X1*X2 Z1*Z2
        DEPOLARIZE1(0.1) 0 1 2
        MPP(0.03) X0*X1 Z0*Z1
        CZ rec[-2] 2 rec[-4] 2
        OBSERVABLE_INCLUDE(0) X2
        OBSERVABLE_INCLUDE(1) Z2 rec[-1] rec[-3]""",
    "measured later": "OBSERVABLE_INCLUDE(0) X0\nMX 0\nOBSERVABLE_INCLUDE(0) rec[-1]",
    "cut by a reset": "OBSERVABLE_INCLUDE(0) X0\nRX 0\nZ_ERROR(0.1) 0\nOBSERVABLE_INCLUDE(0) X0",
}


def pauli_targets(paulis):
    return [stim.target_pauli(qubit, paulis[qubit]) for qubit in paulis.pauli_indices()]


@pytest.mark.parametrize("name", PAULI_OBSERVABLES)
def test_pauli_observables(name):
    assert_agrees(stim.Circuit(PAULI_OBSERVABLES[name]))


@pytest.mark.parametrize("seed", range(20))
def test_pauli_observables_on_every_flow_of_a_random_circuit(seed):
    middle = random_circuit(seed, length=8)
    flows = middle.without_noise().flow_generators()
    circuit = stim.Circuit()
    for index, flow in enumerate(flows):
        circuit.append("OBSERVABLE_INCLUDE", pauli_targets(flow.input_copy()), index)
    circuit += middle
    for index, flow in enumerate(flows):
        records = [stim.target_rec(m - middle.num_measurements) for m in flow.measurements_copy()]
        circuit.append("OBSERVABLE_INCLUDE", pauli_targets(flow.output_copy()) + records, index)
    assert_agrees(circuit)


def swept_code():
    """A noisy surface code whose data qubits are flipped by sweep bits, in each form."""
    circuit = generated("surface_code:rotated_memory_z").flattened()
    first_tick = next(i for i, line in enumerate(circuit) if line.name == "TICK")
    flips = "CX sweep[0] 1 sweep[9] 3\nCY sweep[2] 5\nXCZ 8 sweep[3]\nYCZ 10 sweep[4]"
    circuit.insert(first_tick, stim.Circuit(flips + "\nCZ sweep[5] 12 15 sweep[0]"))
    return circuit


def test_sweep_bits_are_undone_by_stims_converter():
    circuit = swept_code()
    bits = np.random.default_rng(1).integers(0, 2, (SHOTS, circuit.num_sweep_bits)).astype(bool)
    records = ms.Sampler(ms.compile(circuit)).sample(SHOTS, seed=1, sweep_bits=bits).measurements
    events = circuit.compile_m2d_converter().convert(
        measurements=records.astype(bool), sweep_bits=bits, append_observables=True
    )
    assert_same_rates(events, parities(circuit))


@pytest.mark.parametrize(
    "circuit",
    [swept_code(), *map(stim.Circuit, PAULI_OBSERVABLES.values())],
    ids=["swept code", *PAULI_OBSERVABLES],
)
def test_measurements_convert_to_the_same_events(circuit):
    random = np.random.default_rng(2)
    tables = {
        "measurements": random.random((200, circuit.num_measurements)) < 0.5,
        "sweep_bits": random.random((200, circuit.num_sweep_bits)) < 0.5,
    }
    ours, theirs = (
        c.compile_m2d_converter().convert(**tables, append_observables=True)
        for c in (ms.Circuit(circuit), circuit)
    )
    np.testing.assert_array_equal(ours, theirs)
