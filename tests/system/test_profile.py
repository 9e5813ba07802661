"""RUCT_STATS and RUCT_TRACE."""

import re
import signal

import pytest
from jobs import PATIENCE, eventually, read_until, started
from profiles import Trace, rows_of

BOTH = {"RUCT_STATS": "1", "RUCT_TRACE": "trace.json"}
ODD_NAME = '"}] \\ \n%s \u00e9 \ufffd\ufffd\ufffd'
WORLD = {"communicator": "MPI_COMM_WORLD"}
# Between hosts, a busy machine may delay every round trip by which the clocks are compared.
CLOCK_TOLERANCE_US = 200_000


@pytest.fixture
def profiled(ructrun, programs, tmp_path):
    def job(ranks, case, *options, env=BOTH):
        return ructrun(ranks, *options, programs / "known_calls", case, env=env, cwd=tmp_path)

    return job


@pytest.fixture(scope="module")
def every_kind(ructrun, programs, tmp_path_factory):
    """The report and the trace of three ranks. They spin, so as to take Allreduce's fast path."""
    folder = tmp_path_factory.mktemp("every_kind")
    env = BOTH | {"RUCT_WAIT": "spin"}
    job = ructrun(3, programs / "known_calls", "every_kind", env=env, cwd=folder)
    assert job.returncode == 0, job.stderr
    return job.stderr, Trace(folder / "trace.json")


def test_the_statistics_count_every_kind_of_call_on_all_ranks(every_kind):
    rows = rows_of(every_kind[0])
    assert {call: (r.calls, r.bytes, r.ranks) for (call, _), r in rows.items()} == {
        "Send": (1, 12, 1),
        "Recv": (1, 12, 1),
        "Sendrecv": (1, 8, 3),
        "Irecv": (1, 40, 3),
        "Isend": (1, 20, 3),
        "Waitall": (1, 20, 3),
        "Bcast": (1, 8, 3),
        "Allreduce": (1, 4, 3),
        "Barrier": (5, 0, 3),
        "Comm_split": (1, 0, 3),
        "Comm_free": (1, 0, 3),
        "Win_allocate": (1, 0, 3),
        "Win_fence": (2, 0, 3),
        "Put": (1, 16, 3),
        "Win_free": (1, 0, 3),
        "File_open": (1, 0, 3),
        "File_write_at_all": (1, 24, 3),
        "File_close": (1, 0, 3),
        "Finalize": (1, 0, 3),
    }
    assert all(r.seconds == pytest.approx(r.waiting + r.moving, abs=2e-6) for r in rows.values())


def test_events_have_size_peer_communicator_and_algorithm(every_kind):
    trace = every_kind[1]
    odd = {"communicator": ODD_NAME}
    assert trace.arguments(0, "MPI_Send") == {"bytes": 12, "peer": 2, "tag": 7} | odd
    assert trace.arguments(2, "MPI_Recv") == {"bytes": 12, "peer": 0, "tag": 7} | odd
    assert trace.arguments(1, "MPI_Bcast") == {"bytes": 8, "peer": 2, "algorithm": "shm"} | odd
    expected = {
        "MPI_Sendrecv": {"bytes": 8, "peer": 2, "source": 0, "tag": 8} | WORLD,
        "MPI_Waitall": {"bytes": 20, "peer": 0, "tag": 9} | WORLD,
        "MPI_Allreduce": {"bytes": 4, "algorithm": "shm-direct"} | WORLD,
        "MPI_Comm_split": {"bytes": 0} | WORLD,
        "MPI_Put": {"bytes": 16, "peer": 2, "communicator": "window grid"},
        "MPI_File_write_at_all": {"bytes": 24, "communicator": 'the file "data"'},
    }
    assert {name: trace.arguments(1, name) for name in expected} == expected
    assert trace.summary == {"ranks": 3, "missing_ranks": 0, "dropped_events": 0}
    trace.assert_one_clock(3, tolerance_us=100)


def straggler(report):
    return int(re.search(r"the others waited most for rank (\d+) on .*\n\Z", report)[1])


def test_the_slow_rank_is_named_and_not_those_that_pass_its_delay_on(profiled):
    job = profiled(5, "slow_in_a_chain", env={"RUCT_STATS": "1"})
    assert straggler(job.stderr) == 2, job.stderr
    receive = rows_of(job.stderr)["Recv", "-"]
    assert receive.waiting > receive.moving


def test_a_nonblocking_call_is_not_charged_with_the_programs_time(profiled, tmp_path):
    job = profiled(3, "slow_while_others_poll")
    assert straggler(job.stderr.rpartition("ructrun: ")[0]) == 2, job.stderr
    rows = rows_of(job.stderr)
    (barrier,) = [row for (call, _), row in rows.items() if call == "Barrier"]
    assert (barrier.calls, barrier.seconds) == (2, 0)
    trace = Trace(tmp_path / "trace.json")
    tests = [test for rank in range(3) for test in trace.of(rank, "MPI_Test")]
    calls = sum(test["args"].get("calls", 1) for test in tests)
    assert len(tests) < calls
    assert [len(trace.of(2, "MPI_Barrier", phase)) for phase in "be"] == [2, 2]


def test_the_latest_events_are_kept_and_the_rest_are_counted(profiled, tmp_path):
    job = profiled(1, "flood")
    trace = Trace(tmp_path / "trace.json")
    dropped = trace.summary["dropped_events"]
    assert dropped > 0 and f"{dropped} earlier events were dropped" in job.stderr
    assert [e["args"]["tag"] for e in trace.of(0, "MPI_Send")] == list(range(dropped, 140000))
    assert trace.of(0, f"{dropped} earlier events dropped", "i")
    assert rows_of(job.stderr)["Send", "-"].calls == 140000


def test_a_forked_child_adds_nothing(profiled, tmp_path):
    assert profiled(1, "forks").returncode == 0
    assert [e["name"] for e in Trace(tmp_path / "trace.json").of(0)] == ["MPI_Finalize"]


def test_the_setting_of_rank_0_counts_for_all(profiled, tmp_path):
    script = '[ $RUCT_RANK != 0 ] || export RUCT_STATS=1 RUCT_TRACE="$0"; exec "$@"'
    job = profiled(3, "every_kind", "sh", "-c", script, "a \nb.json\r", env={})
    assert rows_of(job.stderr)["Finalize", "-"].ranks == 3
    assert len(Trace(tmp_path / "a \nb.json").tracks) == 3


@pytest.mark.parametrize("way", ["environment", "-x", "-genv", "no launcher"])
@pytest.mark.parametrize(
    "name, cause",
    [
        ("none/t.json", "No such file"),
        (".", "Is a directory"),
        ("new/", "Is a directory"),
        ("1", "file's name"),
    ],
)
def test_a_bad_path_is_refused_at_the_start(run, build, programs, tmp_path, way, name, cause):
    launcher = [build / "bin/ructrun", "-n", 1]
    command = {
        "environment": ["env", f"RUCT_TRACE={name}", *launcher],
        "-x": [*launcher, "-x", f"RUCT_TRACE={name}"],
        "-genv": [*launcher, "-genv", "RUCT_TRACE", name],
        "no launcher": ["env", f"RUCT_TRACE={name}"],
    }[way]
    env = {"ASAN_OPTIONS": "detect_leaks=0"}
    job = run([*command, programs / "known_calls", "every_kind"], env=env, cwd=tmp_path)
    assert job.returncode != 0 and "RUCT_TRACE" in job.stderr and cause in job.stderr
    assert not list(tmp_path.iterdir())


def test_an_earlier_trace_does_not_pass_for_that_of_a_job_which_leaves_none(ructrun, tmp_path):
    path = tmp_path / "trace.json"
    path.write_text("earlier")
    assert ructrun(1, "false", env={"RUCT_TRACE": str(path)}).returncode == 1
    assert path.read_text() == ""


def test_a_limit_on_the_files_size_is_reported_and_fails_no_job(run, programs, tmp_path):
    command = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh", programs / "known_calls", "forks"]
    job = run(command, env={"RUCT_TRACE": "trace.json"}, cwd=tmp_path)
    assert job.returncode == 0 and "File too large" in job.stderr, job.stderr


def test_a_full_disk_is_reported_and_fails_no_job(profiled):
    job = profiled(1, "forks", env={"RUCT_TRACE": "/dev/full"})
    assert job.returncode == 0 and "No space left on device" in job.stderr


def assert_stuck(trace):
    last = trace.of(0)[-1]
    assert (last["name"], last["args"]["unfinished"]) == ("MPI_Sendrecv", True)
    assert [e["name"] for e in trace.of(1)][:2] == ["MPI_Barrier", "MPI_Recv"]


@pytest.mark.parametrize("case, status", [("aborts", 3), ("is_killed", 137)])
def test_a_job_that_fails_leaves_its_last_events(profiled, tmp_path, case, status):
    assert profiled(2, case).returncode == status
    trace = Trace(tmp_path / "trace.json")
    assert_stuck(trace)
    assert len(trace.of(1, "MPI_Abort", "i")) == (case == "aborts")


def test_pending_nonblocking_collectives_are_shown_as_unfinished(profiled, tmp_path):
    assert profiled(2, "leaves_collectives_pending").returncode == 3
    trace = Trace(tmp_path / "trace.json")
    (begin,), (end,) = (trace.of(0, "MPI_Bcast", phase) for phase in "be")
    assert begin["args"].items() >= ({"bytes": 12, "peer": 1, "unfinished": True} | WORLD).items()
    last_call = trace.of(0)[-1]
    assert last_call["name"] == "MPI_Sendrecv" and begin["ts"] <= last_call["ts"] <= end["ts"]
    unfinished = ["unfinished" in event["args"] for event in trace.of(0, phase="b")]
    assert (unfinished.count(False), unfinished.count(True)) == (1100, 1024)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stalled_job_that_is_ended_leaves_its_last_events(build, programs, tmp_path, number):
    path = tmp_path / "trace.json"
    command = [build / "bin/ructrun", "-n", 2, programs / "known_calls", "stalls"]
    with started("env", f"RUCT_TRACE={path}", *command) as job:
        read_until(job.stdout.fileno(), b"stuck\n")
        job.send_signal(number)
        job.wait(PATIENCE)
        eventually(lambda: path.exists() and b"otherData" in path.read_bytes())
    assert_stuck(Trace(path))


@pytest.mark.parametrize(
    "case", ["one_after_another", "first_after_finalize", "with_one_rank_skipping_exit_handlers"]
)
def test_a_program_with_sessions_reports_too(ructrun, programs, tmp_path, case):
    job = ructrun(3, programs / "sessions", case, env=BOTH, cwd=tmp_path)
    assert job.returncode == 0 and ("Finalize", "-") in rows_of(job.stderr), job.stderr
    assert len(Trace(tmp_path / "trace.json").tracks) == 3


def test_the_survivors_of_a_death_report(profiled, tmp_path):
    job = profiled(3, "outlives_rank_0", "--grace", 30)
    assert "the calls of 2 of 3 ranks" in job.stderr
    assert all(Trace(tmp_path / "trace.json").of(rank, "MPI_Finalize") for rank in (1, 2))


@pytest.mark.parametrize("case", ["every_kind", "is_killed"])
def test_agents_bring_their_hosts_events(run, build, programs, slurm, tmp_path, case):
    hosts = "n1:1,n2:2" if case == "every_kind" else "n1,n2"
    command = [build / "bin/ructrun", "--host", hosts, programs / "known_calls", case]
    job = run(slurm.on("head", *command, cwd=tmp_path), env=BOTH)
    trace = Trace(tmp_path / "trace.json")
    if case == "is_killed":
        assert_stuck(trace)
        return
    assert sorted(trace.tracks) == ["rank 0 on n1", "rank 1 on n2", "rank 2 on n2"]
    assert rows_of(job.stderr)["Put", "-"].ranks == 3
    trace.assert_one_clock(3, CLOCK_TOLERANCE_US)


@pytest.mark.parametrize("interface", ["pmi2", "pmix"])
@pytest.mark.usefixtures("unsanitized")
def test_rank_0_writes_hosts_with_other_clocks_on_one(run, programs, slurm, tmp_path, interface):
    if run(["unshare", "--time", "--fork", "true"]).returncode != 0:
        pytest.skip("this machine has no time namespaces")
    script = 'exec unshare --time --monotonic=$((SLURM_NODEID * 1000)) --fork "$@"'
    srun = ["srun", "-N2", "-n3", "-w", "n1,n2", f"--mpi={interface}", "sh", "-c", script, "sh"]
    job = run(
        slurm.on("head", *srun, programs / "known_calls", "every_kind", cwd=tmp_path), env=BOTH
    )
    assert job.returncode == 0, job.stderr
    assert rows_of(job.stderr)["Put", "-"].ranks == 3
    Trace(tmp_path / "trace.json").assert_one_clock(3, CLOCK_TOLERANCE_US)
