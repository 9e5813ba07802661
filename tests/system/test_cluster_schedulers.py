"""ructrun in the jobs of PBS, Torque, LSF and Kubeflow, which are imitated: their variables are set
by hand, and their remote commands are scripts that reach the test hosts with ssh."""

import pytest
from test_cluster_ssh import lines, script

WHERE = ["sh", "-c", "echo $PMI_RANK $(hostname) ${VIA:-ssh} $MINE"]

# As under PBS, the program gets no shell, no stdin and none of the caller's variables.
TASK_MANAGER = """host=$1; shift
stat -c %a "$4" >>"$HOME/modes"
exec ssh -n "$host" env VIA="${0##*/}" "$(printf "'%s' " "$@")"
"""
COMMANDS = {
    "pbs_tmrsh": TASK_MANAGER,
    "pbsdsh": '[ "$1" = -h ] || exit 2; shift\n' + TASK_MANAGER,
    "blaunch": 'exec ssh "$1" "export VIA=blaunch$CUDA_VISIBLE_DEVICES; $2"\n',
}


@pytest.fixture
def in_job(run, build, cluster, tmp_path):
    """in_job("pbsdsh", {variables}, word, ...) runs ructrun on head, with that command at hand."""
    (tmp_path / "nodes").write_text("n1\nn1\nn2\n")
    (tmp_path / "bin").mkdir()

    def launch(command, env, *words):
        if command:
            script(tmp_path / "bin" / command, COMMANDS[command])
        env = {"HOME": str(tmp_path), "PATH": f"{tmp_path}/bin:/usr/bin:/bin", "MINE": "x"} | env
        return run(cluster.on("head", build / "bin/ructrun", *words, cwd=tmp_path), env=env)

    return launch


PBS = {"PBS_JOBID": "1.head", "PBS_NODEFILE": "nodes"}
LSF = {"LSB_JOBID": "1", "LSB_MCPU_HOSTS": "n1 2 n2 1", "CUDA_VISIBLE_DEVICES": "3"}


@pytest.mark.parametrize(
    "command, env", [("pbs_tmrsh", PBS), ("pbsdsh", PBS), ("blaunch", LSF), ("", PBS)]
)
def test_ranks_get_the_allocation_and_the_scripts_variables(in_job, command, env, tmp_path):
    via = command or "ssh"
    assert lines(in_job(command, env, *WHERE)) == [
        f"0 n1 {via} x",
        f"1 n1 {via} x",
        f"2 n2 {via} x",
    ]
    if command.startswith("pbs"):
        assert (tmp_path / "modes").read_text() == "600\n600\n"
    assert not list(tmp_path.glob(".ructrun*"))


def test_a_script_may_name_the_schedulers_command_or_ssh(in_job):
    named = in_job("pbs_tmrsh", PBS, "--rsh", "bin/pbs_tmrsh", "-H", "n2", *WHERE)
    assert lines(named) == ["0 n2 pbs_tmrsh x"]
    ssh = in_job("pbs_tmrsh", PBS | {"I_MPI_HYDRA_BOOTSTRAP": "ssh"}, "-H", "n2", *WHERE)
    assert lines(ssh) == ["0 n2 ssh x"]


def test_a_command_that_fails_is_quoted_with_the_way_round_it(in_job, tmp_path):
    script(tmp_path / "bin/pbs_tmrsh", "echo tm_init: TM_ENOTCONNECTED >&2; exit 255")
    job = in_job("", PBS, "-n", 1, "true")
    assert (job.returncode, job.stderr) == (
        1,
        "ructrun: cannot start an agent on n1 (-launcher ssh uses ssh in place of pbs_tmrsh): "
        "tm_init: TM_ENOTCONNECTED\n",
    )
    assert not list(tmp_path.glob(".ructrun*"))


def test_kubeflows_hostfile_is_used_but_not_by_a_ructrun_that_is_a_rank(in_job, build, tmp_path):
    (tmp_path / "hosts").write_text("head slots=1\nn3 slots=0\nw.2.test slots=1\n")
    env = {"OMPI_MCA_orte_default_hostfile": str(tmp_path / "hosts")}
    job = in_job("", env, build / "bin/ructrun", "-n", 2, "hostname")
    assert lines(job) == ["head", "head", "n2", "n2"]


def test_a_hostfiles_user_and_port_reach_ssh(in_job, tmp_path):
    (tmp_path / "hosts").write_text("n1 user=root port=22\nn2 port=2222\n")
    assert lines(in_job("", {}, "-f", "hosts", "-H", "n1", "hostname")) == ["n1"]
    assert "n2 port 2222" in in_job("", {}, "-f", "hosts", "-H", "n2", "true").stderr
