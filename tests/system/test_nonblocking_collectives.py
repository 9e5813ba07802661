"""A test does much of a long collective, and many short ones overlap and take linear time."""

import pytest
from scenarios import OVER_TCP, assert_quiet_success

# The settings, or the test hosts, and then the ranks.
PLACES = {
    "shm": ({}, 3),
    "shm-pair": ({}, 2),
    "shm-slices": ({}, 5),
    "shm-striped": ({}, 33),
    "ucx": ({"RUCT_SHM": "0"}, 3),
    "ucx-pair": ({"RUCT_SHM": "0"}, 2),
    "tcp-pair": (OVER_TCP, 2),
    "hosts": ("n1:2,n2:2", 4),
}


@pytest.fixture
def case(request, run, build, programs, tmp_path):
    def job(where, *arguments, shell=None):
        """Each rank first runs the command `shell`."""
        place, ranks = PLACES[where]
        launcher = [build / "bin/ructrun", "-n", ranks]
        if isinstance(place, str):
            cluster = request.getfixturevalue("cluster")
            launcher, place = cluster.on("head", *launcher, "--host", place, cwd=tmp_path), {}
        if shell:
            launcher += ["sh", "-c", f'{shell}; exec "$@"', "sh"]
        command = [*launcher, programs / "nonblocking_collectives", *arguments]
        # These cases count what the program's own calls get done.
        return run(command, env=place | {"RUCT_PROGRESS": "off"}, cwd=tmp_path, timeout=120)

    return job


def counts_of(job):
    assert (job.returncode, job.stderr) == (0, "")
    return {name: int(count) for name, count in map(str.split, job.stdout.splitlines())}


# The ranks take turns to test. The count varies a little with the order in which they start, and
# over TCP with the kernel's socket buffers.
@pytest.mark.parametrize(
    ("where", "most"), [("shm-pair", 8), ("ucx-pair", 30), ("tcp-pair", 70), ("hosts", 40)]
)
def test_a_sum_of_25_mib_needs_few_tests(case, where, most):
    counts = counts_of(case(where, "count_tests_of_sum", 25))
    assert len(counts) == 2 and max(counts.values()) <= most, counts


def test_striped_chunks_can_be_widened(case):
    """Without that, eight chunks would take nine steps."""
    assert max(counts_of(case("shm-striped", "count_tests_of_sum", 4)).values()) <= 7


@pytest.mark.parametrize(
    ("where", "kib", "most"),
    [("shm-pair", 10_000, 7), ("shm-slices", 3000, 7), ("ucx-pair", 10_000, 15)],
)
def test_every_long_collective_needs_few_tests_and_agrees_with_the_model(case, where, kib, most):
    counts = counts_of(case(where, "count_tests_of_each", kib))
    assert len(counts) == 16 and max(counts.values()) <= most, counts


@pytest.mark.parametrize("where", ["ucx", "hosts"])
def test_a_bounded_number_of_collectives_overtake_one_that_is_held_up(case, where):
    assert_quiet_success(case(where, "overtaking"))


@pytest.mark.parametrize("where", ["shm", "ucx", "hosts"])
def test_ranks_may_have_different_numbers_of_collectives_under_way(case, where):
    assert_quiet_success(case(where, "mixed_paces", 400))


@pytest.mark.parametrize("where", ["shm-pair", "ucx-pair"])
def test_a_long_queue_is_not_scanned(case, where):
    """Linear work takes under a second, and quadratic work many minutes."""
    assert_quiet_success(case(where, "long_queue", 100_000))


def test_collectives_that_wait_for_messages_cost_a_poll_nothing(case):
    """To look at each of them in every poll would take 2 x 10^10 steps."""
    assert_quiet_success(case("ucx-pair", "many_waiting_requests", 10_000))


@pytest.mark.parametrize(
    ("where", "name"),
    [
        ("ucx", "disagreement_long_ago"),
        ("ucx", "disagreement_among_many"),
        ("hosts", "disagreement_among_many"),
    ],
)
def test_ranks_that_disagree_are_found_among_overlapping_collectives(case, where, name):
    job = case(where, name)
    assert job.returncode == 1 and "ranks disagree" in job.stderr, job.stderr


@pytest.mark.parametrize(
    ("where", "name", "kib"),
    [
        ("shm-pair", "mixed_forms", 3000),
        ("ucx", "mixed_forms", 1000),
        ("ucx-pair", "mixed_forms", 10_000),
        ("hosts", "mixed_forms", 800),
        ("ucx-pair", "mixed_reduce_scatter", 256),
        ("ucx-pair", "mixed_swap", 255),
    ],
)
def test_a_blocking_call_works_with_a_nonblocking_one(case, where, name, kib):
    assert_quiet_success(case(where, name, kib))


@pytest.mark.parametrize(
    ("where", "name", "kib"),
    [
        ("ucx-pair", "mixed_reduce_scatter", 512),
        ("ucx-pair", "mixed_swap", 256),
        ("hosts", "mixed_sum", 1),
        ("hosts", "mixed_sum", 4096),
    ],
)
def test_where_the_two_forms_differ_the_report_names_them(case, where, name, kib):
    job = case(where, name, kib)
    assert job.returncode == 1 and "ranks disagree in collective 1" in job.stderr, job.stderr
    assert job.stderr.count("), nonblocking") == 1, job.stderr


@pytest.mark.parametrize(
    "shell", ['[ "$RUCT_RANK" = 0 ] || ulimit -v 1000000000000', "export RUCT_CHECK=0"]
)
def test_steps_stay_small_if_any_rank_needs_that(case, shell):
    """Steps of 512 KiB, the longest usual ones, take 13 tests."""
    assert min(counts_of(case("shm-pair", "count_tests_of_sum", 25, shell=shell)).values()) > 12


def test_peers_widen_only_four_of_a_ranks_communicators(case):
    """Each of eight has two buffers: of 4 MiB if it is widened, or else of at most 512 KiB."""
    assert counts_of(case("shm", "hub"))["KiB"] < (4 * 8 + 8 + 2) * 1024


@pytest.mark.parametrize("kib", [0, 4])
def test_a_communicator_in_use_gives_its_wide_buffers_back(case, kib):
    assert_quiet_success(case("shm-pair", "wide_buffers_return", kib))


def test_the_sparse_file_has_the_size_that_the_manual_says(case):
    """The shell counts blocks of 512 bytes. Without the file, the ranks would warn."""
    assert_quiet_success(case("shm-pair", "mixed_sum", 1, shell=f"ulimit -f {2 * 49 << 21}"))


def test_the_limit_on_overlap_counts_a_ranks_own_bytes(case):
    assert_quiet_success(case("ucx-pair", "long_gatherv_runs_alone"))
