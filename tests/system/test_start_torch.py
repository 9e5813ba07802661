"""Jobs whose starter sets RANK and WORLD_SIZE, and what ructrun sets for Python and PyTorch.
tests/python has the real torchrun."""

import itertools
import socket
import sys

import pytest
from jobs import started
from starts import column, finish, output_of, workers

PORTS = itertools.count(7600)


@pytest.fixture
def rank(cluster):
    """rank(1, 3, command...) starts rank 1 of 3 on n2."""
    master = {"MASTER_ADDR": "n1", "MASTER_PORT": next(PORTS)}
    with workers(cluster) as start:

        def rank(number, size, *command, **variables):
            job = master | {"RANK": number, "WORLD_SIZE": size} | variables
            return start(cluster.hosts[number % 3], *command, **job)

        yield rank


def test_ranks_meet_at_the_master_port_again_and_again(rank, programs):
    twice = ["sh", "-c", '"$0" >/dev/null && "$0"', programs / "start"]
    output = output_of([rank(number, 4, *twice) for number in (3, 2, 1, 0)])
    assert column(output, "leader") == "0 1 2 0"


def test_the_port_is_free_after_mpi_init_and_a_ranks_child_runs_alone(rank, programs):
    steps = programs / "steps"
    listen = "import os, socket; socket.create_server(('', int(os.environ['MASTER_PORT'])))"
    script = ["init", "hello", f'system={sys.executable} -c "{listen}" && echo free']
    script += [f"system={steps} init hello finalize", "finalize"]
    lines = output_of([rank(number, 2, steps, *script) for number in range(2)]).splitlines()
    assert sorted(lines) == ["0 of 1", "0 of 1", "0 of 2", "1 of 2", "free", "free"]


def test_the_trackers_thread_does_not_prolong_a_wait_for_a_finalized_rank(rank, programs):
    ranks = [rank(number, 3, programs / "finalized_sender", "wait_for_all") for number in range(3)]
    status, _, stderr = finish(ranks[0])
    assert status == 1 and "since rank 1 has called MPI_Finalize" in stderr, stderr


def test_a_rank_0_that_never_comes_is_named(rank, programs):
    status, _, stderr = finish(rank(1, 2, programs / "start", RUCT_START_TIMEOUT=1))
    assert status != 0 and "did not appear" in stderr and "MASTER_ADDR" in stderr


@pytest.mark.parametrize("number", [0, 1])
def test_a_workers_serial_program_says_why_it_waits(rank, programs, number):
    process = rank(number, 2, programs / "start", RUCT_START_TIMEOUT=1)
    notice = finish(process)[2].splitlines()[0]
    assert f"rank {number} of 2" in notice and "unset WORLD_SIZE" in notice


def test_with_a_secret_the_master_port_does_not_give_a_way_in(rank, programs):
    first = rank(0, 2, programs / "start", RUCT_TOKEN="secret")
    stderr = ""
    while "token" not in stderr:  # Rank 0 may not be listening yet.
        status, _, stderr = finish(rank(1, 2, programs / "start", RUCT_START_TIMEOUT=1))
        assert status != 0 and first.poll() is None
    second = rank(1, 2, programs / "start", RUCT_TOKEN="secret")
    assert column(finish(first)[1] + finish(second)[1], "leader") == "0 1"


@pytest.mark.parametrize(
    "variables",
    ["RANK=3", "WORLD_SIZE=4", "RANK=0 WORLD_SIZE=1", "RANK=high WORLD_SIZE="],
)
def test_stray_variables_do_not_stop_a_serial_program(run, programs, variables):
    job = run(["env", *variables.split(), programs / "steps", "init", "hello", "finalize"])
    assert (job.returncode, job.stdout, job.stderr) == (0, "0 of 1\n", "")


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ("RANK=1 WORLD_SIZE=2", "set them to rank 0's host and a free port"),
        ("RANK=0 WORLD_SIZE=2 MASTER_ADDR=127.0.0.1 MASTER_PORT=x", 'MASTER_PORT is "x"'),
        ("RANK=2 WORLD_SIZE=2", 'RANK is "2"; it takes a number from 0 to 1'),
        ("RANK=0 WORLD_SIZE=many", 'WORLD_SIZE is "many"'),
        ("RANK=0 WORLD_SIZE=2 ALPS_APP_PE=1", "started by aprun"),
    ],
)
def test_one_of_several_that_cannot_join_is_refused(run, programs, variables, cause):
    job = run(["env", *variables.split(), programs / "steps", "init", "hello"])
    assert job.returncode != 0 and job.stdout == "" and cause in job.stderr


def test_a_port_with_no_store_on_it_is_named(programs):
    def start(port, *variables):
        job = ["RANK=0", "WORLD_SIZE=2", "MASTER_ADDR=127.0.0.1", f"MASTER_PORT={port}"]
        return started("env", *job, *variables, programs / "start")

    with socket.socket() as other:
        other.bind(("127.0.0.1", 0))
        port = other.getsockname()[1]
        with start(port, "TORCHELASTIC_USE_AGENT_STORE=True") as process:
            assert "torchrun, which listened there, is gone" in finish(process)[2]
        other.listen()
        other.settimeout(20)
        with start(port) as process, other.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 400 Bad Request\r\n")
            status, _, stderr = finish(process)
            assert status != 0 and "give each job its own port" in stderr


def test_ructruns_child_without_mpis_variables_runs_alone(ructrun, programs):
    steps = programs / "steps"
    scrub = "env -i RANK=$RANK WORLD_SIZE=$WORLD_SIZE"
    job = ructrun(2, steps, "init", f"system={scrub} {steps} init hello finalize", "finalize")
    assert (job.returncode, job.stdout) == (0, "0 of 1\n" * 2)


SHOW = [
    "sh",
    "-c",
    "echo $RANK/$WORLD_SIZE $LOCAL_RANK/$LOCAL_WORLD_SIZE $MASTER_ADDR:$MASTER_PORT",
]


def test_ructrun_sets_pytorchs_variables_on_every_host(run, build, cluster):
    job = run(cluster.on("head", build / "bin/ructrun", "--host", "n2:2,n1", *SHOW))
    port = int(job.stdout.split(":")[-1])
    assert sorted(job.stdout.splitlines()) == [
        f"{ranks} n2:{port}" for ranks in ("0/3 0/2", "1/3 1/2", "2/3 0/1")
    ]


def test_ructrun_keeps_the_users_variables_and_replaces_an_outer_jobs(ructrun):
    mine = {"MASTER_ADDR": "localhost", "MASTER_PORT": "9"}
    assert ructrun(1, *SHOW, env=mine).stdout == "0/1 0/1 localhost:9\n"
    assert ructrun(1, *SHOW, env=mine | {"RANK": "7"}).stdout == "7/ / localhost:9\n"
    assert ructrun(1, *SHOW, env=mine | {"WORLD_SIZE": "50"}).stdout == "/50 / localhost:9\n"
    fitting = mine | {"WORLD_SIZE": "1", "LOCAL_RANK": "3"}
    assert ructrun(1, *SHOW, env=fitting).stdout == "0/1 3/1 localhost:9\n"
    assert ructrun(1, *SHOW, env={"RANK": "7", "WORLD_SIZE": "8"}).stdout == "7/8 / :\n"
    outer = mine | {"RANK": "7", "WORLD_SIZE": "8"}
    start, _, port = ructrun(1, *SHOW, env=outer).stdout.partition(":")
    assert start == "0/1 0/1 127.0.0.1" and int(port) > 1023


def test_a_failed_job_loses_no_line_that_python_printed(ructrun, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    script = """
import os, time
print("last words of", os.environ["RANK"])
open(os.environ["RANK"], "w").close()
while os.environ["RANK"] == "0" or not os.path.exists("0"):
    time.sleep(0.01)
os._exit(3)
"""
    with (tmp_path / "log").open("w") as log:
        job = ructrun(2, sys.executable, "-c", script, stdout=log, cwd=tmp_path)
    lines = sorted((tmp_path / "log").read_text().splitlines())
    assert (job.returncode, lines) == (3, ["last words of 0", "last words of 1"])
