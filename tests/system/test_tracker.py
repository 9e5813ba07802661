"""The tracker inside a real job: what users see of its faults, and what bad input does to it."""

import contextlib
import os
import socket
import struct
from pathlib import Path

import pytest
from jobs import PATIENCE, read_until, started, status_fields


@pytest.mark.parametrize(
    "change, cause",
    [
        ("RUCT_TOKEN=wrong", "refused this process's token"),
        ("RUCT_SIZE=3", "rank 1 expects a world size of 3, but the job has 2 ranks"),
        ("RUCT_RANK=0", "rank 0 registered twice"),
        ("RUCT_RANK=x", 'RUCT_RANK is "x"'),
        ("RUCT_TRACKER=${RUCT_TRACKER}x", "the tracker is unreachable"),
    ],
)
def test_a_rank_that_cannot_join_says_why_and_ends_the_job(ructrun, programs, change, cause):
    program = [programs / "steps", "init", "finalize"]
    job = ructrun(1, *program, ":", "sh", "-c", f'{change} exec "$@"', "sh", *program)
    assert job.returncode != 0 and cause in job.stderr


def test_a_start_up_time_out_names_the_late_ranks_once(ructrun, programs):
    late = [":", "-n", "2", "sleep", "60"]
    job = ructrun(2, programs / "steps", "init", *late, env={"RUCT_START_TIMEOUT": "1"})
    assert job.returncode == 1
    [message] = job.stderr.splitlines()
    assert "ranks 2-3 did not call MPI_Init" in message


@contextlib.contextmanager
def paused_job(build, programs):
    """A job that waits after MPI_Init for a line, with its tracker's address, token and ranks."""
    show = "system=echo $RUCT_TRACKER $RUCT_TOKEN $PPID"
    steps = ["init", show, "0:system=read -r line", "barrier", "finalize"]
    with started(build / "bin/ructrun", "-n", 2, programs / "steps", *steps) as job:
        words = read_until(job.stdout.fileno(), b"\n", 2).decode().split()
        yield job, words[0], words[1], words[2::3]
        assert job.communicate(b"\n", PATIENCE)[1] == b""
        assert job.returncode == 0


def test_bad_connections_do_not_disturb_a_job(build, programs):
    hello = struct.Struct(">2sBBiiI")
    payloads = [
        b"",
        b"RU",
        b"\xff" * 1000,
        hello.pack(b"RU", 1, 1, 0, 0, 0xFFFFFFFF),
        hello.pack(b"RU", 1, 1, 0, 0, 32) + b"0" * 32,
    ]
    with contextlib.ExitStack() as sockets, paused_job(build, programs) as (_, address, _, _):
        for payload in payloads * 40:
            connection = sockets.enter_context(socket.socket(socket.AF_UNIX))
            connection.connect("\0" + address[1:])
            connection.sendall(payload)
        connection.settimeout(PATIENCE)
        assert b"token" in connection.recv(1000)


def test_a_job_opens_no_network_socket_and_shows_its_token_on_no_command_line(build, programs):
    with paused_job(build, programs) as (job, _, token, ranks):
        tables = [Path("/proc/net", name) for name in ("tcp", "tcp6", "udp", "udp6")]
        rows = [row for t in tables if t.exists() for row in t.read_text().splitlines()[1:]]
        network = {f"socket:[{row.split()[9]}]" for row in rows}
        for pid in [job.pid, status_fields(ranks[0])[1], *ranks]:
            assert token.encode() not in Path(f"/proc/{pid}/cmdline").read_bytes()
            assert not network & {os.readlink(fd) for fd in Path(f"/proc/{pid}/fd").iterdir()}
