"""The workers of a Dask cluster.

Shared data waits on the scheduler, where no worker's death can take it. Each worker unpacks its own
copy, and tasks are pinned beside a copy, since Dask would otherwise drop and fetch copies at will.
All of it hangs on the client's futures, so the cluster frees it even if the client is killed.
"""

import asyncio
import logging
import pickle
import time
import uuid
from collections.abc import Hashable, Mapping
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import dask.config
from distributed import Client, KilledWorker, get_worker

from moltwin.errors import InputError
from moltwin.tasks.parcels import Parcels, pack
from moltwin.tasks.pools import Function, Lost, WorkerError, one_blas_thread, perform
from moltwin.version import versions

CONNECT_SECONDS = 5.0
FIRST_WORKER_SECONDS = 10.0
_NEXT_WORKER_SECONDS = 120.0  # long enough for dead workers to be restarted
_ANSWER_SECONDS = 120.0  # the scheduler may be busy taking in the data
_ROLL_CALL_SECONDS = 1.0


class Cluster:
    def __init__(self, scheduler: "str | Client") -> None:
        self._own = isinstance(scheduler, str)
        self._client: Any = _connect(scheduler) if isinstance(scheduler, str) else scheduler
        if not isinstance(self._client, Client):
            raise InputError("Give scheduler an address or a Dask client, such as Client(cluster).")
        self._name = scheduler if self._own else getattr(self._client.scheduler, "address", "")
        self._parcels, self._versions = Parcels(self._post), versions()
        self._workers: dict[Hashable, int] = {}
        self._called, self._deadline = 0.0, time.monotonic() + FIRST_WORKER_SECONDS
        try:
            while not self.slots():
                time.sleep(0.2)
        except BaseException:
            self.close()
            raise

    def slots(self) -> Mapping[Hashable, int]:
        if not self._workers or time.monotonic() > self._called + _ROLL_CALL_SECONDS:
            had_workers = bool(self._workers)
            self._roll_call()
            self._called = time.monotonic()
            if had_workers:
                self._deadline = self._called + _NEXT_WORKER_SECONDS
            if not self._workers and self._called > self._deadline:
                raise WorkerError(
                    f"The scheduler at {self._name} has no workers. "
                    f"Start some with: dask worker {self._name}"
                )
        return self._workers

    def _roll_call(self) -> None:
        try:
            if self._client.status != "running":
                raise ConnectionError
            present = self._client.nthreads(callback_timeout=_ANSWER_SECONDS)
            new = [worker for worker in present if worker not in self._workers]
            answers = self._client.run(versions, workers=new, on_error="return") if new else {}
        except (OSError, CancelledError) as error:
            raise self._gone() from error
        for worker, theirs in answers.items():
            if isinstance(theirs, OSError):
                del present[worker]  # it has just died
            elif theirs != self._versions:
                raise WorkerError(
                    f"The worker at {worker} {_difference(theirs, self._versions)}. "
                    "Start the workers from the same installation as this one."
                )
        for worker in self._workers.keys() - present.keys():
            self._parcels.forget(worker)
        self._workers = present

    def _gone(self) -> WorkerError:
        return WorkerError(
            f"The scheduler at {self._name} has stopped answering. Restart it, and run this again."
        )

    def _send(self, function: Any, *arguments: Any, **where: Any) -> Any:
        if self._client.status != "running":
            raise self._gone()
        key = f"moltwin{function.__name__}-{uuid.uuid4().hex}"
        return self._client.submit(function, *arguments, key=key, **where)

    def _post(self, packed: bytes) -> Any:
        # Dask would advise scattering, which loses the data with the worker that holds it.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            return self._send(_parcel, _Sealed(packed))

    def submit(self, worker: Any, function: Function, shared: Any, argument: Any) -> Any:
        parcel = self._parcels.of(shared)
        if worker not in parcel.delivered:
            parcel.delivered[worker] = self._send(_unpack, parcel.packed, workers=[worker])
        call = _Sealed(pack((function, argument)))
        return self._send(_task, parcel.delivered[worker], call, workers=[worker])

    def result(self, worker: Any, future: Any) -> Any:
        # Its worker may die before the result is fetched, and a pinned task would wait for ever.
        # Dask's own timeout would cancel the fetch, and can break the next one.
        fetch = asyncio.run_coroutine_threadsafe(
            self._client.gather(future, asynchronous=True), self._client.loop.asyncio_loop
        )
        while worker in self.slots():
            if not wait([fetch], _ROLL_CALL_SECONDS).done:
                continue
            try:
                return pickle.loads(fetch.result())
            except (KilledWorker, CancelledError):
                self._parcels, self._called = Parcels(self._post), 0.0
                break
        self.abandon([future])
        raise Lost

    def abandon(self, futures: list[Any]) -> None:
        if futures and self._client.status == "running":
            with suppress(OSError):
                self._client.cancel(futures)

    def close(self) -> None:
        kept, self._parcels = self._parcels.kept, Parcels(self._post)
        if self._own:
            # Dask would log a traceback if the scheduler has gone, which is reported already.
            log = logging.getLogger("distributed.client")
            was_disabled, log.disabled = log.disabled, True
            with suppress(OSError):
                self._client.close()
            log.disabled = was_disabled
        else:
            self.abandon([parcel.packed for parcel in kept])


def _connect(address: str) -> Any:
    client: Any = Client.__new__(Client)  # one that fails to start must be closed, or exit hangs
    try:
        client.__init__(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except BaseException as error:
        client.close()
        if not isinstance(error, Exception):
            raise
        raise WorkerError(
            f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` "
            "prints, such as tcp://node:8786, and for tls:// set Dask's certificates."
        ) from error
    return client


def _difference(theirs: object, ours: Mapping[str, str]) -> str:
    if not isinstance(theirs, dict):
        return f"cannot run moltwin ({theirs})"
    name = next((name for name in ours if theirs.get(name) != ours[name]), "moltwin")
    return f"has {name} {theirs.get(name)}, and this machine has {ours[name]}"


@dataclass(frozen=True, repr=False, eq=False)
class _Sealed:
    """Dask neither searches it for futures nor prints it in its logs."""

    content: Any


def _parcel(packed: _Sealed) -> Any:
    return packed.content


def _unpack(packed: bytes) -> _Sealed:
    return _Sealed(pickle.loads(packed))


def _task(shared: _Sealed, call: _Sealed) -> bytes:
    function, argument = pickle.loads(call.content)
    worker = get_worker()
    record = worker.state.tasks[worker.get_current_task()]
    one_blas_thread()
    signals = (lambda: record.state == "cancelled",)
    return pack(perform(function, shared.content, argument, signals))
