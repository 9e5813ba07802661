"""How a process leaves its job: after an exception, after a time-out, or when all is well.

mpi4py calls MPI_Finalize at exit. That waits for the other ranks, which a failed one must not do,
and comes after Python has freed the tensors of any operation that is still under way.
"""

from __future__ import annotations

import atexit
import contextlib
import multiprocessing
import multiprocessing.util
import os
import sys
import threading
import time
from typing import Any

from mpi4py import MPI

from . import _work

WATCH_SECONDS = 1.0


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()


def abort_job() -> None:
    _flush()
    MPI.COMM_WORLD.Abort(1)


def _watch_deadlines() -> None:
    """A collective cannot be taken back, so a group's time-out ends the job, as NCCL's does."""
    # By this prefix the library knows that the thread will cancel no receive (src/base/thread.c).
    with contextlib.suppress(OSError), open("/proc/thread-self/comm", "w") as comm:
        comm.write("ructmpi-timeout")
    while True:
        time.sleep(WATCH_SECONDS)
        for name, seconds in _work.overdue():
            cause = f"{name} has passed its group's time-out of {seconds:g} s"
            print(f"ructmpi: rank {MPI.COMM_WORLD.rank}: {cause}", file=sys.stderr)
            abort_job()


def _note_failure(*exception: Any) -> None:
    global _failed
    _failed = not hasattr(sys, "ps1")  # An interactive interpreter goes on.
    _next_excepthook(*exception)


def _leave() -> None:
    if os.getpid() != _pid or MPI.Is_finalized():
        return
    if _failed and MPI.COMM_WORLD.size > 1:
        abort_job()
    _work.finish_all()


def _spawn_has_caught_an_exception() -> bool:
    """torch.multiprocessing writes the traceback to a file, which is its target's last argument."""
    process: Any = multiprocessing.current_process()
    is_torchs = getattr(process._target, "__module__", "") == "torch.multiprocessing.spawn"
    file = process._args[-1] if is_torchs else None
    return isinstance(file, str) and os.path.exists(file) and os.path.getsize(file) > 0


def _leave_as_child() -> None:
    """A forked child of multiprocessing's never reaches mpi4py's MPI_Finalize."""
    if _spawn_has_caught_an_exception():
        # The parent shows the traceback of the first process to end, which an abort would not be.
        _flush()
        os._exit(1)
    if sys.exc_info()[0] is None and not MPI.Is_finalized():
        _leave()
        MPI.Finalize()


_pid = os.getpid()
_failed = False
_next_excepthook, sys.excepthook = sys.excepthook, _note_failure
atexit.register(_leave)
if multiprocessing.parent_process() is not None:
    multiprocessing.util.Finalize(None, _leave_as_child, exitpriority=0)
threading.Thread(target=_watch_deadlines, name="ructmpi time-outs", daemon=True).start()
