"""Collectives across hosts, for even and uneven placements."""

import re

import pytest

PLACEMENTS = {
    "even": ["--host", "n1:2,n2:2"],
    "uneven": ["--host", "n1:1,n2:3,n3:2"],
    "dealt": ["--host", "n1:3,n2:2", "--map-by", "node"],
}


@pytest.fixture
def across(run, build, cluster, programs):
    def launch(placement, program, *arguments, **options):
        command = [build / "bin/ructrun", *PLACEMENTS[placement], programs / program, *arguments]
        job = run(cluster.on("head", *command), timeout=120, **options)
        assert job.returncode == 0, job.stdout + job.stderr
        return job

    return launch


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_random_collectives_agree_with_a_serial_model(across, placement):
    job = across(placement, "random_collectives", 5, 60, env={"RUCT_STATS": "1"})
    by_host = set(re.findall(r"MPI_(\w+) +by-host", job.stderr))
    assert by_host == {"Barrier", "Bcast", "Reduce", "Allreduce", "Allgather"}


@pytest.mark.parametrize("placement", ["even", "dealt"])
def test_allreduce_agrees_with_a_serial_loop_on_every_type(across, placement):
    assert across(placement, "allreduce_property", 9, 150).stdout == "150 cases agree\n"


@pytest.mark.parametrize("placement", ["uneven", "dealt"])
def test_reproducible_bits_do_not_depend_on_the_placement(across, placement):
    job = across(placement, "serial_bits", env={"RUCT_REPRODUCIBLE": "1"})
    assert job.stdout == "0 differ\n"


def test_reproducible_collectives_agree_with_a_serial_model(across):
    across("dealt", "random_collectives", 7, 40, env={"RUCT_REPRODUCIBLE": "1"})


@pytest.mark.parametrize("placement", ["even", "uneven"])
def test_an_allreduce_of_several_waves_is_right(across, placement):
    assert across(placement, "allreduce_waves").stdout == "0 wrong\n"


def test_a_long_allreduce_leaves_each_host_once(run, build, cluster, programs):
    def sent():
        return int(cluster.shell("n1", "cat /sys/class/net/eth0/statistics/tx_bytes"))

    before = sent()
    command = [build / "bin/ructrun", "--host", "n1:3,n2:3", "--map-by", "node"]
    job = run(cluster.on("head", *command, programs / "side_effects", "ports"))
    assert job.returncode == 0, job.stderr
    # The program reduces one vector, and then each of the host's three ranks sends it on.
    vector = 512 << 10
    assert 4 * vector < sent() - before < 4.25 * vector
