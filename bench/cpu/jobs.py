"""One measurement, run in a process of its own so that it can be timed out and its memory read."""

import json
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

Task = Literal["rows", "totals", "measurements"]


@dataclass(frozen=True)
class Job:
    tool: str
    circuit: str
    """The circuit's text."""
    task: Task
    """Packed detectors and observables, survivor totals, or packed measurements."""
    measure: Literal["rate", "compile", "one call"] = "rate"
    setting: str = "default"
    seconds: float = 1.0
    """How long a rate is measured for."""
    shots: int | None = None
    """The shots in a call. For a rate, the default is to try several sizes and take the best."""
    threads: int | None = None
    """Without this, the process is held to one core and its CPU time is taken."""
    start_at: float = 0.0
    """The time of day at which jobs that run side by side start to be measured."""


@dataclass(frozen=True)
class Result:
    value: float | None = None
    """Shots a second for a rate, and otherwise seconds."""
    failure: str = ""
    setting: str = ""
    version: str = ""
    peak_bytes: int = 0


@dataclass(frozen=True)
class Runner:
    time_limit: float
    interpreters: dict[str, str] = field(default_factory=dict)
    """For tools that are installed in another environment."""

    def run(self, job: Job) -> Result:
        worker = Path(__file__).with_name("worker.py")
        try:
            done = subprocess.run(
                [self.interpreters.get(job.tool, sys.executable), worker],
                input=json.dumps(asdict(job)),
                capture_output=True,
                text=True,
                timeout=self.time_limit,
            )
        except subprocess.TimeoutExpired:
            return Result(failure=f"over {self.time_limit:g} s")
        if done.returncode != 0:
            last_line = done.stderr.strip().rpartition("\n")[2]
            return Result(failure=last_line[:120] or f"exit code {done.returncode}")
        return Result(**json.loads(done.stdout.splitlines()[-1]))
