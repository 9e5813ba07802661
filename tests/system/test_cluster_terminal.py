"""A job of several hosts at a terminal. The hosts are this one, so no namespace is needed."""

import pytest
from jobs import eventually, gone, state
from test_cluster_ssh import script
from test_launcher_streams import interactive_shell


@pytest.fixture
def ructrun(tmp_path):
    shell = script(tmp_path / "rsh", 'exec sh -c "$2"')
    return f"RUCT_IFACE=lo ructrun --rsh {shell} -H a.test,b.test"


def test_rank_0_reads_the_terminal_and_every_rank_writes_to_one(build, ructrun):
    with interactive_shell(build) as type_in:
        rank = "test -t 1 && echo tty; read -r word && echo got $word; true"
        type_in(f"{ructrun} sh -c '{rank}'\n", "tty\r\n", 2)
        assert type_in("typed\n", "READY>") == "got typed\r\nREADY>"


def test_ctrl_z_stops_every_rank_and_leaves_the_terminal_to_the_shell(build, ructrun):
    with interactive_shell(build) as type_in:
        ranks = type_in(f"{ructrun} sh -c 'echo $$; exec sleep 60'\n", "\n", 2).split()
        type_in("\x1a", "Stopped")
        eventually(lambda: all(state(pid) == "T" for pid in ranks))
        type_in("echo sh''ell\n", "shell")
        type_in("fg\n", "sleep 60")
        eventually(lambda: all(state(pid) == "S" for pid in ranks))
        type_in("\x03", "the job was ended by signal 2 (SIGINT)")
        assert gone(ranks)
