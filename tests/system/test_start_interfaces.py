"""Hosts with several interfaces, of which some lead nowhere."""

import re

import pytest
from starts import column, output_of, start_tracker, workers

# An interface that looks as good as eth0, in one subnet on all hosts, but is linked to none.
DECOY = """ip link add decoy type veth peer name void; ip address add 10.9.0.{}/24 dev decoy
    ip link set void up; ip link set decoy up
    until ip link show decoy | grep -q 'state UP'; do sleep 0.02; done"""

# A second network that works, between n1 and n2.
LINK = """ip link add side netns $(cat /run/hosts/n1) type veth peer name side \
    netns $(cat /run/hosts/n2)"""


@pytest.fixture(scope="module", params=["docker0", "ipv6 docker0"])
def hosts(request, make_cluster):
    made = make_cluster(2, *request.param.split(), slurm=request.param == "docker0")
    if request.param == "docker0":
        made.shell("head", LINK)
        for number, host in enumerate(made.hosts, 1):
            made.shell(host, f"ip address add 10.8.0.{number}/24 dev side; ip link set side up")
        for number, host in enumerate(made.hosts, 1):
            made.shell(host, DECOY.format(number))
            made.shell(host, "until ip link show side | grep -q 'state UP'; do sleep 0.02; done")
    return made


with_two_networks = pytest.mark.parametrize("hosts", ["docker0"], indirect=True, scope="module")


def meet(start, programs, folder, **variables):
    job = {"RUCT_RENDEZVOUS": folder, "RUCT_JOB": "job", "RUCT_SIZE": 2} | variables
    return [start(f"n{rank + 1}", programs / "start", RUCT_RANK=rank, **job) for rank in (0, 1)]


def test_ranks_with_no_launcher_reach_each_other(hosts, programs, tmp_path):
    with workers(hosts) as start:
        assert column(output_of(meet(start, programs, tmp_path)), "name") == "n1 n2"


def test_the_workers_of_a_tracker_reach_each_other(hosts, build, programs):
    with workers(hosts) as start:
        tracker, job = start_tracker(start, build, 3)
        ranks = [start(host, programs / "start", **job) for host in ("head", "n1", "n2")]
        assert column(output_of([tracker, *ranks]), "name") == "head n1 n2"


@with_two_networks
def test_ranks_under_srun_reach_each_other(run, hosts, programs):
    job = run(hosts.on("head", "srun", "-N2", "--mpi=pmi2", programs / "start"))
    assert column(job.stdout, "name") == "n1 n2"


@with_two_networks
@pytest.mark.parametrize("variable", ["RUCT_IFACE", "UCX_NET_DEVICES"])
@pytest.mark.parametrize(("named", "other"), [("side", "eth0"), ("eth0", "side")])
def test_the_data_takes_the_interface_that_is_named(
    hosts, programs, tmp_path, variable, named, other
):
    def sent(interface):
        return int(hosts.shell("n1", f"cat /sys/class/net/{interface}/statistics/tx_bytes"))

    before = sent(named), sent(other)
    with workers(hosts) as start:
        output_of(meet(start, programs, tmp_path, **{variable: named}))
    assert sent(named) - before[0] > 100_000 > sent(other) - before[1]


@with_two_networks
def test_an_interface_that_does_not_exist_is_named(run, hosts, programs):
    job = run(
        hosts.on("head", "srun", "-N2", "--mpi=pmi2", programs / "start"),
        env={"RUCT_IFACE": "eth9"},
    )
    assert job.returncode != 0 and 'RUCT_IFACE is "eth9"' in job.stderr


@with_two_networks
def test_a_labelled_address_belongs_to_its_interface(run, hosts, build):
    hosts.shell("n1", "ip address add 10.8.1.1/24 dev side label side:1")
    tracker = hosts.on("n1", build / "bin/ructrun", "--tracker-only", "-n", "1")
    job = run(tracker, env={"RUCT_IFACE": "side", "RUCT_START_TIMEOUT": "1"})
    hosts.shell("n1", "ip address delete 10.8.1.1/24 dev side")
    assert re.search(r"RUCT_TRACKER='10\.8\.0\.1:\d+,10\.8\.1\.1:\d+'", job.stdout)


def test_ranks_under_ructrun_reach_each_other(run, hosts, build, programs):
    job = run(hosts.on("head", build / "bin/ructrun", "--host", "n1,n2", programs / "start"))
    assert (column(job.stdout, "name"), job.stderr) == ("n1 n2", "")


def test_ucx_is_told_the_size_of_the_job_and_of_the_host(run, build, cluster, programs):
    """By these it chooses between RDMA's transports."""
    command = [build / "bin/ructrun", "--host", "n1:2,n2:1", programs / "steps", "init", "finalize"]
    job = run(cluster.on("head", *command), env={"UCX_LOG_LEVEL": "debug"})
    assert re.findall(r"number of endpoints is (\d+)", job.stderr) == ["3"] * 3
    assert sorted(re.findall(r"endpoints per node is (\d+)", job.stderr)) == ["1", "2", "2"]
