"""Scripts that are run twice, with Stim and with magicshot, on circuits whose rows are certain."""

import pickle

import numpy as np
import pytest
import stim
from helpers import EVERY_OUTPUT, FORMATS, T_STATE_FLIP, assert_rate, packed

import magicshot as ms

CERTAIN = """
    X 0 9
    X_ERROR(1) 1 4 9 10
    CX sweep[0] 2 sweep[2] 3
    M 0 1 2 3 4 5 6 7 8 9 10
    REPEAT 3 {
        DETECTOR rec[-11]
        DETECTOR rec[-10] rec[-9]
        DETECTOR rec[-2]
    }
    OBSERVABLE_INCLUDE(0) rec[-1]
    OBSERVABLE_INCLUDE(2) rec[-7] rec[-8] rec[-11]
"""
RECORDS = np.random.default_rng(1).integers(2, size=(64, 11)).astype(bool)
SWEEPS = np.random.default_rng(2).integers(2, size=(64, 3)).astype(bool)


def assert_same_as_stim(script):
    def described(value):
        if isinstance(value, tuple | list):
            return type(value), [described(item) for item in value]
        if isinstance(value, np.ndarray):
            return value.dtype, value.shape, value.tolist(), value.flags.writeable
        return value

    assert described(script(ms)) == described(script(stim))


@pytest.mark.parametrize("text", [CERTAIN, ""])
@pytest.mark.parametrize("bit_packed", [False, True])
@pytest.mark.parametrize("shots", [0, 3])
def test_arrays(text, bit_packed, shots):
    def script(package):
        circuit = package.Circuit(text)
        reference = RECORDS[0, : circuit.num_measurements]
        detectors = circuit.compile_detector_sampler(seed=1)
        return [
            circuit.reference_sample(bit_packed=bit_packed),
            circuit.reference_detector_and_observable_signs(bit_packed=bit_packed),
            *(
                circuit.compile_sampler(**options).sample(shots, bit_packed=bit_packed)
                for options in (
                    {},
                    {"skip_reference_sample": True},
                    {"reference_sample": reference},
                )
            ),
            *(
                detectors.sample(shots, bit_packed=bit_packed, **dict.fromkeys(flags, True))
                for flags in (
                    [],
                    ["separate_observables"],
                    ["append_observables"],
                    ["prepend_observables", "append_observables"],
                )
            ),
        ]

    assert_same_as_stim(script)


def test_arrays_that_the_caller_gives():
    def script(package):
        sampler = package.Circuit(CERTAIN).compile_detector_sampler()
        wide, observables = np.zeros((2, 18), bool), np.zeros((2, 3), bool)
        detectors = wide[:, ::2]
        assert sampler.sample(2, dets_out=detectors, obs_out=observables) is detectors
        with pytest.raises(ValueError):
            sampler.sample(3, dets_out=detectors)
        with pytest.raises(ValueError):
            sampler.sample(1, separate_observables=True, append_observables=True)
        return wide, observables

    assert_same_as_stim(script)


@pytest.mark.parametrize("format", FORMATS)
def test_files(tmp_path, format):
    def script(package):
        circuit = package.Circuit(CERTAIN)
        paths = [str(tmp_path / f"{package.__name__}{i}") for i in range(9)]
        circuit.compile_sampler().sample_write(64, filepath=paths[0], format=format)
        write = circuit.compile_detector_sampler().sample_write
        write(64, filepath=paths[1], format=format, append_observables=True)
        write(64, filepath=paths[2], format=format, prepend_observables=True)
        write(64, filepath=paths[3], obs_out_filepath=paths[4], obs_out_format=format)
        for data, path in ((RECORDS, paths[5]), (SWEEPS, paths[6])):
            package.write_shot_data_file(
                data=data, path=path, format=format, num_measurements=data.shape[1]
            )
        circuit.compile_m2d_converter().convert_file(
            measurements_filepath=paths[5],
            measurements_format=format,
            sweep_bits_filepath=paths[6],
            sweep_bits_format=format,
            detection_events_filepath=paths[7],
            append_observables=True,
            obs_out_filepath=paths[8],
        )
        counts = {"num_detectors": 9, "num_observables": 3}
        return [(tmp_path / path).read_bytes() for path in paths] + [
            package.read_shot_data_file(
                path=paths[1], format=format, bit_packed=pack, separate_observables=split, **counts
            )
            for pack in (False, True)
            for split in (False, True)
        ]

    assert_same_as_stim(script)


@pytest.mark.parametrize("skip", [False, True])
def test_conversion(skip):
    def script(package):
        converter = package.Circuit(CERTAIN).compile_m2d_converter(skip_reference_sample=skip)
        convert = pickle.loads(pickle.dumps(converter)).convert
        with pytest.raises(ValueError, match="separate_observables"):
            convert(measurements=RECORDS)
        with pytest.raises(ValueError):
            convert(measurements=RECORDS[:, 1:], append_observables=False)
        return [
            convert(measurements=RECORDS, append_observables=False),
            convert(measurements=RECORDS[::2], sweep_bits=SWEEPS[::2], separate_observables=True),
            convert(measurements=packed(RECORDS), append_observables=True, bit_packed=True),
        ]

    assert_same_as_stim(script)


def test_detection_events_leave_out_the_flips_of_sweep_bits():
    sampler = ms.Circuit(CERTAIN).compile_detector_sampler()
    swept = sampler.sample(64, sweep_bits=SWEEPS, append_observables=True)
    assert np.array_equal(swept, sampler.sample(64, append_observables=True))


def test_t_gates_in_a_stim_circuit_are_sampled_as_t():
    rows = ms.Circuit(stim.Circuit("H 0\nS[T] 0\nMX 0")).compile_sampler(seed=1).sample(10_000)
    assert_rate(rows.sum(), 10_000, T_STATE_FLIP)


def test_calls_continue_one_stream_whatever_their_sizes(tmp_path):
    circuit = ms.Circuit(EVERY_OUTPUT)
    whole = circuit.compile_sampler(seed=5).sample(40_000)
    sampler = circuit.compile_sampler(seed=5)
    first = sampler.sample(10)
    sampler.sample_write(39_900, filepath=tmp_path / "rows", format="r8")
    middle = stim.read_shot_data_file(path=tmp_path / "rows", format="r8", num_measurements=10)
    assert np.array_equal(np.vstack([first, middle, sampler.sample(90)]), whole)


def test_generated_circuits_are_stims():
    options = {"distance": 3, "rounds": 4, "after_clifford_depolarization": 1 / 3000}
    ours = ms.Circuit.generated("surface_code:rotated_memory_x", **options)
    assert ours.to_stim() == stim.Circuit.generated("surface_code:rotated_memory_x", **options)


def test_a_script_can_run_a_command_and_read_its_file(tmp_path):
    circuit, out = tmp_path / "c.stim", tmp_path / "out.01"
    circuit.write_text("X 0 2\nM 0 1 2")
    assert ms.main(command_line_args=["sample", "--in", str(circuit), "--out", str(out)]) == 0
    rows = ms.read_shot_data_file(path=out, format="01", num_measurements=3, bit_pack=True)
    assert rows.tolist() == [[0b101]]
