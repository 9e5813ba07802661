"""Windows: random epochs against a model, passive progress, bad use, reports and deaths."""

import pytest
from jobs import PATIENCE
from scenarios import assert_quiet_success
from test_grace import GRACE

# With two hosts, a target has origins of both kinds at once.
EVERYWHERE = pytest.mark.parametrize("where", ["shm", "ucx", "two-hosts"])


@pytest.fixture
def job(request, run, build, programs, tmp_path, where):
    """Runs 3 ranks. On two hosts, the last has the second to itself."""

    def launch(program, *arguments, flags=(), **env):
        launcher = [build / "bin/ructrun", "-n", 3, *flags]
        if where == "two-hosts":
            cluster = request.getfixturevalue("cluster")
            launcher = cluster.on("head", *launcher, "--host", "n1:2,n2:1", cwd=tmp_path)
        env |= {"RUCT_SHM": "0"} if where == "ucx" else {}
        command = [*launcher, programs / program, *arguments]
        return run(command, env=env, cwd=tmp_path, timeout=120)

    return launch


@EVERYWHERE
def test_random_epochs_give_what_a_serial_model_does(job, where):
    assert_quiet_success(job("window_property", len(where), 30))


@pytest.mark.parametrize("where", ["shm"])
def test_random_epochs_need_no_helper_thread(job):
    assert_quiet_success(job("window_property", 1, 25, RUCT_PROGRESS="off"))


@pytest.mark.parametrize("where", ["shm"])
def test_a_loop_of_idle_flushes_serves_other_ranks(job):
    assert_quiet_success(job("window_cases", "unaided", RUCT_PROGRESS="off"))


@pytest.mark.parametrize("where", ["two-hosts"])
def test_a_long_fetch_takes_little_of_its_targets_memory(job):
    assert_quiet_success(job("window_cases", "long_fetches"))


def test_random_epochs_work_on_one_rank(ructrun, programs):
    assert_quiet_success(ructrun(1, programs / "window_property", 2, 50))


@EVERYWHERE
def test_threads_of_the_library_serve_fair_locks_and_lose_no_accumulate(job):
    """The name has CI run it under ThreadSanitizer too, for the helper thread."""
    assert_quiet_success(job("window_cases", "epochs"))


@EVERYWHERE
def test_bad_use_is_named_and_writes_nothing(job):
    assert_quiet_success(job("window_cases", "bad_use"))


@pytest.mark.parametrize("where", ["shm"])
def test_allocated_memory_is_bounded_by_the_hosts_and_goes_back_when_freed(job):
    assert_quiet_success(job("window_cases", "shared_memory"))


@pytest.mark.parametrize("where", ["shm", "two-hosts"])
def test_a_stall_report_says_who_holds_the_lock(job):
    done = job("window_failures", "deadlock", RUCT_TIMEOUT="1")
    wait = "MPI_Win_lock for an exclusive lock on rank 0 of window ledger, held by rank 1"
    assert done.returncode != 0 and wait in done.stderr, done.stderr


@pytest.mark.parametrize("where", ["shm", "two-hosts"])
@pytest.mark.parametrize("case", ["death", "given_up"])
def test_whatever_waits_for_a_dead_rank_ends(job, case):
    done = job("window_failures", case, flags=GRACE, RUCT_TIMEOUT=str(PATIENCE))
    assert (done.returncode, done.stdout) == (128 + 9, "saved\n" * 2), done.stderr


@pytest.mark.parametrize("where", ["ucx"])
def test_a_window_that_only_one_survivor_has_made_hangs_nobody(job, unsanitized):
    for packet in range(7, 10):
        done = job("window_creation", packet, flags=["--grace", PATIENCE])
        assert (done.returncode, len(done.stdout.split())) == (128 + 9, 2), done.stderr


@pytest.mark.parametrize("where", ["two-hosts"])
def test_a_death_inside_an_accumulate_spares_its_target(job):
    done = job("window_failures", "death_in_accumulate", flags=GRACE, RUCT_TIMEOUT=str(PATIENCE))
    assert (done.returncode, done.stdout) == (128 + 9, "saved\n" * 2), done.stderr


@pytest.mark.parametrize("where", ["shm", "two-hosts"])
def test_a_mismatch_names_the_windows_calls(job):
    done = job("window_failures", "mismatch")
    assert done.returncode != 0 and "MPI_Barrier" not in done.stderr, done.stderr
    assert "MPI_Win_fence" in done.stderr and "MPI_Win_free" in done.stderr, done.stderr
