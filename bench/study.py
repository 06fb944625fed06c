"""Times whole studies through the command line, and checks what they find.

    python bench/study.py [sweep] [scaling]

sweep    soft_d5_p0.001 at three noise strengths, to 300 errors each, against the published rates
scaling  the same per-shot work on one worker and on two; it needs two idle cores

The public circuits are read from $MAGICSHOT_CIRCUITS or ../shared/circuits. The exit code is 1 if
a rate or the speed-up misses its target.
"""

import argparse
import json
import math
import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import magicshot as ms

ROOT = Path(__file__).resolve().parents[1]
STRENGTHS = ("0.0005", "0.001", "0.002")
MOST_STANDARD_ERRORS = 4
LEAST_SPEED_UP = 1.7


class Run(NamedTuple):
    stats: list[ms.TaskStats]
    seconds: float
    cpu_seconds: float


def collect(*options: object) -> Run:
    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.csv")
        command = [sys.executable, "-m", "magicshot", "collect", "--quiet", "--seed", 1, *options]
        began, cpu_before = time.perf_counter(), cpu_seconds()
        subprocess.run([*map(str, command), "--save_resume_filepath", results], check=True)
        return Run(ms.read_stats(results), time.perf_counter() - began, cpu_seconds() - cpu_before)


def sweep(arguments: argparse.Namespace) -> bool:
    folder = Path(os.environ.get("MAGICSHOT_CIRCUITS", ROOT.parent / "shared" / "circuits"))
    if not folder.is_dir():
        sys.exit(f"sweep: there is no folder {folder}; set MAGICSHOT_CIRCUITS")
    published = json.loads((folder / "reference.json").read_text())["circuits"]
    run = collect(
        *("--circuits", folder / "soft_d5_p0.001.stim", "--p", *STRENGTHS),
        *("--postselect", "all", "--max_errors", 300),
    )
    print("p        shots     errors  error rate  published   off by  kept         published")
    worst = 0.0
    for stats in sorted(run.stats, key=lambda stats: stats.json_metadata["p"]):
        p = stats.json_metadata["p"]
        rate, share = (published[f"soft_d5_p{p}"][key][0] for key in ("error_rate", "kept"))
        kept = stats.shots - stats.discards
        off = (stats.errors - rate * kept) / math.sqrt(rate * kept)
        # The published share has nine digits.
        kept_off = (kept / stats.shots - share) / math.sqrt(share / stats.shots + 1e-18)
        worst = max(worst, abs(off), abs(kept_off))
        print(
            f"{p:<8} {stats.shots:<9.1e} {stats.errors:<7} {stats.errors / kept:<11.3e} "
            f"{rate:<11.3e} {off:+.1f} sd {kept / stats.shots:<12.9f} {share}"
        )
    print(f"sweep: {run.seconds:.1f} s on the clock, {run.cpu_seconds:.1f} s of CPU time")
    return worst <= MOST_STANDARD_ERRORS


def scaling(arguments: argparse.Namespace) -> bool:
    work = ("--circuits", ROOT / "examples" / "coherent_memory.stim", "--decoders", "pymatching")
    [trial] = collect(*work, "--workers", 1, "--max_seconds", arguments.seconds / 10).stats
    shots = round(trial.shots / trial.seconds * arguments.seconds)
    one, two = (collect(*work, "--workers", workers, "--max_shots", shots) for workers in (1, 2))
    for name, run in (("one worker", one), ("two workers", two)):
        print(
            f"{name:12} {shots:.2e} shots, {run.stats[0].errors} errors, {run.seconds:.1f} s on "
            f"the clock, {run.cpu_seconds:.1f} s of CPU time"
        )
    print(f"scaling: two workers are {one.seconds / two.seconds:.2f} times as fast as one")
    same_totals = one.stats[0].errors == two.stats[0].errors
    return same_totals and one.seconds / two.seconds >= LEAST_SPEED_UP


def main() -> int:
    benchmarks = {"sweep": sweep, "scaling": scaling}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="sweep|scaling", help="default: both")
    parser.add_argument(
        "--seconds", type=float, default=60, help="of work for scaling (default: %(default)s)"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(benchmarks):
        parser.error(f"there is no benchmark {unknown.pop()!r}")
    print(
        f"magicshot {ms.__version__}, {platform.machine()}, {os.cpu_count()} cores, "
        f"load {os.getloadavg()[0]:.1f} before the run"
    )
    missed = [name for name in arguments.names or benchmarks if not benchmarks[name](arguments)]
    if missed:
        print("missed:", *missed)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
