"""Jobs that a test talks to while they run, and the processes that they are made of."""

import contextlib
import os
import select
import signal
import subprocess
import time
from pathlib import Path

PATIENCE = 20


def environment():
    return {k: v for k, v in os.environ.items() if not k.startswith(("RUCT_", "UCX_"))}


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.005)


def status_fields(pid):
    """State, parent, group, session and so on; a process that is gone reads as a zombie."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return ["Z", "0", "0", "0"]


def state(pid):
    return status_fields(pid)[0]


def gone(pids):
    return all(state(pid) == "Z" for pid in pids)


def read_until(fd, ending, count=1):
    """Reads no further than the count-th `ending`."""
    seen = b""
    while seen.count(ending) < count:
        assert select.select([fd], [], [], PATIENCE)[0], f"no {ending} after {seen}"
        byte = os.read(fd, 1)
        assert byte, f"no {ending} in {seen}"
        seen += byte
    return seen


def read_pids(job, lines):
    return [int(word) for word in read_until(job.stdout.fileno(), b"\n", lines).split()]


def kill_session(leader):
    for name in os.listdir("/proc"):
        if name.isdigit() and status_fields(name)[3] == str(leader):
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(name), signal.SIGKILL)


def default_signals():
    """The tests may themselves run in the background or under nohup."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP):
        signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def started(*command, **options):
    """A running command in a session of its own, all of which is killed at the end."""
    options.setdefault("stdin", subprocess.PIPE)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    options.setdefault("preexec_fn", default_signals)
    options.setdefault("env", environment())
    words = [str(word) for word in command]
    with subprocess.Popen(words, start_new_session=True, bufsize=0, **options) as process:
        try:
            yield process
        finally:
            kill_session(process.pid)
