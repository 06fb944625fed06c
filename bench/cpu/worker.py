"""Reads a Job from standard input, measures it, and prints its Result."""

import importlib
import importlib.metadata
import json
import os
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import asdict

from jobs import Job, Result
from samplers import TOOLS, Sample

TRIAL_SECONDS = 0.05
LONG_CALLS = (1 << 22, 1 << 24, 1 << 26)
"""Also tried for totals, where a sampler counts without holding rows."""


def rate(sample: Sample, shots: int, seconds: float, clock: Callable[[], float]) -> float:
    start, done = clock(), 0
    while done == 0 or clock() - start < seconds:
        sample(shots)
        done += shots
    return done / (clock() - start)


def best_call_size(job: Job, sample: Sample, clock: Callable[[], float]) -> int:
    """Grows the call until it lasts a good part of the measurement, and picks the fastest size."""
    counts = job.task == "totals" and job.tool in ("magicshot", "clifft", "symft")
    rates: dict[int, float] = {}
    for shots in TOOLS[job.tool].call_sizes + (LONG_CALLS if counts else ()):
        sample(shots)  # Some samplers compile or allocate anew for each size.
        rates[shots] = rate(sample, shots, TRIAL_SECONDS, clock)
        if shots / rates[shots] > job.seconds / 4:
            break
    return max(rates, key=rates.__getitem__)


def duration(call: Callable[[], object], clock: Callable[[], float]) -> float:
    start = clock()
    call()
    return clock() - start


def measure(job: Job) -> float:
    clock = time.process_time if job.threads is None else time.perf_counter
    tool = TOOLS[job.tool]
    if job.measure == "compile":
        times: list[float] = []
        while not times or sum(times) < job.seconds:
            times.append(duration(lambda: tool.compile(job), clock))
        return min(times)
    sample = tool.compile(job)
    if job.measure == "one call":
        return duration(lambda: sample(job.shots or 1), clock)
    shots = job.shots or best_call_size(job, sample, clock)
    sample(shots)
    if job.start_at:
        if time.time() > job.start_at:
            raise TimeoutError("not ready when the other processes started; raise --warm-up")
        time.sleep(job.start_at - time.time())
    return rate(sample, shots, job.seconds, clock)


def main() -> None:
    job = Job(**json.load(sys.stdin))
    if job.threads is None:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    module = importlib.import_module(TOOLS[job.tool].module)
    result = Result(
        value=measure(job),
        setting=job.setting,
        version=getattr(module, "__version__", "") or importlib.metadata.version(job.tool),
        peak_bytes=resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024,
    )
    print("\n" + json.dumps(asdict(result)))


if __name__ == "__main__":
    main()
