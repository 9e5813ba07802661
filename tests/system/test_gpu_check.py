"""scripts/gpu-check, and the archive that it packs."""

import re
import shutil
import sys
from pathlib import Path

import peers
import pytest
from conftest import ROOT

GPU_CHECK = ROOT / "scripts/gpu-check"
TIME = r"[\d.]+ \([\d.]+\)"

# Its arguments are the paths to hide, then --, then a command.
HIDE = """
while [ "$1" != -- ]; do
    if [ -d "$1" ]; then mount -t tmpfs none "$1"; fi
    if [ -f "$1" ]; then mount --bind /dev/null "$1"; fi
    shift
done
shift
exec "$@"
"""

# It finds a fault in `calls`, and only notes the other programs.
SANITIZER = """#!/bin/sh
echo "checking $*"
case $* in */calls*) exit 9 ;; esac
"""

# The wrapper and launcher of another MPI. It must not be given the archive's libraries.
OTHER_MPI = """#!/bin/sh
case $LD_LIBRARY_PATH in *runtime*) exit 1 ;; esac
LD_LIBRARY_PATH=$UNPACKED/runtime/lib:$LD_LIBRARY_PATH exec "$UNPACKED/build/bin/${0##*/}" "$@"
"""


def write_script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def what_a_bare_machine_lacks(run, build):
    listed = run(["/sbin/ldconfig", "-p"]).stdout
    libraries = re.findall(r"lib(?:uc[mpst]|hwloc)\.so\.\d+ .*=> (.*)", listed)
    assert len(libraries) >= 5, listed
    packages = Path(pytest.__file__).parents[1]
    return [*libraries, packages, peers.place_of("openmpi5"), build, ROOT]


@pytest.fixture
def gpu_machine(simulated, run, build, tmp_path):
    """The environment of one with two GPUs, compute-sanitizer, and NCCL in a Python environment."""
    stand_in = build / "tests/cuda_sim/nccl/libnccl.so.2"
    if not stand_in.exists():
        pytest.skip("the stand-in for NCCL was not built: it needs nccl.h")
    driver, venv = tmp_path / "driver", tmp_path / "venv"
    driver.mkdir()
    for library in simulated.driver[0].glob("*.so.1"):
        shutil.copy(library, driver)
    assert run([sys.executable, "-m", "venv", "--without-pip", venv]).returncode == 0
    nccl = next(venv.glob("lib/*/site-packages")) / "nvidia/nccl/lib"
    nccl.mkdir(parents=True)
    shutil.copy(stand_in, nccl)
    write_script(venv / "bin/compute-sanitizer", SANITIZER)
    return {
        "PATH": f"{venv}/bin:/usr/bin:/bin",
        "LD_LIBRARY_PATH": str(driver),
        "CUDA_SIM_DEVICES": "2",
        "TMPDIR": str(tmp_path),
    }


def test_the_archive_needs_nothing_else_and_goes_on_after_a_failure(
    unsanitized, gpu_machine, run, build, tmp_path
):
    unshare = ["unshare", "--mount", "--net"]
    if (trial := run([*unshare, "true"])).returncode != 0:
        pytest.skip(f"needs namespaces, and so root: {trial.stderr.strip()}")
    packed = run([GPU_CHECK, "--pack", build], cwd=tmp_path, timeout=600)
    assert packed.returncode == 0, packed.stderr
    archive = tmp_path / "ructmpi-gpu-check.tar.gz"
    assert archive.stat().st_size < 30 << 20

    place = tmp_path / "any where"
    place.mkdir()
    assert run(["tar", "xf", archive, "-C", place]).returncode == 0
    unpacked = place / "ructmpi-gpu-check"
    for tool in ("mpicc", "mpiexec"):
        write_script(tmp_path / "other/bin" / tool, OTHER_MPI)
    hidden = [*unshare, "sh", "-ec", HIDE, "sh", *what_a_bare_machine_lacks(run, build), "--"]
    options = ["--only", "long_message_arrives", "--sizes", 8, "--mpi", tmp_path / "other"]
    env = gpu_machine | {"UNPACKED": str(unpacked)}
    done = run([*hidden, unpacked / "gpu-check", *options], env=env, cwd=place, timeout=480)

    report = (place / "gpu-check-report.txt").read_text()
    summary, details = report.split("\n\n== Details")
    assert done.returncode == 1 and done.stdout.startswith(summary), report
    assert summary.split("== Result")[1].splitlines()[1:] == [
        "FAILED: compute-sanitizer on calls device with RUCT_ALLREDUCE=auto"
    ], report
    assert re.search(r"^2 passed, \d+ deselected", summary, re.M), report
    assert "kernels with RUCT_ALLREDUCE=auto: no errors" in summary and "checking --" in details
    for setting, used in [("auto", "gpu-direct"), ("gpu-ring", "gpu-ring:ipc"), ("nccl", "nccl")]:
        assert f"RUCT_ALLREDUCE={setting} used {used}\n" in summary, report
    assert re.search(rf"^ +8( +{TIME}){{6}} +[\d.]+x +\d+%$", summary, re.M), report
    assert "this driver is the simulated one" in summary.lower()
    assert len(re.findall(r"^ *[a-z]+ +[08] +[\d.]+ +[\d.]+ +[\d.]+x$", summary, re.M)) == 5, report


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--sizes", "1 MiB"], "it takes numbers of bytes"),
        (["--sizes", "7"], "a multiple of 4 bytes"),
        (["--mpi", "/nowhere"], "/nowhere holds no bin/mpicc"),
        (["--output", "/nowhere/report"], "No such file or directory: '/nowhere/report'"),
    ],
)
def test_bad_arguments_are_refused_before_anything_runs(
    simulated, run, build, arguments, complaint
):
    done = run([GPU_CHECK, *arguments, build])
    assert done.returncode != 0 and done.stdout == "" and complaint in done.stderr


def test_without_a_gpu_the_host_is_still_timed(simulated, unsanitized, run, build, tmp_path):
    env = {"LD_LIBRARY_PATH": str(simulated.driver[0]), "CUDA_SIM_DEVICES": "0"}
    for tool in ("mpicc", "mpiexec"):
        write_script(tmp_path / "broken/bin" / tool, "#!/bin/sh\necho no licence; exit 3")
    options = ["--sizes", 8, "--mpi", tmp_path / "broken"]
    done = run([GPU_CHECK, *options, build], env=env, cwd=tmp_path)
    assert done.returncode == 1 and "there is no GPU to check" in done.stdout, done.stdout
    assert "broken is left out: it cannot build mpi_time.c: exit status 3: no lic" in done.stdout
    assert re.search(r"^allreduce +8 +[\d.]+ +-$", done.stdout, re.M), done.stdout


def test_a_command_that_hangs_is_ended_and_leaves_time_for_the_next(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "scripts/gpu_check")
    from report import Report

    with Report(tmp_path / "report") as report, report.stage("stage", 300):
        hung = report.run(["sh", "-c", "sleep 300; true"], {}, 1 / 3000)
        after = report.run(["sh", "-c", "echo next"], {})
    assert "had not ended" in hung.problem and (after.output, after.problem) == ("next\n", "")
