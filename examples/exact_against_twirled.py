"""Decodes a surface code under coherent noise, and plots exact against twirled results.

    python examples/exact_against_twirled.py --out exact_against_twirled.png

Needs `pip install "magicshot[sinter,plot]"`.
"""

import argparse
import dataclasses

import sinter
import stim

import magicshot as ms
import magicshot.sinter

ANGLES = (0.01, 0.014, 0.02, 0.028, 0.04)
NAMES = {"magicshot-pymatching": "exact", "stand_in-pymatching": "twirled"}


def coherent_memory(angle: float) -> ms.Circuit:
    """Three rounds at distance 3, in which every gate and wait ends with a rotation about Z."""
    template = stim.Circuit.generated(
        "surface_code:rotated_memory_x",
        distance=3,
        rounds=3,
        after_clifford_depolarization=0.001,
        before_round_data_depolarization=0.001,
        before_measure_flip_probability=0.001,
        after_reset_flip_probability=0.001,
    )
    circuit = ms.Circuit()
    for instruction in ms.Circuit(template.flattened()):
        if instruction.name.startswith("DEPOLARIZE"):
            circuit.append("R_Z", instruction.targets_copy(), angle)
        else:
            circuit.append(instruction)
    return circuit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", default="exact_against_twirled.png")
    parser.add_argument("--max_errors", type=int, default=2000)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()

    stats = sinter.collect(
        tasks=[
            magicshot.sinter.task(coherent_memory(angle), json_metadata={"angle": angle})
            for angle in ANGLES
        ],
        # The decoder is the same in both; one switch decides which circuit is sampled.
        custom_decoders=magicshot.sinter.samplers() | magicshot.sinter.samplers(stand_in=True),
        decoders=list(NAMES),
        max_shots=100_000_000,
        max_errors=arguments.max_errors,
        num_workers=arguments.workers,
    )

    stats = [dataclasses.replace(one, decoder=NAMES[one.decoder]) for one in stats]
    for one in sorted(stats, key=lambda one: (one.json_metadata["angle"], one.decoder)):
        print(f"{one.json_metadata['angle']:<6} {one.decoder:8} {one.errors / one.shots:.2e}")
    ms.plot(
        stats,
        arguments.out,
        x="angle",
        x_label="Rotation after each gate, in half-turns",
        title="Distance-3 surface code, decoded by PyMatching",
    )


if __name__ == "__main__":
    main()
