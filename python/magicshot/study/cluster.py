"""Workers that belong to a Dask cluster."""

from __future__ import annotations

import math
import queue
import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from magicshot._extras import require
from magicshot.study.parts import Part, run_on_one_core
from magicshot.study.runner import MAX_ATTEMPTS, WorkerError
from magicshot.study.stats import Counts

if TYPE_CHECKING:
    from distributed import Client, Future

_GPU_RESOURCE = "GPU"
_CENSUS_SECONDS = 2.0
_CONNECT_SECONDS = 15
# A second part waits at each worker, which then never idles while the first is reported.
_PARTS_PER_WORKER = 2


class ClusterRunner:
    """Each thread of a Dask worker runs a part; a part on a GPU also holds the resource "GPU"."""

    def __init__(self, scheduler: str | Client, devices: Sequence[str]) -> None:
        self._distributed = require("distributed", extra="dask", purpose="a scheduler")
        self._owns_client = isinstance(scheduler, str)
        if self._owns_client:
            scheduler = self._distributed.Client(
                scheduler, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        self._client: Client = scheduler
        self._devices = devices
        self._running: dict[Future, tuple[Part, int]] = {}
        self._finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        self._slots: Counter[str] = Counter()
        self._counted_at = -math.inf

    @property
    def workers(self) -> int:
        return self._slots.total()

    def idle_devices(self) -> Sequence[str]:
        if time.monotonic() - self._counted_at > _CENSUS_SECONDS:
            self._count_slots()
        room = Counter({device: _PARTS_PER_WORKER * n for device, n in self._slots.items()})
        room.subtract(part.device for part, _ in self._running.values())
        return list(room.elements())

    def submit(self, part: Part, attempt: int = 1) -> None:
        future = self._client.submit(
            run_on_one_core,
            part,
            pure=False,
            resources=None if part.device == "cpu" else {_GPU_RESOURCE: 1},
            priority=attempt,  # later results wait for a part that is being tried again
        )
        self._running[future] = part, attempt
        future.add_done_callback(self._finished.put)

    def results(self, timeout: float) -> list[tuple[Part, Counts]]:
        try:
            futures = [self._finished.get(timeout=timeout)]
        except queue.Empty:
            return []
        futures += [self._finished.get() for _ in range(self._finished.qsize())]
        return [result for future in futures if (result := self._result(future)) is not None]

    def close(self) -> None:
        if self._owns_client:
            self._client.close()
        elif self._client.status == "running":
            self._client.cancel(list(self._running))

    def _result(self, future: Future) -> tuple[Part, Counts] | None:
        part, attempt = self._running.pop(future)
        try:
            # The wait is for a result that died with its worker, which Dask works out again.
            return part, future.result(timeout=_CENSUS_SECONDS)
        except self._distributed.TimeoutError:
            if future.status == "error":
                raise
            self._running[future] = part, attempt
            future.add_done_callback(self._finished.put)
        except (self._distributed.KilledWorker, self._distributed.CancelledError):
            self._check_connection()
            if attempt == MAX_ATTEMPTS:
                raise WorkerError.kept_dying(part) from None
            self.submit(part, attempt + 1)
        return None

    def _count_slots(self) -> None:
        """Workers come and go. Until there is one that suits, the study waits."""
        self._check_connection()
        gpu = next((device for device in self._devices if device != "cpu"), None)
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        self._slots = Counter()
        for worker in workers:
            threads = worker["nthreads"]
            if gpu is not None:
                gpus = min(int(worker["resources"].get(_GPU_RESOURCE, 0)), threads)
                self._slots[gpu] += gpus
                threads -= gpus
            if "cpu" in self._devices:
                self._slots["cpu"] += threads
        self._counted_at = time.monotonic()

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise WorkerError(
                "the connection to the Dask scheduler is lost; once it is back, the same command "
                "goes on from the resume file"
            )
