"""Operations under way: waiting for them, and their futures.

The library's helper thread moves the data. The threads here only notice that it has arrived.
"""

from __future__ import annotations

import queue
import threading
import time
from collections import deque
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from mpi4py import MPI

from ._buffers import Buffers, bounds_of

POLL_SECONDS = 0.0002  # In a wait with a time-out of its own, which MPI's waits do not take.
FULFILLER = "ructmpi futures"


def _in_fulfiller() -> bool:
    return threading.current_thread().name == FULFILLER


class Backlog:
    """A group's unfinished operations of one kind, oldest first. It keeps their tensors alive,
    since a program may drop an operation's handle."""

    def __init__(self, timeout: timedelta, *, in_order: bool, may_cancel: bool = False) -> None:
        self.works: deque[Work] = deque()
        self.seconds = timeout.total_seconds()
        self.in_order = in_order  # To wait for one is to wait for those before it.
        self.may_cancel = may_cancel
        self._promised: queue.SimpleQueue[Work | None] = queue.SimpleQueue()
        self._fulfiller: threading.Thread | None = None
        _backlogs.add(self)

    def finish_users_of(self, spans: list[range], *, writes: bool) -> None:
        """Waits for those that write this memory, or with `writes`, use it at all."""
        low, high = bounds_of(spans)
        for work in reversed(self.works.copy()):
            theirs = work._buffers
            if theirs.low < high and low < theirs.high and theirs.clash_with(spans, writes):
                work.wait()  # And so for those before it.
                return

    def promise(self, work: Work) -> None:
        """Has its future fulfilled. Each group has a thread, so that none holds another's up."""
        with _starting_a_fulfiller:
            if self._fulfiller is None:
                self._fulfiller = threading.Thread(
                    target=self._fulfil_futures, name=FULFILLER, daemon=True
                )
                self._fulfiller.start()
        self._promised.put(work)

    def _fulfil_futures(self) -> None:
        while (work := self._promised.get()) is not None:
            work._fulfil()
            del work  # Or its tensors would live until the next one came.

    def end_fulfiller(self) -> None:
        if self._fulfiller is not None and not _in_fulfiller():
            self._promised.put(None)
            self._fulfiller.join()
            self._fulfiller = None

    def reap(self) -> None:
        while (oldest := self.oldest()) is not None and oldest.is_completed():
            pass

    def oldest(self) -> Work | None:
        try:
            return self.works[0]
        except IndexError:
            return None

    def close(self) -> None:
        self.reap()
        if not self.works:
            self.end_fulfiller()
            _backlogs.discard(self)


class Work(dist.Work):
    """One MPI request. Any thread may wait for it; the first to see it end finishes its tensors."""

    def __init__(
        self, name: str, backlog: Backlog, request: MPI.Request, buffers: Buffers, result: Any
    ) -> None:
        dist.Work.__init__(self)
        self.name = name
        self._backlog = backlog
        self._request = request
        self._buffers = buffers
        self._result = result
        self._status = MPI.Status() if backlog.may_cancel else None
        self._lock = threading.Lock()
        self._earlier: list[Work] = []
        self._done = False
        self._error: Exception | None = None
        self._future: torch.futures.Future[Any] | None = None
        if backlog.works:
            backlog.reap()
        backlog.works.append(self)

    def _advance(self, block: bool) -> None:
        if not self._lock.acquire(block):
            return
        try:
            if self._done:
                return
            try:
                if block:
                    _deadlines[self] = time.monotonic() + self._backlog.seconds
                    self._request.Wait(self._status)
                elif not self._request.Test(self._status):
                    return
                self._buffers.finish()
            except Exception as error:
                self._error = error
            self._done = True
            self._backlog.works.remove(self)
        finally:
            _deadlines.pop(self, None)
            self._lock.release()

    def _complete(self, block: bool) -> bool:
        """Whether it is done. In an in-order backlog, it never is before an earlier one."""
        while not self._done:
            first = (self._backlog.in_order and self._backlog.oldest()) or self
            if self._done:  # By another thread, so `first` may be a later one.
                break
            first._advance(block)
            if not first._done:
                return False
        return True

    def _poll(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.is_completed():
            if time.monotonic() > deadline:
                raise dist.DistBackendError(f"ructmpi: {self.name} timed out after {seconds:g} s")
            time.sleep(POLL_SECONDS)

    def wait(self, timeout: timedelta | None = None) -> bool:
        if timeout:
            self._poll(timeout.total_seconds())
        self._complete(True)
        if (error := self.exception()) is not None:
            raise dist.DistBackendError(f"ructmpi: {self.name}: {error}") from error
        return True

    def is_completed(self) -> bool:
        return self._complete(False)

    def is_success(self) -> bool:
        return self.exception() is None

    def exception(self) -> Exception | None:
        for work in self._earlier:
            if work._error is not None:
                return work._error
        return self._error

    def result(self) -> Any:
        self.wait()
        return self._result

    def stand_for(self, earlier: list[Work], result: Any) -> None:
        """Makes it the one handle of a call that began `earlier` too, and raise their errors."""
        self._earlier = earlier
        self._result = result

    def synchronize(self) -> None:
        self.wait()

    block_current_stream = synchronize

    def _source_rank(self) -> int:
        if self._status is None:
            raise RuntimeError(f"ructmpi: {self.name} is no receive, so it has no source")
        self.wait()
        return self._status.Get_source()

    source_rank = _source_rank

    def get_future(self) -> torch.futures.Future[Any]:
        if self._future is None:
            self._future = torch.futures.Future(devices=self._buffers.cuda_devices())
            if not self._backlog.in_order:
                threading.Thread(target=self._fulfil, daemon=True).start()
            elif _in_fulfiller() or self.is_completed():
                # A future's callback may start a collective and wait for that one's future.
                self._fulfil()
            else:
                self._backlog.promise(self)
        return self._future

    def _fulfil(self) -> None:
        assert self._future is not None
        try:
            self.wait()
        except Exception as error:
            self._future.set_exception(error)
        else:
            self._future.set_result(self._result)


_backlogs: set[Backlog] = set()
_deadlines: dict[Work, float] = {}  # Of those for which a thread is waiting.
_starting_a_fulfiller = threading.Lock()


def overdue() -> list[tuple[str, float]]:
    """The name and the time-out of each operation for which a thread has waited too long."""
    now = time.monotonic()
    return [(w.name, w._backlog.seconds) for w, due in _deadlines.copy().items() if now > due]


def finish_all() -> None:
    """Receives are cancelled. Nothing may be started afterwards."""
    for backlog in list(_backlogs):
        for work in list(backlog.works):
            if backlog.may_cancel and work._request:
                work._request.Cancel()
            work._advance(True)
    for backlog in list(_backlogs):
        backlog.end_fulfiller()
