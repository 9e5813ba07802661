"""Random point-to-point traffic over each link, and over both at once: see message_property.c."""

import re

import pytest
from scenarios import OVER_TCP

LINKS = {
    "shm": {},
    "ucx": {"RUCT_SHM": "0"},
    "tcp": OVER_TCP,
    "shm-rendezvous": {"UCX_RNDV_THRESH": "100"},
    "ucx-rendezvous": {"RUCT_SHM": "0", "UCX_RNDV_THRESH": "100"},
}


def assert_all_outcomes_were_checked(job):
    assert (job.returncode, job.stderr) == (0, ""), job.stdout + job.stderr
    counts = [int(count) for count in re.findall(r"\d+", job.stdout)]
    assert len(counts) == 5 and min(counts) > 0, job.stdout


@pytest.mark.parametrize("ranks", [2, 5])
@pytest.mark.parametrize("link", LINKS)
def test_random_messages_arrive_whole_and_in_order(ructrun, programs, link, ranks):
    seed = 100 * list(LINKS).index(link) + ranks
    job = ructrun(ranks, programs / "message_property", seed, 80 // ranks, env=LINKS[link])
    assert_all_outcomes_were_checked(job)


def test_the_same_with_more_senders_than_a_rank_polls_directly(ructrun, programs):
    assert_all_outcomes_were_checked(ructrun(20, programs / "message_property", 20, 4))


@pytest.mark.parametrize("flags", [[], ["--grace", "5"]], ids=["plain", "grace"])
def test_the_same_when_wildcards_match_ranks_of_this_host_and_of_others(
    run, build, cluster, programs, flags
):
    command = [build / "bin/ructrun", *flags, "--host", "n1:3,n2:2", "--map-by", "node"]
    job = run(cluster.on("head", *command, programs / "message_property", len(flags), 20))
    assert_all_outcomes_were_checked(job)
