"""The test hosts themselves, on which the other tests of clusters rely."""


def test_ssh_reaches_a_host_with_its_own_name_and_address(run, cluster):
    job = run(cluster.on("head", "ssh", "n2", "hostname; hostname -i"))
    assert job.stdout.split() == ["n2", "10.77.0.2"]


def test_srun_reaches_every_node(run, slurm):
    job = run(slurm.on("head", "srun", "-N3", "hostname"))
    assert sorted(job.stdout.split()) == slurm.hosts
