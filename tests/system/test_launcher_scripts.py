"""Lines of job scripts for other launchers: each is done, or refused with the cure."""

import os
import re
import socket

import pytest
from test_cluster_ssh import lines, script

RANK = "$OMPI_COMM_WORLD_RANK"
WHERE = ["sh", "-c", f"echo {RANK} $(hostname) $V"]
BOTH_STREAMS = ["sh", "-c", f"echo out{RANK}; echo err{RANK} >&2"]
# Each core has one CPU, so that a core's number is its CPU's.
SERVER = {"HWLOC_SYNTHETIC": "package:2 l1:4 core:1 pu:1"}


@pytest.fixture
def here(run, build, tmp_path):
    """here("-n 2 --stdin 1", "cat"): the first argument is split at its blanks."""

    def launch(flags, *words, **options):
        return run([build / "bin/mpirun", *flags.split(), *words], cwd=tmp_path, **options)

    return launch


@pytest.fixture
def across(run, build, cluster, tmp_path):
    """The same, on the head of the test hosts."""

    def launch(flags, *words, **options):
        command = [build / "bin/mpirun", *flags.split(), *words]
        return run(cluster.on("head", *command, cwd=tmp_path), **options)

    return launch


def refusal(job):
    assert (job.returncode, job.stdout, job.stderr.count("\n")) == (2, "", 1), job.stderr
    return job.stderr


def cpus(job):
    """Each rank's CPUs, from the tables of --dry-run."""
    assert (job.returncode, job.stderr) == (0, "")
    return " ".join(row.split()[2] for row in job.stdout.split("PROGRAM\n")[1].splitlines())


def as_saved(text):
    """With a byte-order mark, CRLF, and no last newline."""
    return b"\xef\xbb\xbf" + text.strip().replace("\n", "\r\n").encode()


def test_help_fits_a_screen(here):
    text = here("--help").stdout.splitlines()
    assert len(text) <= 35 and max(map(len, text)) <= 100


def test_a_variable_belongs_to_its_program_unless_only_one_has_any(here):
    show = ["sh", "-c", f"echo {RANK} $V $W"]
    job = here("-genv W w -x V=a", *show, ":", "-x", "V=b", *show, ":", *show)
    assert lines(job) == ["0 a w", "1 b w", "2 w"]
    assert lines(here("", *show, ":", "-x", "V=b", "-x", "W=w", *show)) == ["0 b w", "1 b w"]


def test_programs_have_their_own_hosts_and_variables_from_a_file_that_only_ructrun_reads(
    run, build, cluster
):
    programs = "".join(f"-H {h} -n 2 -x V={h} sh -c '{WHERE[2]}'\n" for h in ("n2", "n1"))
    job = run(cluster.on("head", build / "bin/mpirun", "--app", "/dev/stdin"), input=programs)
    assert lines(job) == ["0 n2 n2", "1 n2 n2", "2 n1 n1", "3 n1 n1"]


@pytest.mark.parametrize("flag", ["-configfile", "--app"])
def test_a_program_file_reads_as_people_save_it(here, tmp_path, flag):
    (tmp_path / "sub").mkdir()
    text = f"""
        # It's a comment.
        -genv G g
        -n 1 echo "a  b" '#c' d#e $HOME # Another.

        -np 2 \\
            sh -c 'echo {RANK} $G $V ${{PWD##*/}}' : echo last
    """
    (tmp_path / "programs").write_bytes(as_saved(text))
    job = here(f"-x V=v {flag} programs -wdir sub")
    assert lines(job) == ["1 g v sub", "2 g v sub", "a  b #c d#e $HOME", "last"]


def test_a_program_file_continues_its_lines_as_sh_does(here, tmp_path):
    text = ["echo a,\\", "b", 'echo "c \\', '#d" # e', "echo f\\\\", "echo g"]
    (tmp_path / "programs").write_text("\n".join(text))
    assert lines(here("--app programs")) == ["a,b", "c #d", "f\\", "g"]


def test_a_tune_files_value_may_be_in_single_quotes(here, tmp_path):
    (tmp_path / "tune").write_text("mca_base_env_list = 'A=1;B=2'")
    assert lines(here("-n 1 --tune tune printenv A B")) == ["1", "2"]


def test_a_default_hostfile_is_never_dropped_in_silence(here, tmp_path):
    (tmp_path / "hosts").write_text("localhost slots=3")
    assert lines(here("-genv I_MPI_HYDRA_HOST_FILE hosts echo a")) == ["a"] * 3
    (tmp_path / "hosts").write_text("localhost slots=x")
    job = here("--default-hostfile hosts -H localhost echo a")
    assert (job.returncode, job.stdout) == (0, "a\n") and "line 1" in job.stderr


def test_a_pattern_that_names_the_jobs_log_does_not_empty_it(run, build, tmp_path):
    script = '(echo a; "$0" -n 1 -errfile-pattern /dev/stdout sh -c "echo b >&2"; echo c) >log'
    assert run(["sh", "-c", script, build / "bin/ructrun"], cwd=tmp_path).returncode == 0
    assert (tmp_path / "log").read_text() == "a\nb\nc\n"


@pytest.mark.parametrize(
    ("flag", "text", "cause"),
    [
        ("--app", "true\n-n x true", "f, line 2: -n takes a number"),
        ("--app", "echo 'a", "f, line 1: a quote is not closed"),
        ("--app", "--app f", "--app cannot be in a file"),
        ("--app", "true\n-n 2", "f, line 2: no program follows -n"),
        ("--app", "# true", "f names no program"),
        ("--app", "t\0r\0", "save it as UTF-8"),
        ("--app", "#" * (2**20 + 1), "at most 1 MiB"),
        ("--tune", "btl", "f, line 1: expected -x, -mca or NAME = VALUE"),
        ("-rf", "#" * (2**22 + 1), "at most 4 MiB"),
        ("-rf", "rank 0=localhost", "f, line 1: expected a line such as"),
        ("-rf", "rank 1=localhost slot=0", "f has no line for rank 0"),
        ("-rf", "rank 0=localhost slot=0\n" * 2, "f, line 2: rank 0 is placed twice"),
        ("-rf", "rank 0=localhost slot=1:4", "no core 4: ructrun may use 4 of that socket"),
        ("-rf", "rank 0=+n1 slot=0", "+n1 is not one of"),
        ("-n 2 -rf", "rank 0=localhost slot=0", "the rankfile places only 1"),
        ("-H localhost -rf", "rank 0=other.invalid slot=0", "add it with --host"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_gets_its_line_and_cause(here, tmp_path, flag, text, cause):
    (tmp_path / "f").write_text(text)
    program = [] if flag == "--app" else ["true"]
    assert cause in refusal(here(f"{flag} f", *program, env=SERVER))


def test_a_rankfile_gives_each_rank_its_host_and_cores(across, tmp_path):
    text = "rank 1=+n0 slot=1:0,2 # x\nrank 0 = n2 slot = 1-2\nrank 2=n2 slot=0:*;1:3"
    (tmp_path / "ranks").write_bytes(as_saved(text))
    flags = "-H n1,n2,n3 -x HWLOC_SYNTHETIC --map-by rankfile:file=ranks --display-map"
    job = across(flags, *WHERE, env=SERVER)
    rows = {tuple(line.split()[:3]) for line in lines(job)}
    assert {("0", "n2", "1-2"), ("1", "n1", "4,6"), ("2", "n2", "0-3,7")} <= rows
    assert {("0", "n2"), ("1", "n1"), ("2", "n2")} <= rows and "n3" not in job.stdout


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-n 4 --map-by socket --rank-by core", "0-1 2-3 4-5 6-7"),
        ("--map-by ppr:2:socket --rank-by socket --bind-to core", "0 4 2 6"),
        ("--npersocket 1", "0-3 4-7"),
        ("--npersocket 1 --bysocket", "0-3 4-7"),
        ("--npersocket 1 --bynode", "0-3 4-7"),
        ("--npersocket 1 --map-by socket:PE=2", "0-1 4-5"),
        ("--map-by socket:PE=2 --ppr 1:socket", "0-1 4-5"),
        ("--npersocket 2 --map-by :oversubscribe", "0-1 2-3 4-5 6-7"),
        ("--map-by ppr:1:socket --map-by :PE=3", "0-2 4-6"),
        ("-n 2 --cpu-set 2-5", "2-3 4-5"),
        ("--cpu-list 1,6", "1 6"),
        ("-n 2 --cpu-list 1,6 --bind-to none", "1,6 1,6"),
        ("--cpu-list 6,1-2 --bind-to cpu-list:ordered", "6 1 2"),
        ("--map-by pe-list=7,0,3,4:ordered:PE=2", "0,7 3-4"),
        ("-n 3 -bind-to user:5+7,0-1", "5,7 0-1 5,7"),
        ("-n 2 -bind-to core:3", "0-2 3-5"),
        ("-n 2 --cpus-per-proc 2", "0-1 2-3"),
        ("-n 2 --map-by l1cache", "0 1"),
        ("-n 2 -mca hwloc_base_binding_policy none", "0-7 0-7"),
        ("-n 2 --bind-to-core -mca hwloc_base_binding_policy none", "0 4"),
        ("-n 2 -genv I_MPI_PIN_PROCESSOR_LIST 3,2", "3 2"),
        ("-n 2 -env I_MPI_PIN_DOMAIN core", "0 4"),
        ("-n 2 -x OMPI_MCA_hwloc_base_binding_policy=none", "0-7 0-7"),
        ("-n 4 -genv HYDRA_MAPPING socket", "0-1 4-5 2-3 6-7"),
        ("-env I_MPI_PIN_PROCESSOR_LIST 7 a : -n 3", "7 2-3 4-5 6-7"),
        ("-env I_MPI_PIN_PROCESSOR_LIST 7 a : -bind-to socket", "7 4-7"),
        ("-genv I_MPI_PIN_DOMAIN core a : -bind-to socket b : -n 2", "0 0-3 4 6"),
        ("-env I_MPI_PIN_DOMAIN node -genv I_MPI_PIN_DOMAIN core a :", "0-7 4"),
        ("-genv I_MPI_PIN 0 a : -env I_MPI_PIN 1", "0-7 4-7"),
        ("-x I_MPI_PIN_DOMAIN=core a :", "0 4"),
        ("-x I_MPI_PIN_DOMAIN=core a : -x A=1", "0 4-7"),
        ("-env I_MPI_PERHOST 2", "0-3 4-7"),
        ("-mca hwloc_base_binding_policy core a : -mca hwloc_base_binding_policy none", "0 0-7"),
        ("--bind-to core a : --bind-to socket", "0 4-7"),
        ("-n 2 --map-by slot:PE=3 a : -n 2 --map-by core", "0-2 3-5 6 7"),
        ("--cpu-set 7 a : -n 2 --cpu-set 0-3", "7 0-1 2-3"),
    ],
)
def test_ranks_get_the_cpus_that_were_asked_for(here, flags, expected):
    assert cpus(here(f"--dry-run {flags} true", env=SERVER)) == expected


MAPPING = "OMPI_MCA_rmaps_base_mapping_policy"
CPU_LIST = "I_MPI_PIN_PROCESSOR_LIST"


@pytest.mark.parametrize(
    ("settings", "flags", "expected"),
    [
        ("I_MPI_PERHOST=1", "--map-by ppr:4:node", "0-1 2-3 4-5 6-7"),
        ("I_MPI_PERHOST=1", "-H localhost --npersocket 1", "0-3 4-7"),
        ("I_MPI_PERHOST=1", "-H localhost,localhost --map-by seq", "0-3 4-7"),
        ("I_MPI_PERHOST=2", "--map-by socket:PE=1", "0 4"),
        (f"{CPU_LIST}=0,1", "-n 2 --map-by slot:PE=2", "0-1 2-3"),
        (f"{CPU_LIST}=0,1", "-n 2 --cpus-per-rank 2", "0-1 2-3"),
        (f"{CPU_LIST}=0,1", "-n 2 --map-by socket", "0-3 4-7"),
        (f"{CPU_LIST}=0,1", "-n 2 --map-by node", "0 1"),
        (f"{CPU_LIST}=0", "--cpu-list 1", "1"),
        ("I_MPI_PIN=0", "-n 2 --map-by slot:PE=2", "0-1 2-3"),
        ("I_MPI_PIN=0", "--rankfile ranks", "5"),
        ("I_MPI_PIN=0", "--npersocket 1", "0-7 0-7"),
        ("I_MPI_PIN=0", "--map-by slot:PE=2 a : --map-by slot", "0-1 0-7"),
        ("I_MPI_PIN_DOMAIN=socket", "-n 2 --cpus-per-rank 2", "0-1 2-3"),
        ("I_MPI_PIN_DOMAIN=core", "-bind-to none a : -bind-to socket b : -n 2", "0-7 0-3 4 6"),
        ("OMPI_MCA_rmaps=seq", "-H localhost -N 2", "0-3 4-7"),
        ("OMPI_MCA_rmaps_base_ranking_policy=core", "-H localhost --map-by seq", "0-7"),
        ("OMPI_MCA_orte_rankfile=ranks", "--npersocket 1", "0-3 4-7"),
        ("OMPI_MCA_orte_rankfile=ranks", "--bind-to core", "5"),
        ("OMPI_MCA_orte_output_filename=out", "-n 1 -outfile-pattern out.%r", "0-7"),
        (f"{MAPPING}=ppr:1:node", "--map-by :oversubscribe", "0-7"),
        (f"{MAPPING}=ppr:1:socket:PE=3", "--cpus-per-rank 2", "0-1 4-5"),
        ("I_MPI_PIN=0 I_MPI_PIN_DOMAIN=core", "-n 2", "0-7 0-7"),
        (f"I_MPI_PIN=off {CPU_LIST}=3,2", "-n 2", "0-7 0-7"),
        (f"I_MPI_PIN_DOMAIN=core {CPU_LIST}=3,2", "-n 2", "0 4"),
        ("I_MPI_PIN=0 I_MPI_PIN_DOMAIN=core", "-n 2 -genv I_MPI_PIN 1", "0 4"),
        ("", "--cpu-list 0-1 -env OMPI_MCA_hwloc_base_cpu_set 6 a :", "0 1"),
        ("", f"--cpus-per-rank 2 -env {MAPPING} slot:PE=3 a :", "0-1 2-3"),
        ("", "-n 2 -genv I_MPI_PIN 0 -env I_MPI_PIN_DOMAIN core", "0-7 0-7"),
    ],
)
def test_a_setting_yields_only_to_what_decides_the_same(here, tmp_path, settings, flags, expected):
    (tmp_path / "ranks").write_text("rank 0=localhost slot=5")
    variables = [setting.split("=", 1) for setting in settings.split()]
    for order in (variables, variables[::-1]):
        assert cpus(here(f"--dry-run {flags} true", env=SERVER | dict(order))) == expected


@pytest.mark.parametrize(
    ("flags", "warning"),
    [
        ("--npersocket 1 --map-by core", "of --map-by only the modifiers count"),
        ("--map-by ppr:3:node --npersocket 1", "of --map-by only the modifiers count"),
        ("-env I_MPI_PERHOST 4 echo a :", "ignoring I_MPI_PERHOST for a program that has no -n"),
        ("-env I_MPI_JOB_TIMEOUT 600 echo a :", "I_MPI_JOB_TIMEOUT is for the whole job"),
    ],
)
def test_what_is_followed_only_in_part_gets_a_line(here, flags, warning):
    job = here(f"{flags} echo a", env=SERVER)
    assert (job.returncode, job.stdout, job.stderr.count("\n")) == (0, "a\na\n", 1)
    assert warning in job.stderr


def test_open_mpis_qualifiers_are_no_part_of_a_name(here, tmp_path):
    for flags, folder in [("--output dir=a:nocopy", "a"), ("--output-filename 1:30", "1:30")]:
        assert lines(here(f"-n 1 {flags} echo hi")) == []
        assert (tmp_path / folder / "rank.0/stdout").read_text() == "hi\n"
    (tmp_path / "r:f").write_text("rank 0=localhost slot=1\nrank 1=localhost slot=2")
    env = {"HWLOC_SYNTHETIC": "core:4 pu:2"}
    flags = "--dry-run -H localhost:1 --map-by rankfile:file=r:f"
    for qualifier, expected in [
        ("", "2-3 4-5"),
        (":OVERSUBSCRIBE", "2-3 4-5"),
        (":hwtcpus", "1 2"),
    ]:
        assert cpus(here(f"{flags}{qualifier} true", env=env)) == expected
    assert "more ranks than slots" in refusal(here(f"{flags}:nooversubscribe true", env=env))


def test_a_list_of_cpus_really_binds(here):
    last = max(os.sched_getaffinity(0))
    show = ["grep", "Cpus_allowed_list", "/proc/self/status"]
    assert lines(here(f"-n 1 -bind-to user:{last}", *show)) == [f"Cpus_allowed_list:\t{last}"]
    assert lines(here("-n 1 --use-hwthread-cpus --cpu-set 0 nproc")) == ["1"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--cpu-set 8", "there is no core 8: ructrun may use 8 on this host"),
        ("--cpu-set 3-1", "is not a list of CPUs"),
        ("-n 3 --cpu-list 0,1 --bind-to cpu-list:ordered", "has only 2 CPUs"),
        ("-bind-to user:9", "may not use CPU 9, but only 0-7"),
        ("-n 9 --nooversubscribe", "9 ranks do not fit on 8 CPUs"),
        ("-H localhost -n 9 --nooversubscribe", "9 ranks do not fit on 8 CPUs"),
        ("--map-by socket a : --map-by core", "use a --rankfile"),
        ("--output dir=a:copy", "drop every qualifier but :nocopy"),
        ("--output-filename a:nojobid,nocopy", "drop every qualifier but :nocopy"),
        ("--map-by rankfile:file=f:PE=2", "give the file to --rankfile"),
        ("--map-by rankfile:file=f:hwtcpus:oversubscribe", "give the file to --rankfile"),
        ("--nolocal", "name others with --host"),
        ("-n 2 --stdin 2", "the last rank is 1"),
    ],
)
def test_what_cannot_be_done_is_refused(here, flags, cause):
    assert cause in refusal(here(f"{flags} true", env=SERVER))


def test_the_command_line_beats_a_tune_file_and_that_the_environment(here, tmp_path):
    text = '-x A=tune -x B=tune\n--mca btl "^tcp"\nrmaps_base_mapping_policy = "slot:PE=2"'
    (tmp_path / "tune").write_bytes(as_saved(text))
    env = SERVER | {
        "OMPI_MCA_mca_base_env_list": "A=env;B=env;C=x y\r",
        "OMPI_MCA_rmaps_base_mapping_policy": "slot:PE=3",
    }
    job = here("-n 1 -x A=line --tune tune", "sh", "-c", "echo $A $B $C", env=env)
    assert lines(job) == ["line tune x y"]
    for flags, first in [("", "0-2"), ("--tune tune", "0-1"), ("--map-by core --tune tune", "0")]:
        assert cpus(here(f"--dry-run -n 1 {flags} true", env=env)) == first


def test_a_setting_is_quiet_if_it_cannot_matter_and_otherwise_gets_one_line(here):
    env = {
        "OMPI_MCA_pml": "ucx",
        "PRTE_MCA_plm_slurm_args": "--external-launcher",
        "HYDRA_LAUNCHER_EXTRA_ARGS": "--external-launcher",
        "I_MPI_ROOT": "/opt",
        "OMPI_MCA_rmaps_base_mapping_policy": "dist",
    }
    job = here("-n 2 -mca btl ^openib -mca coll_hcoll_enable 0 -mca frob 1 echo ran", env=env)
    assert (job.returncode, job.stdout) == (0, "ran\nran\n")
    unknown, bad = job.stderr.splitlines()
    assert unknown == "ructrun: ignoring -mca frob: ructmpi has nothing like it"
    assert bad.startswith("ructrun: ignoring OMPI_MCA_rmaps_base_mapping_policy: --map-by takes")


def test_variables_for_binding_hosts_and_networks_that_cannot_be_followed_get_a_line(here):
    names = ["I_MPI_PIN_ORDER", "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST", "I_MPI_HYDRA_HOSTS_GROUP"]
    names += ["I_MPI_TCP_NETMASK", "HYDRA_MEMBIND", "MPIEXEC_PORT_RANGE", "MPIR_CVAR_PORTRANGE"]
    job = here("-n 1 true", env=dict.fromkeys(names, "1"))
    assert job.returncode == 0
    assert sorted(re.findall(r"ignoring (\w+): ", job.stderr)) == sorted(names)


def test_the_users_own_mca_file_counts_least(here, tmp_path):
    file = tmp_path / ".openmpi/mca-params.conf"
    file.parent.mkdir()
    file.write_bytes(as_saved("# Mine.\nbtl = ^tcp\nrmaps_base_mapping_policy = slot:PE=2"))
    env = SERVER | {"HOME": str(tmp_path)}
    assert cpus(here("--dry-run -n 1 true", env=env)) == "0-1"
    variable = {"OMPI_MCA_rmaps_base_mapping_policy": "socket"}
    assert cpus(here("--dry-run -n 1 true", env=env | variable)) == "0-3"
    (tmp_path / "hosts").write_text("localhost:3")
    file.write_text("orte_default_hostfile = hosts")
    assert lines(here("echo a", env=env)) == ["a"] * 3
    file.write_text("nonsense")
    job = here("-n 1 echo ran", env=env)
    assert (job.returncode, job.stdout) == (0, "ran\n") and f"{file}, line 1" in job.stderr


def test_hydras_order_of_hosts_is_kept_or_its_loss_is_told(across, tmp_path):
    (tmp_path / "hosts").write_text("n1\nn2\nn1\n")
    assert lines(across("-f hosts --map-by seq", *WHERE)) == ["0 n1", "1 n2", "2 n1"]
    job = across("-f hosts", *WHERE)
    assert sorted(job.stdout.splitlines()) == ["0 n1", "1 n1", "2 n2"]
    assert "--map-by seq gives each entry one rank" in job.stderr


def test_cpus_or_interfaces_that_a_setting_names_and_a_host_lacks_get_a_line(here, across):
    env = SERVER | {"I_MPI_PIN_PROCESSOR_LIST": "1,9"}
    job = here("-n 2 --dry-run true", env=env)
    assert job.returncode == 0 and "may not use CPU 9" in job.stderr
    assert re.findall(r"^\d +\S+ +(\S+)", job.stdout.split("PROGRAM")[1], re.M) == ["0-3", "4-7"]
    job = across("-H n1:2 -x HWLOC_SYNTHETIC -mca oob_tcp_if_include nosuch0 hostname", env=env)
    assert (job.returncode, job.stdout) == (0, "n1\nn1\n")
    assert "ignoring oob_tcp_if_include" in job.stderr
    assert "on n1, ignoring a setting's list of CPUs" in job.stderr


def test_a_programs_hostfile_is_read_once(here):
    job = here("-f /dev/stdin echo a : -H localhost echo b", input="localhost")
    assert lines(job) == ["a", "b"]


def test_settings_choose_the_remote_shell_and_the_network(across, programs, tmp_path):
    script(tmp_path / "mine", 'echo "$1" >used; shift; exec ssh "$@"')
    flags = "-H n1,n2 -mca plm_rsh_agent ./mine -mca plm_rsh_args word -mca btl_tcp_if_include"
    steps = [programs / "steps", "init", "barrier", "finalize"]
    flags = f"-mca oob_tcp_if_exclude lo,docker0 {flags}"
    assert lines(across(flags, "nosuch0,10.77.0.0/16", *steps)) == []
    assert (tmp_path / "used").read_text() == "word\n"
    job = across("-H n1,n2 -iface nosuch0", *steps)
    assert job.returncode == 1 and 'RUCT_IFACE is "nosuch0"' in job.stderr


def test_options_name_the_default_hostfile_and_the_launcher(across, tmp_path):
    (tmp_path / "hosts").write_text("n2 slots=2")
    flags = "--default-hostfile hosts -mca plm rsh -mca plm_rsh_args"
    assert lines(across(flags, "-E ssh.log", *WHERE)) == ["0 n2", "1 n2"]
    assert (tmp_path / "ssh.log").exists()
    for flags in ("-launcher fork", "-bootstrap nosuch", "-mca plm isolated"):
        assert flags.split()[-1] in refusal(across(f"{flags} -H n2 true"))


def test_a_setting_for_interfaces_reaches_the_ranks_unless_ours_is_set(here):
    show = "-n 1 printenv RUCT_IFACE"
    env = {"OMPI_MCA_btl_tcp_if_exclude": "lo,docker0"}
    assert lines(here(show, env=env)) == ["^lo,docker0"]
    assert lines(here(show, env=env | {"RUCT_IFACE": "ib0"})) == ["ib0"]


def test_a_hostfiles_max_slots_are_a_limit(here, tmp_path):
    (tmp_path / "hosts").write_text("localhost slots=1 max_slots=2")
    assert lines(here("-n 2 -f hosts echo a")) == ["a", "a"]
    assert lines(here("-f hosts --map-by ppr:1:socket echo a", env=SERVER)) == ["a", "a"]
    (tmp_path / "ranks").write_text("".join(f"rank {i}=localhost slot=0\n" for i in range(3)))
    for flags in ("-n 3", "--map-by ppr:2:core", "-n 3 --npersocket 2", "-rf ranks"):
        assert "raise max_slots=" in refusal(here(f"{flags} -f hosts true", env=SERVER))


def test_slots_that_are_given_count_for_more_than_cpus(across, tmp_path):
    (tmp_path / "hosts").write_text("n1:9")
    flags = "-x HWLOC_SYNTHETIC --nooversubscribe --dry-run"
    assert across(f"{flags} --default-hostfile hosts true", env=SERVER).returncode == 0
    assert "do not fit on 8 CPUs" in refusal(across(f"{flags} -H n1 -n 9 true", env=SERVER))


def test_path_is_searched_first(here, tmp_path):
    (tmp_path / "bin").mkdir()
    script(tmp_path / "bin/hostname", "echo mine")
    assert lines(here("-n 1 --path nowhere:bin hostname")) == ["mine"]


@pytest.mark.parametrize("on_hosts", [False, True])
def test_stdin_goes_to_the_ranks_that_are_named(request, on_hosts):
    launch = request.getfixturevalue("across" if on_hosts else "here")
    flags = "-n 3 -H n1,n2:2" if on_hosts else "-n 3"
    # Rank 1 never reads, which must not hold the others up.
    count = ["sh", "-c", f"[ {RANK} = 1 ] || echo {RANK} $(wc -c)"]
    size = 200_000
    for who, first, last in [("2", 0, size), ("none", 0, 0), ("all", size, size)]:
        job = launch(f"{flags} --stdin {who}", *count, input="x" * size)
        assert lines(job) == [f"0 {first}", f"2 {last}"]


def test_lines_get_a_pattern_and_the_time(here):
    job = here("-n 1 --timestamp-output -prepend-pattern %r%%%g@%h+%t:", *BOTH_STREAMS)
    prefix = rf"\[\d{{4}}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{{3}}\] 0%0@{socket.gethostname()}\+\d+:"
    assert re.fullmatch(f"{prefix}out0\n", job.stdout)
    assert re.fullmatch(f"{prefix}err0\n", job.stderr)


def test_merged_stderr_keeps_its_order_and_leaves_ructruns_messages_out(here):
    job = here("-n 1 --merge-stderr-to-stdout", "sh", "-c", "echo a; echo b >&2; echo c; exit 3")
    assert (job.returncode, job.stdout) == (3, "a\nb\nc\n") and "rank 0" in job.stderr


def test_output_goes_to_files_by_rank_by_host_or_for_the_job(here, across, tmp_path):
    def saved(name):
        return sorted((tmp_path / name).read_text().splitlines())

    for name in ("n1.log", "all"):
        (tmp_path / name).write_text("stale\n")
    job = here("-n 2 -outfile-pattern logs/o.%r", *BOTH_STREAMS)
    assert (job.stdout, sorted(job.stderr.split())) == ("", ["err0", "err1"])
    assert (saved("logs/o.0"), saved("logs/o.1")) == (["out0"], ["out1"])
    assert lines(across("-H n1:2,n2 -errfile-pattern %h.log", *BOTH_STREAMS))[2] == "out2"
    assert (saved("n1.log"), saved("n2.log")) == (["err0", "err1"], ["err2"])
    assert lines(across("-H n1,n2 -l -outfile all -errfile all", *BOTH_STREAMS)) == []
    assert saved("all") == ["[0] err0", "[0] out0", "[1] err1", "[1] out1"]
    job = here("-n 1 -errfile-pattern all", "sh", "-c", "echo why >&2; exit 3")
    assert saved("all") == ["why"] and "rank 0" in job.stderr


def test_every_exit_status_can_be_shown(here):
    job = here("-n 3 -print-all-exitcodes true")
    assert (job.returncode, job.stderr) == (0, "ructrun: ranks 0-2: exit status 0\n")
    assert here("-n 1 -print-all-exitcodes false").stderr.endswith("rank 0: exit status 1\n")


def test_the_time_limit_ends_the_job_with_a_report(here):
    job = here("-n 2 sleep 600", env={"MPIEXEC_TIMEOUT": "1"})
    heading, report, *_, cause = job.stderr.splitlines()
    assert job.returncode == 110 and "at the time limit" in heading and "ranks 0-1" in report
    assert cause.startswith("ructrun: the job has reached its time limit of 1 s")
    assert lines(here("-n 1 --timeout 600 sleep 1.1", env={"MPIEXEC_TIMEOUT": "1"})) == []


def test_the_time_limit_covers_a_launch_that_hangs(here, tmp_path):
    script(tmp_path / "stuck", "exec sleep 600")
    job = here("--timeout 1 --rsh ./stuck -H other.invalid true")
    assert job.returncode == 110 and "time limit of 1 s" in job.stderr
