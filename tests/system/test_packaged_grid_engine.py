"""ructrun in the jobs of a real Grid Engine."""

import grid_engine
import pytest
from cluster import Unavailable
from test_cluster_ssh import script

SCRIPT = """export MINE=mine TMPDIR=/first_hosts
if [ "$PE" = loose ]; then
    "$1" true
    export HYDRA_LAUNCHER=ssh
fi
"$1" sh -c 'echo $PMI_RANK $(hostname) $MINE ${SSH_CLIENT:+ssh} $TMPDIR'
"$1" "$2" init barrier hello finalize
"""


def test_agents_start_through_qrsh_or_else_the_user_is_told_of_ssh(
    run, build, programs, make_cluster, tmp_path, unsanitized
):
    cluster = make_cluster(2)
    try:
        env = grid_engine.start(cluster)
    except Unavailable as reason:
        pytest.skip(str(reason))
    job = [script(tmp_path / "job", SCRIPT), build / "bin/ructrun", programs / "steps"]

    def submit(environment):
        qsub = f"qsub -sync y -cwd -o {environment}.out -e {environment}.err -pe {environment} 4"
        done = run(cluster.on("head", *qsub.split(), *job, cwd=tmp_path), env=env, timeout=120)
        out, err = ((tmp_path / f"{environment}.{end}").read_text() for end in ("out", "err"))
        assert done.returncode == 0, done.stdout + err
        assert sorted(out.splitlines()[4:]) == [f"{rank} of 4" for rank in range(4)]
        ranks = [line.split() for line in sorted(out.splitlines()[:4])]
        assert sorted(words[1] for words in ranks[::2]) == cluster.hosts
        return [" ".join(words[2:]) for words in ranks], err

    first = ["mine /first_hosts"] * 2
    assert submit("tight") == (first + ["mine /dev/shm/1.1.all.q"] * 2, "")
    ranks, err = submit("loose")
    assert ranks == first + ["mine ssh"] * 2
    assert "(-launcher ssh uses ssh in place of qrsh): " in err
