"""Device buffers, on the simulated CUDA driver, or with --real-gpu on this machine's."""

import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from gpus import (
    ILLEGAL_ADDRESS,
    MAP_FAILED,
    OUT_OF_MEMORY,
    UNSUPPORTED_PTX_VERSION,
    algorithms,
    ring,
)

LINKS = ["ipc", "ucx", "staged"]
ROOT = Path(__file__).resolve().parents[2]
PATHS = ["direct", *LINKS]
DIRECT = "gpu-direct"
ALWAYS_RING = {"RUCT_ALLREDUCE": "gpu-ring"}
KERNELS_SECTION = ".nv_fatbin"

# After a device reset, UCX's worker is left for the process's exit to end; and UCX itself leaks
# when it is what loads the driver.
UCX_LEAKS = {"ucx": {"LSAN_OPTIONS": "detect_leaks=0"}}


def along(path, env=None):
    """The options of a job whose long Allreduces take gpu-direct, or the ring over such a link."""
    forced = ALWAYS_RING if path == "ipc" else {}
    return {"link": "ipc" if path == "direct" else path, "env": forced | (env or {})}


def long_calls(path):
    return DIRECT if path == "direct" else ring(path)


def short_calls(path):
    return long_calls(path) if path in ("direct", "ipc") else "host"


def test_every_kernel_agrees_with_a_serial_loop(gpu):
    job = gpu.run(2, "kernels", env=ALWAYS_RING)
    cases = int(job.stdout.split()[0])
    assert cases > 400
    assert re.search(rf"{ring('ipc')} +{cases} ", job.stderr), job.stderr


@pytest.mark.parametrize("ranks", [2, 3, 5])
@pytest.mark.parametrize("link", LINKS)
def test_random_calls_agree_over_each_link(gpu, link, ranks):
    seed, rounds = 10 * LINKS.index(link) + ranks, 400 // ranks
    job = gpu.run(ranks, "property", seed, rounds, "device", "device", link=link, env=ALWAYS_RING)
    assert job.stdout == f"{rounds} cases agree\n"
    assert algorithms(job) == {ring(link), "host"}


@pytest.mark.parametrize("path", PATHS)
def test_a_vector_larger_than_the_scratch_memory_is_right(gpu, path):
    assert algorithms(gpu.run(2, "situations", "large", **along(path))) == {long_calls(path)}


@pytest.mark.parametrize(
    ("send", "receive"),
    [("managed", "managed"), ("pool", "pool"), ("vmm", "vmm"), ("pool", "device")],
)
def test_every_kind_of_device_memory_takes_the_ring(gpu, send, receive):
    job = gpu.run(3, "property", 40, 60, send, receive, env=ALWAYS_RING)
    assert algorithms(job) == {ring("ipc"), "host"}


@pytest.mark.parametrize("shm", ["1", "0"])
@pytest.mark.parametrize(
    ("send", "receive"), [("device", "host"), ("host", "managed"), ("pinned", "pinned")]
)
def test_buffers_on_the_host_are_reduced_there(any_gpu, send, receive, shm):
    job = any_gpu.run(3, "property", 50, 60, send, receive, env={"RUCT_SHM": shm})
    assert "host" in algorithms(job)


@pytest.mark.parametrize("shm", ["1", "0"])
def test_ranks_may_mix_host_and_device_buffers(any_gpu, shm):
    on_host = [":", "-n", 1, any_gpu.programs / "property", 60, 80, "host", "host"]
    env = ALWAYS_RING | {"RUCT_SHM": shm}
    job = any_gpu.run(2, "property", 60, 80, "device", "device", *on_host, env=env)
    assert algorithms(job) == {"host"}


@pytest.mark.parametrize(
    ("shm", "long", "short"), [("1", DIRECT, DIRECT), ("0", ring("ipc"), "host")]
)
def test_the_ring_is_chosen_for_large_calls_without_shared_memory(gpu, shm, long, short):
    env = {"RUCT_SHM": shm}
    assert algorithms(gpu.run(3, "situations", "repeated", env=env)) == {long}
    assert algorithms(gpu.run(3, "situations", "small", env=env)) == {short}


@pytest.mark.parametrize("shm", ["1", "0"])
def test_reproducible_sums_have_the_bits_of_a_serial_loop(any_gpu, shm):
    env = ALWAYS_RING | {"RUCT_REPRODUCIBLE": "1", "RUCT_SHM": shm}
    job = any_gpu.run(3, "property", 80, 60, "device", "device", "serial", env=env)
    assert (job.stdout, algorithms(job)) == ("60 cases agree\n", {"host"})


def test_forcing_a_host_algorithm_stages_the_buffers(any_gpu):
    job = any_gpu.run(3, "situations", "repeated", env={"RUCT_ALLREDUCE": "ring"})
    assert algorithms(job) == {"host"}


@pytest.mark.parametrize(
    "situation",
    [
        "own_context",
        "unfinished_work",
        "thread_without_context device",
        "thread_without_context pool",
    ],
)
@pytest.mark.parametrize("path", PATHS)
def test_calls_need_no_help_with_contexts_or_the_default_stream(gpu, path, situation):
    job = gpu.run(2, "situations", *situation.split(), **along(path, UCX_LEAKS.get(path)))
    assert long_calls(path) in algorithms(job)


@pytest.mark.parametrize("path", PATHS)
def test_calls_and_finalize_survive_device_resets(gpu, path):
    # More than there are banks of slots; but UCX itself warns if it is used after a reset.
    resets = 1 if path == "ucx" else 6
    job = gpu.run(2, "situations", "resets", resets, **along(path, UCX_LEAKS.get(path)))
    assert algorithms(job) == {long_calls(path), short_calls(path)}


@pytest.mark.parametrize("path", PATHS)
def test_nonblocking_calls_may_start_in_opposite_orders(gpu, path):
    job = gpu.run(3, "situations", "overlapping", 2, **along(path))
    assert algorithms(job) == {long_calls(path)}


@pytest.mark.parametrize("path", ["direct", "ipc"])
def test_calls_that_find_no_free_slots_do_not_wait_for_them(gpu, path):
    job = gpu.start(3, "situations", "overlapping", 12, **along(path))
    assert job.returncode == 0, job.stderr


@pytest.mark.parametrize("path", ["direct", "ipc"])
def test_threads_may_reduce_on_the_gpu_at_once(gpu, path):
    assert algorithms(gpu.run(2, "situations", "threads", **along(path))) == {long_calls(path)}


@pytest.mark.parametrize("path", ["direct", "ipc"])
def test_a_persistent_allreduce_stays_on_the_gpu_at_every_start(gpu, path):
    job = gpu.run(3, "situations", "persistent", **along(path))
    assert re.search(rf"{long_calls(path)} +3 ", job.stderr)


@pytest.mark.parametrize(
    ("ranks", "memory", "link", "shm"),
    [
        (3, "device", "ipc", "1"),
        (3, "device", "ipc", "0"),
        (2, "device", "ucx", "0"),
        (1, "pool", "ipc", "1"),
    ],
)
def test_every_call_takes_device_buffers_and_moves_them_in_bulk(any_gpu, ranks, memory, link, shm):
    options = [] if any_gpu.has_kernels else ["no-kernels"]
    any_gpu.run(ranks, "calls", memory, *options, link=link, env={"RUCT_SHM": shm})


@pytest.mark.parametrize("link", ["ipc", "ucx"])
def test_a_long_message_arrives_whole(any_gpu, link):
    any_gpu.run(2, "situations", "long_message", link=link)


@pytest.mark.parametrize("shm", ["1", "0"])
def test_a_datatype_may_span_allocations(any_gpu, shm):
    any_gpu.run(2, "situations", "separate_allocations", env={"RUCT_SHM": shm})


@pytest.mark.parametrize("path", ["direct", "ipc"])
def test_ranks_may_share_one_gpu(gpu, path):
    job = gpu.run(4, "situations", "repeated", **along(path, {"CUDA_VISIBLE_DEVICES": "0"}))
    assert algorithms(job) == {long_calls(path)}


def test_one_rank_copies_on_the_device(any_gpu):
    any_gpu.run(1, "situations", "one_rank_stays_on_the_device")


@pytest.mark.parametrize(("path", "mapped"), [("direct", 2), ("ipc", 1)])
def test_data_never_visits_the_host_and_slots_are_mapped_once(simulated, path, mapped):
    simulated.run(3, "situations", "nothing_is_copied_or_set_up_again", mapped, **along(path))


def job_with_peers(gpu, lists, env=None):
    """Rank r uses GPU r, which has peer access to the GPUs lists[r]."""
    words = []
    for devices in lists:
        program = [gpu.programs / "situations", "repeated"]
        words += [":", "-n", 1, "env", f"CUDA_SIM_PEERS={devices}", *program]
    job = gpu.ructrun(*words[2:], env=gpu.environment() | (env or {}))
    assert job.returncode == 0, job.stderr
    return job


def test_each_link_is_chosen_by_what_its_sender_can_reach(simulated):
    assert algorithms(job_with_peers(simulated, ["1", "0"])) == {DIRECT}
    assert algorithms(job_with_peers(simulated, ["", ""])) == {ring("staged")}
    assert algorithms(job_with_peers(simulated, ["1", "0", ""])) == {ring("ipc+staged")}


@pytest.mark.parametrize(("link", "size"), [("ucx", 4), ("staged", 5)])
def test_between_hosts_the_ring_keeps_each_hosts_ranks_together(on_two_hosts, link, size):
    """The second link is whatever the UCX at hand can do; in rank order there would be no IPC."""
    job = on_two_hosts(link, "property", 70, 60, "device", "device", size=size, env=ALWAYS_RING)
    assert algorithms(job) == {ring(f"ipc+{link}"), "host"}


def test_between_hosts_every_call_takes_device_buffers(on_two_hosts):
    on_two_hosts("ucx", "calls", "managed", size=3)


def test_between_hosts_a_host_only_program_never_loads_the_driver(on_two_hosts):
    assert on_two_hosts("ucx", "late_driver", "host").stdout == "driver absent\n" * 4


def test_between_hosts_ucx_takes_cuda_for_a_program_that_nvcc_linked(
    on_two_hosts, simulated, run, tmp_path
):
    """Such a program holds CUDA's runtime, and has loaded none of its libraries by MPI_Init."""
    program = tmp_path / "with_kernels"
    section = f"{KERNELS_SECTION}={__file__}"
    copied = run(["objcopy", "--add-section", section, simulated.programs / "late_driver", program])
    assert copied.returncode == 0, copied.stderr
    job = on_two_hosts("ucx", program, "host", size=2, env=UCX_LEAKS["ucx"])
    assert job.stdout == "driver loaded\n" * 2


def machine_with_gpus(path, buses):
    """An hwloc description of a machine with one GPU behind each host bridge, in this order."""
    sets = 'cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"'
    bridges = "".join(
        f'<object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[{bus}-{bus}]">'
        f'<object type="PCIDev" pci_busid="0000:{bus}:00.0" pci_type="0302 [10de:2330] [0:0] a1"/>'
        "</object>"
        for bus in buses
    )
    path.write_text(
        f'<topology version="2.0"><object type="Machine" os_index="0" {sets}>'
        f'<object type="NUMANode" os_index="0" {sets}/><object type="PU" os_index="0" {sets}/>'
        f"{bridges}</object></topology>"
    )
    return path


def test_the_ring_follows_hwlocs_order_of_the_gpus(simulated, tmp_path):
    """Rank r uses GPU r, and can reach only the next GPU in the order 0, 2, 1, 3."""
    lists = ["2", "3", "1", "0"]
    assert algorithms(job_with_peers(simulated, lists)) != {ring("ipc")}
    machine = machine_with_gpus(tmp_path / "machine.xml", ["a0", "a2", "a1", "a3"])
    job = job_with_peers(simulated, lists, {"HWLOC_XMLFILE": str(machine)})
    assert algorithms(job) == {ring("ipc")}


@pytest.mark.parametrize(
    ("symbol", "error"),
    [
        ("cuMemAlloc_v2", OUT_OF_MEMORY),
        ("cuIpcGetMemHandle", MAP_FAILED),
        ("cuIpcOpenMemHandle_v2", MAP_FAILED),
    ],
)
def test_a_link_without_ipc_is_staged(simulated, symbol, error):
    job = simulated.run(3, "situations", "failure", symbol, error, 0)
    assert job.stdout == "right\n" * 3
    assert ring("ipc+staged") in algorithms(job)


@pytest.mark.parametrize(
    ("link", "symbol", "error", "successes", "cause"),
    [
        ("ipc", "cuModuleLoadData", UNSUPPORTED_PTX_VERSION, 0, "UNSUPPORTED_PTX_VERSION"),
        ("ipc", "cuEventCreate", OUT_OF_MEMORY, 3, "cuEventCreate failed"),
        ("staged", "cuMemHostAlloc", OUT_OF_MEMORY, 0, "OUT_OF_MEMORY"),
        ("staged", "cuMemHostAlloc", OUT_OF_MEMORY, 1, "OUT_OF_MEMORY"),
    ],
)
def test_all_ranks_fall_back_if_one_cannot_set_up(simulated, link, symbol, error, successes, cause):
    job = simulated.start(3, "situations", "failure", symbol, error, successes, link=link)
    assert (job.returncode, job.stdout) == (0, "right\n" * 3), job.stderr
    assert "host" in algorithms(job)
    assert len(re.findall(f"rank 1 .* cannot use the GPU ring.*{cause}", job.stderr)) == 1


@pytest.mark.parametrize(
    ("path", "symbol", "successes"),
    [
        (path, symbol, successes)
        for path, kernels in [("direct", 1), ("ipc", 7), ("staged", 7)]
        for symbol, successes in [("cuLaunchKernel", 0), ("cuEventQuery", 3), ("kernel", kernels)]
    ],
)
def test_a_failure_on_one_gpu_is_an_error_on_every_rank(simulated, path, symbol, successes):
    # A context whose kernel has faulted cannot close its mappings.
    env = {"CUDA_SIM_STRICT": "0" if symbol == "kernel" else "1"}
    failure = [symbol, ILLEGAL_ADDRESS, successes]
    job = simulated.run(3, "situations", "failure", *failure, **along(path, env))
    assert len(re.findall("GPU of rank 1 failed.*CUDA_ERROR_ILLEGAL_ADDRESS", job.stdout)) == 3


def test_a_failed_staging_copy_ends_the_job_with_its_cause(simulated):
    job = simulated.start(3, "situations", "failed_copy", link="staged")
    assert job.returncode != 0
    assert "cuMemcpyAsync failed" in job.stderr and "CUDA_ERROR_ILLEGAL_ADDRESS" in job.stderr


@pytest.mark.parametrize("shm", ["1", "0"])
def test_ranks_with_different_counts_are_reported(gpu, shm):
    job = gpu.start(2, "situations", "different_counts", env={"RUCT_SHM": shm})
    assert job.returncode != 0 and "ranks disagree" in job.stderr


def test_a_host_only_program_never_loads_the_driver(any_gpu):
    assert any_gpu.run(2, "late_driver", "host").stdout == "driver absent\n" * 2


@pytest.mark.parametrize(
    ("transports", "driver"),
    [(None, "absent"), ("self,sysv", "absent"), ("self,sysv,cuda", "loaded")],
)
@pytest.mark.parametrize("shm", ["1", "0"])
def test_ucx_loads_its_cuda_module_only_on_request(simulated, transports, driver, shm):
    env = {"RUCT_GPU_LINK": "auto", "RUCT_SHM": shm}
    env |= {"UCX_TLS": transports} if transports else {}
    env |= UCX_LEAKS["ucx"] if (driver, shm) == ("loaded", "0") else {}
    job = simulated.run(2, "late_driver", "host", link="ucx", env=env)
    assert job.stdout == f"driver {driver}\n" * 2


@pytest.mark.parametrize("name", ["plug-in.so", "libother.so.1"])
def test_a_driver_loaded_after_mpi_init_is_noticed(gpu, tmp_path, name):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    library = tmp_path / name
    subprocess.run(["cc", "-shared", "-xc", "/dev/null", "-o", library], check=True, timeout=60)
    assert algorithms(gpu.run(2, "late_driver", "load", library)) == {"host", DIRECT}


@pytest.mark.parametrize(("shm", "name", "calls"), [("1", DIRECT, 20), ("0", ring("ipc"), 5)])
def test_a_program_that_long_ignores_cuda_seldom_votes_yet_finds_the_gpus(gpu, shm, name, calls):
    """Calls 33 to 47, counted from 0, have no vote; but gpu-direct needs none."""
    job = gpu.run(2, "late_driver", "after", 33, 20, env={"RUCT_SHM": shm})
    assert re.search(rf"{name} +{calls} ", job.stderr), job.stderr


def test_the_queries_say_yes_with_a_driver(any_gpu):
    job = any_gpu.run(1, "late_driver", "query")
    assert job.stdout == "macro 1, cuda 1 1, hip 0 0, kinds mpi,system,cuda\n"


def test_the_queries_say_no_without_a_driver(any_gpu, run, build):
    if Path("/dev/nvidiactl").exists() or "has no CUDA" not in run([build / "bin/ructinfo"]).stdout:
        pytest.skip("this machine has a CUDA driver")
    job = run([any_gpu.programs / "late_driver", "query"])
    assert job.stdout == "macro 1, cuda 0 0, hip 0 0, kinds mpi,system\n"


@pytest.mark.parametrize(("link", "beyond"), [("ipc", "staged"), ("ucx", "ucx")])
def test_ructinfo_lists_the_gpus_and_their_links(simulated, run, build, link, beyond):
    env = simulated.environment(link) | {"CUDA_SIM_DEVICES": "2"}
    text = run([build / "bin/ructinfo"], env=env).stdout
    assert "GPUs: 2" in text and "GPU 1: Simulated GPU" in text
    assert text.count(f"links: GPU 0 {link}, GPU 1 {link}, other hosts {beyond}\n") == 2


@pytest.mark.parametrize(("links", "marks"), [("nvlink", 0), ("pcie", 4)])
def test_ructinfo_marks_links_through_a_host_bridge(simulated, run, build, links, marks):
    env = simulated.environment() | {"CUDA_SIM_DEVICES": "3", "CUDA_SIM_LINKS": links}
    text = run([build / "bin/ructinfo"], env=env).stdout
    assert text.count(" ipc") == 9 and text.count("ipc (through a host bridge),") == marks, text


def test_the_simulator_faults_when_the_host_touches_device_memory(simulated, run, sanitizers):
    command = [simulated.programs / "situations", "host_touches_device_memory"]
    done = run(command, env=simulated.environment())
    assert "SEGV" in done.stderr if sanitizers else done.returncode == -signal.SIGSEGV


def test_the_cuda_example_builds_as_it_says(gpu, run, build, sanitizers, tmp_path):
    """CUDA's runtime rejects the simulated driver, so the example runs only on a real one."""
    if sanitizers:
        pytest.skip("nvcc is not run with sanitizers")
    nvcc = re.search(r"^RUCT_NVCC:\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M)[1]
    if not Path(nvcc).exists():
        pytest.skip("this machine lacks the nvcc that built the tree")
    program = tmp_path / "cuda_average"
    source = ROOT / "examples/cuda_average.cu"
    built = run([nvcc, "-ccbin", build / "bin/ructcxx", source, "-o", program], timeout=120)
    assert built.returncode == 0, built.stderr
    assert f" {KERNELS_SECTION} " in run(["objdump", "-h", program]).stdout
    if gpu.real and "Simulated GPU" not in run([build / "bin/ructinfo"]).stdout:
        assert gpu.run(2, program).stdout.endswith("; 0 are wrong\n")


@pytest.mark.parametrize(("ranks", "link"), [(1, "ipc"), (3, "ipc"), (2, "ucx")])
def test_messages_move_between_any_kinds_of_memory(gpu, ranks, link):
    job = gpu.start(ranks, "messages", link=link, env={"RUCT_STATS": "0"})
    assert (job.returncode, job.stdout, job.stderr) == (0, "", "")


@pytest.mark.parametrize(("path", "shm"), [("direct", "1"), ("ipc", "1"), ("staged", "0")])
def test_with_grace_a_call_that_loses_a_rank_fails_and_the_others_go_on(gpu, path, shm):
    options = along(path, {"RUCT_SHM": shm})
    env = gpu.environment(options["link"]) | options["env"]
    job = gpu.ructrun(3, "--grace", 30, gpu.programs / "grace", env=env)
    assert (job.returncode, job.stdout) == (128 + signal.SIGALRM, "saved\n" * 2), job.stderr
    assert long_calls(path) in algorithms(job)


def test_calls_that_are_abandoned_give_their_banks_back(gpu):
    job = gpu.start(2, "abandoned_calls", link="ipc")
    assert job.returncode == 0, job.stderr
    rows = set(re.findall(r"MPI_Allreduce +(\S+) +\d+ ", job.stderr))
    assert rows - {"abandoned"} == {DIRECT}, job.stderr


@pytest.mark.parametrize("with_cuda", [0, 1])
def test_messages_are_staged_if_one_ranks_ucx_lacks_cuda(gpu, with_cuda):
    words = []
    for rank in range(2):
        transports = "self,sysv,cuda" if rank == with_cuda else "self,sysv"
        words += [":", "-n", 1, "env", f"UCX_TLS={transports}", gpu.programs / "messages"]
    env = gpu.environment("ucx") | {"RUCT_GPU_LINK": "auto", "RUCT_STATS": "0"}
    job = gpu.ructrun(*words[2:], env=env)
    assert (job.returncode, job.stdout, job.stderr) == (0, "", "")
