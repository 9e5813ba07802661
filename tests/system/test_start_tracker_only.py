"""ructrun --tracker-only, whose workers something else starts."""

import signal

import pytest
from jobs import eventually, read_until
from starts import column, finish, output_of, start_tracker, workers


@pytest.fixture
def start(cluster):
    with workers(cluster) as start:
        yield start


def await_connections(cluster, environment, count):
    port = environment["RUCT_TRACKER"].rpartition(":")[2]
    listing = f"ss -Hti state established sport = :{port} | grep -c bytes_received || true"
    eventually(lambda: int(cluster.shell("head", listing)) == count)


def test_a_shell_takes_the_environment_and_runs_workers_with_ranks(run, cluster, build, programs):
    script = 'eval "$("$0" --tracker-only -n 2 &)"; RUCT_RANK=1 "$1" & RUCT_RANK=0 "$1"; wait'
    job = run(cluster.on("head", "sh", "-c", script, build / "bin/ructrun", programs / "start"))
    assert (column(job.stdout, "leader"), job.stderr) == ("0 0", "")


def test_workers_without_ranks_get_those_that_are_left_by_host(start, build, programs):
    tracker, job = start_tracker(start, build, 5)
    ranks = [start(host, programs / "start", **job) for host in ("n2", "n1", "n2", "n1")]
    ranks += [start("n3", programs / "start", RUCT_RANK=2, **job)]
    output = output_of([tracker, *ranks])
    assert column(output, "name") == "n1 n1 n3 n2 n2"
    assert column(output, "leader") == "0 0 2 3 3"


def test_workers_are_numbered_by_task_on_request(start, build, programs):
    tracker, job = start_tracker(start, build, 3, "--number-by", "task")
    status, _, stderr = finish(
        start("n1", programs / "start", RUCT_INITIAL_ERRHANDLER="return", **job)
    )
    assert (status, stderr) == (3, "")
    tasks = {"n1": "part-10", "n2": "part-9", "n3": "part-1"}
    ranks = [start(host, programs / "start", RUCT_TASK_ID=tasks[host], **job) for host in tasks]
    assert column(output_of([tracker, *ranks]), "task") == "part-1 part-9 part-10"


def test_containers_with_one_name_are_two_hosts(start, build, programs):
    tracker, job = start_tracker(start, build, 2)
    boxed = ["unshare", "--uts", "sh", "-c", 'hostname box; exec "$0"', programs / "start"]
    output = output_of([tracker, start("n1", *boxed, **job), start("n2", *boxed, **job)])
    assert (column(output, "name"), column(output, "leader")) == ("box box", "0 1")


def test_a_child_runs_alone_but_a_worker_too_many_is_refused(start, build, programs):
    tracker, job = start_tracker(start, build, 2)
    steps = programs / "steps"
    command = [steps, "init", f"system={steps} init hello finalize; read line", "finalize"]
    ranks = [start(host, *command, **job) for host in ("n1", "n2")]
    for rank in ranks:
        assert read_until(rank.stdout.fileno(), b"\n") == b"0 of 1\n"
    for extra, words in [({}, "one too many"), ({"RUCT_RANK": 1}, "rank 1 registered twice")]:
        status, stdout, stderr = finish(start("n3", programs / "start", **job, **extra))
        assert status != 0 and stdout == "" and words in stderr
    for rank in ranks:
        rank.stdin.write(b"\n")
    assert output_of([*ranks, tracker]) == ""


@pytest.mark.parametrize(
    ("ending", "code", "words"),
    [("raise=9", 1, "rank 1 on n2: it died"), ("abort=42", 42, "rank 1 on n2: MPI_Abort")],
)
def test_a_worker_that_fails_ends_the_job(start, build, programs, ending, code, words):
    tracker, job = start_tracker(start, build, 2)
    survivor = start("n1", programs / "steps", "init", "barrier", "finalize", **job)
    start("n2", programs / "steps", "init", ending, **job)
    status, _, stderr = finish(tracker)
    assert status == code and words in stderr
    status, _, stderr = finish(survivor)
    assert status != 0 and words in stderr


def test_the_tracker_times_out_and_mpi_init_may_return_that(start, build, programs):
    tracker, job = start_tracker(start, build, 2, RUCT_START_TIMEOUT=1)
    worker = start("n1", programs / "start", RUCT_INITIAL_ERRHANDLER="mpi_errors_return", **job)
    status, _, stderr = finish(tracker)
    assert status == 1 and "of 2 workers called MPI_Init within RUCT_START_TIMEOUT" in stderr
    status, stdout, _ = finish(worker)
    assert status == 3 and "MPI_Init returned" in stdout and "timed out" in stdout


@pytest.mark.parametrize("present", [0, 1, 2])
def test_a_signal_stops_the_tracker_and_its_workers_at_any_stage(
    cluster, start, build, programs, present
):
    with_pid = ["sh", "-c", 'echo $$ >&2; exec "$@"', "-", build / "bin/ructrun"]
    tracker = start("head", *with_pid, "--tracker-only", "-n", 2)
    lines = read_until(tracker.stdout.fileno(), b"\n", 3).decode().splitlines()
    job = dict(line.removeprefix("export ").replace("'", "").split("=") for line in lines)
    pid = int(read_until(tracker.stderr.fileno(), b"\n"))
    command = [programs / "steps", "init", "hello", "system=cat", "barrier", "finalize"]
    ranks = [start(host, *command, **job) for host in cluster.hosts[:present]]
    await_connections(cluster, job, present)
    for rank in ranks if present == 2 else []:
        read_until(rank.stdout.fileno(), b"\n")

    cluster.shell("head", f"kill {pid}")
    words = "the tracker was stopped by signal 15 (SIGTERM)"
    assert finish(tracker) == (128 + signal.SIGTERM, "", f"ructrun: {words}\n")
    for status, _, stderr in map(finish, ranks):
        assert status != 0 and words in stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--tracker-only", "takes -n N"),
        ("--tracker-only -n 2 true", "no program"),
        ("--tracker-only -n 2 --number-by age", "takes host or task"),
        ("--json -n 2 true", "go with --tracker-only"),
        ("-initial-errhandler ignore true", "mpi_errors_return"),
    ],
)
def test_a_bad_command_line_is_explained(run, build, flags, words):
    job = run([build / "bin/ructrun", *flags.split()])
    assert job.returncode == 2 and words in job.stderr
