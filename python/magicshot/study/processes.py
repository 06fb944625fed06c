"""Workers that are processes of this machine, one for each core or GPU."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import pickle
import signal
import threading
from collections.abc import Sequence
from multiprocessing.connection import Connection, wait

from magicshot.study.parts import Part, run_on_one_core
from magicshot.study.runner import MAX_ATTEMPTS, WorkerError
from magicshot.study.stats import Counts


class ProcessRunner:
    def __init__(self, devices: Sequence[str]) -> None:
        self._workers = [_Worker(device) for device in devices]

    @property
    def workers(self) -> int:
        return len(self._workers)

    def idle_devices(self) -> Sequence[str]:
        return [worker.device for worker in self._workers if worker.part is None]

    def submit(self, part: Part) -> None:
        idle = (worker for worker in self._workers if worker.part is None)
        next(worker for worker in idle if worker.device == part.device).begin(part)

    def results(self, timeout: float) -> list[tuple[Part, Counts]]:
        busy = [worker for worker in self._workers if worker.part is not None]
        ready = wait([worker.pipe for worker in busy], timeout)
        finished = (worker.finish() for worker in busy if worker.pipe in ready)
        return [result for result in finished if result is not None]

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()


class _Worker:
    """A process that starts with its first part, and again whenever it dies."""

    pipe: Connection

    def __init__(self, device: str) -> None:
        self.device = device
        self.part: Part | None = None
        self._attempts = 0
        self._process: multiprocessing.process.BaseProcess | None = None

    def begin(self, part: Part) -> None:
        if self._process is None:
            # A forked child could not use a GPU, and would share the resume file's lock.
            context = multiprocessing.get_context("spawn")
            self.pipe, their_end = context.Pipe()
            process = context.Process(target=_serve, args=(their_end,), daemon=True)
            with their_end:
                process.start()
            self._process = process
        self.part = part
        self._attempts += 1
        with contextlib.suppress(ConnectionError):  # it has died, which finish() will find
            self.pipe.send(part)

    def finish(self) -> tuple[Part, Counts] | None:
        """Reads the answer; None if the process died, and another has taken the part."""
        part = self.part
        assert part is not None
        try:
            answer = self.pipe.recv()
        except (EOFError, OSError):
            self.stop()
            if self._attempts == MAX_ATTEMPTS:
                raise WorkerError.kept_dying(part) from None
            self.begin(part)
            return None
        self.part, self._attempts = None, 0
        if isinstance(answer, Exception):
            raise answer
        return part, answer

    def stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._process = None
            self.pipe.close()


def _serve(pipe: Connection) -> None:
    # Ctrl-C reaches every process of the terminal; the coordinator alone decides what follows.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            pipe.send(_answer(pipe.recv_bytes()))


def _answer(pickled_part: bytes) -> Counts | Exception:
    try:
        return run_on_one_core(pickle.loads(pickled_part))
    except Exception as error:
        try:
            pickle.loads(pickle.dumps(error))
        except Exception:
            return WorkerError(f"a worker failed with {error!r}")
        return error


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
