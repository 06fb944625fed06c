"""The extension module. It is private: its names and arguments may change in any release."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

_Bytes: TypeAlias = npt.NDArray[np.uint8]
_Counts: TypeAlias = npt.NDArray[np.uint64]
_Values: TypeAlias = npt.NDArray[np.float64]
_Progress: TypeAlias = Callable[[float], object] | None
_Rows: TypeAlias = tuple[_Bytes, _Bytes, _Bytes, npt.NDArray[np.float64]]
_Totals: TypeAlias = tuple[int, int, int, _Counts]
_Sections: TypeAlias = Sequence[tuple[str, int]]

# These aliases exist only for the type checker.
TargetTuple: TypeAlias = tuple[TargetKind, bool, int]
SamplingSettings: TypeAlias = tuple[str, Precision, Tier, int | None, int | None, Kernels]
CallSettings: TypeAlias = tuple[int, int, Outputs | None, bool, int, _Bytes | None, _Progress]
SampleTuple: TypeAlias = tuple[_Rows, int]
SurvivorTuple: TypeAlias = tuple[_Rows, int, _Totals, _Counts, _Counts]

__version__: str
MAX_INDEX: int

class TargetKind(Enum):
    qubit = 0
    x = 1
    y = 2
    z = 3
    record = 4
    sweep = 5
    combiner = 6

class Precision(Enum):
    fp64 = 0
    fp32 = 1

class Tier(Enum):
    auto = 0
    thread_per_shot = 1
    block_shared = 2
    block_global = 3

class Kernels(Enum):
    auto = 0
    general = 1
    generated = 2

class CountMethod(Enum):
    auto = 0
    grouped = 1
    per_shot = 2

class Vendor(Enum):
    cuda = 0
    hip = 1

def gate_names() -> list[str]: ...
def gate(name: str, /) -> dict[str, Any]: ...

class Circuit:
    has_noise: bool
    num_qubits: int
    num_measurements: int
    num_detectors: int
    num_observables: int
    num_exp_vals: int
    num_sweep_bits: int
    num_ticks: int
    @staticmethod
    def from_text(text: bytes, /) -> Circuit: ...
    @staticmethod
    def from_qasm(text: bytes, /) -> Circuit: ...
    @staticmethod
    def from_file(path: str, /) -> Circuit: ...
    def copy(self) -> Circuit: ...
    def append(
        self,
        gate: str,
        targets: Sequence[TargetTuple],
        arguments: Sequence[float],
        tag: str,
        body: Circuit | None,
        repetitions: int,
        /,
    ) -> None: ...
    def extend(self, other: Circuit, /) -> None: ...
    def repeated(self, repetitions: int, /) -> Circuit: ...
    def equals(self, other: Circuit, /) -> bool: ...
    def __len__(self) -> int: ...
    def slice(self, start: int, stop: int, /) -> Circuit: ...
    def joins_previous(self, line: int, /) -> bool: ...
    def first_instruction(
        self,
    ) -> tuple[str, list[TargetTuple], list[float], str, Circuit | None, int, int]: ...
    def line_numbers(self) -> list[int]: ...
    def with_line_numbers(self, lines: list[int], /) -> Circuit: ...
    def text(self) -> str: ...
    def stim_text(self) -> str: ...
    def fused(self) -> Circuit: ...
    def flattened(self) -> Circuit: ...
    def without_noise(self) -> Circuit: ...
    def with_scaled_noise(self, factor: float, /) -> Circuit: ...
    def check_records(self) -> None: ...
    def check_size(self) -> None: ...
    def detectors(self) -> list[tuple[list[float], str, int]]: ...
    def final_qubit_coordinates(self) -> dict[int, list[float]]: ...

class Outputs:
    def __init__(
        self, measurements: bool, detectors: bool, observables: bool, exp_vals: bool, /
    ) -> None: ...

class Program:
    circuit: Circuit
    num_qubits: int
    num_measurements: int
    num_records: int
    num_detectors: int
    num_observables: int
    num_exp_vals: int
    has_postselection: bool
    peak_active_width: int
    def summary(self) -> dict[str, Any]: ...
    def estimated_seconds(self, shots: int, /) -> float: ...
    def inspect(self) -> str: ...

def compile(
    circuit: Circuit,
    postselection_mask: bytes,
    normalize_syndromes: bool,
    expected_detectors: bytes,
    expected_observables: bytes,
    outputs: Outputs,
    optimize: bool,
    progress: _Progress,
    /,
) -> Program: ...
def reference_sample(circuit: Circuit, /) -> tuple[_Bytes, _Bytes, _Bytes]: ...
def uncertain_parities(circuit: Circuit, /) -> tuple[list[int], list[int]]: ...

class Sampler:
    device: str
    precision: Precision
    tier: Tier
    max_batch_shots: int
    allocated_device_bytes: int
    def __init__(self, program: Program, settings: SamplingSettings, /) -> None: ...
    def sample(self, shots: int, settings: CallSettings, /) -> SampleTuple: ...
    def sample_survivors(
        self, shots: int, settings: CallSettings, keep_records: bool, keep_failures: bool, /
    ) -> SurvivorTuple: ...
    def sample_into(
        self, shots: int, settings: CallSettings, arrays: dict[str, Any], on_device: bool, /
    ) -> _Totals: ...
    def replay_shot(self, records: _Bytes, /) -> tuple[bool, bool, float, _Rows]: ...

def selected_tier(program: Program, precision: Precision, device: str, /) -> Tier: ...

class CountOptions:
    seed: int | None
    threads: int | None
    memory_budget: int
    device: str
    method: CountMethod
    confidence: float

def count(
    program: Program, shots: int, options: CountOptions, progress: _Progress, /
) -> tuple[_Totals, int, CountMethod]: ...
def forecast_count(
    program: Program, shots: int, options: CountOptions, /
) -> tuple[CountMethod, float]: ...
def estimate_rate(
    hits: int, trials: int, confidence: float, /
) -> tuple[float, float, float, float] | None: ...
def check_row_count(format: str, rows: int, /) -> None: ...

class RowEncoder:
    def __init__(self, format: str, sections: _Sections, /) -> None: ...
    def encode(self, rows: int, tables: Sequence[_Bytes], /) -> memoryview: ...
    def finish(self) -> None: ...

class RowDecoder:
    def __init__(self, format: str, sections: _Sections, /) -> None: ...
    def decode(self, piece: bytes, /) -> tuple[int, _Bytes]: ...
    def finish(self) -> tuple[int, _Bytes]: ...

class MeasurementConverter:
    def __init__(self, circuit: Circuit, detectors: _Bytes, observables: _Bytes, /) -> None: ...
    def convert(
        self,
        rows: int,
        measurements: _Bytes,
        sweep_bits: _Bytes,
        detectors: _Bytes,
        observables: _Bytes,
        /,
    ) -> None: ...

def is_built(vendor: Vendor, /) -> bool: ...
def is_available(vendor: Vendor, /) -> bool: ...
def backend_info(vendor: Vendor, /) -> dict[str, Any]: ...
def check_device(device: str, /) -> None: ...
def add_gpu_library_folder(folder: str, /) -> None: ...
def kernel_cache_folder() -> str: ...
def audit_parity(
    device: str, kernels: Kernels, require_device: bool, seed: int, progress: _Progress, /
) -> dict[str, Any]: ...

class DeviceBuffer:
    address: int
    device: str
    dlpack_device: tuple[int, int]
    def __init__(self, device: str, size: int, /) -> None: ...
    def dlpack_view(self, rows: int, columns: int, floats: bool, /) -> Any: ...
    def copy_to_host(self, host: _Bytes) -> None: ...

def page_locked_bytes(device: str, size: int, /) -> _Bytes: ...
def record_probabilities(program: Program, rows: _Bytes, return_log: bool, /) -> _Values: ...
def basis_probabilities(program: Program, rows: _Bytes, return_log: bool, /) -> _Values: ...
def get_statevector(program: Program, /) -> npt.NDArray[np.complex128]: ...
def noise_site_probabilities(program: Program, /) -> _Values: ...
def fault_count_probabilities(program: Program, /) -> _Values: ...
def estimate_error_rate(
    program: Program,
    shots: int,
    seed: int,
    settings: SamplingSettings,
    confidence: float,
    exact_strata: int | None,
    progress: _Progress,
    /,
) -> tuple[
    tuple[float, float, float] | None, float, list[tuple[int, float, int, float, float]], float
]: ...

class FixedFaultSampler:
    device: str
    def __init__(self, program: Program, settings: SamplingSettings, /) -> None: ...
    def sample_k(self, shots: int, k: int, settings: CallSettings, /) -> SampleTuple: ...
    def sample_k_survivors(
        self, shots: int, k: int, settings: CallSettings, keep_records: bool, keep_failures: bool, /
    ) -> SurvivorTuple: ...

_Indices: TypeAlias = tuple[int, ...]
_Fault: TypeAlias = tuple[int, _Indices, str, str, int | None, float]
_FiredFault: TypeAlias = tuple[_Fault, tuple[_Indices, _Indices, _Indices, bool, int], list[_Fault]]

class Explainer:
    def __init__(self, program: Program, /) -> None: ...
    def explain(
        self,
        seed: int,
        shot: int,
        k: int | None,
        sweep_bits: _Bytes,
        max_same_effect: int,
        progress: _Progress,
        /,
    ) -> tuple[list[_FiredFault], tuple[_Indices, _Indices, _Indices, _Indices, _Indices]]: ...
