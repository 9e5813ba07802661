"""--gpus-per-rank and --dry-run, on a described host with 8 GPUs."""

import pytest


def describe_host():
    """Two sockets of 8 cores. Each has 4 GPUs and a card; the second socket has the first buses."""

    def part(kind, index, cpus, nodes, inside=""):
        sets = f'cpuset="{cpus:#x}" complete_cpuset="{cpus:#x}" '
        sets += f'nodeset="{nodes:#x}" complete_nodeset="{nodes:#x}"'
        return f'<object type="{kind}" os_index="{index}" {sets}>\n{inside}</object>\n'

    def device(bus, identity, inside=""):
        words = f'pci_busid="0000:{bus:02x}:00.0" pci_type="{identity} [0000:0000] 00"'
        return f'<object type="PCIDev" {words}>\n{inside}</object>\n'

    sockets = ""
    for socket, bus in enumerate([0x80, 0x10]):
        cpus, node = 0xFF << 8 * socket, 1 << socket
        inside = part("NUMANode", socket, cpus, node)
        for core in range(8 * socket, 8 * socket + 8):
            inside += part("Core", core, 1 << core, node, part("PU", core, 1 << core, node))
        inside += "".join(device(bus + gpu, "0302 [10de:2330]") for gpu in range(4))
        inside += device(bus + 4, "0680 [10de:22a3]")  # A switch between the GPUs.
        card = f'<object type="OSDev" name="mlx5_{socket}" osdev_type="3"/>\n'
        inside += device(bus + 5, "0207 [15b3:1021]", card)
        sockets += part("Package", socket, cpus, node, inside)
    machine = part("Machine", 0, 0xFFFF, 3, sockets)
    return f'<topology version="2.0">\n{machine}</topology>\n'


@pytest.fixture
def on_gpu_host(run, build, tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    (tmp_path / "host.xml").write_text(describe_host())

    def launch(*words, **env):
        env["HWLOC_XMLFILE"] = str(tmp_path / "host.xml")
        return run([build / "bin/ructrun", *words], env=env)

    return launch


def placement(job):
    """Each rank's CPUs, GPUs and cards."""
    assert (job.returncode, job.stderr) == (0, "")
    return [" ".join(row.split()[2:5]) for row in job.stdout.split("\n\n")[1].splitlines()[1:]]


def test_a_dry_run_shows_the_host_and_starts_nothing(on_gpu_host, tmp_path):
    job = on_gpu_host("--dry-run", "-n", 1, "touch", tmp_path / "ran")
    assert job.stdout.splitlines()[1].split()[1:] == ["2", "16", "8", "mlx5_0,mlx5_1"]
    assert placement(job) == ["0-15 - mlx5_0,mlx5_1"] and not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "flags, expected",
    [
        ("1", [f"{(2 * g + 8) % 16}-{(2 * g + 9) % 16} {g} mlx5_{1 - g // 4}" for g in range(8)]),
        ("4", ["8-15 0,1,2,3 mlx5_1", "0-7 4,5,6,7 mlx5_0"]),
        ("8", ["0-15 0,1,2,3,4,5,6,7 mlx5_0,mlx5_1"]),
        ("1 -n 2", ["8-11 0 mlx5_1", "12-15 1 mlx5_1"]),
        ("2 -n 2 --map-by slot:PE=1", ["8 0,1 mlx5_1", "9 2,3 mlx5_1"]),
        ("3", ["8-15 0,1,2 mlx5_1", "0-7 3,4,5 mlx5_0"]),
    ],
)
def test_each_rank_gets_its_gpus_and_the_cores_nearest_to_them(on_gpu_host, flags, expected):
    assert placement(on_gpu_host("--dry-run", "--gpus-per-rank", *flags.split(), "a")) == expected


def test_a_rank_sees_only_its_own_gpus(on_gpu_host):
    show = ["sh", "-c", "echo $PMI_RANK $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER"]
    job = on_gpu_host("--gpus-per-rank", 2, *show, CUDA_VISIBLE_DEVICES="7,6,1,0")
    assert sorted(job.stdout.splitlines()) == ["0 7,6 PCI_BUS_ID", "1 1,0 PCI_BUS_ID"]


def test_more_gpus_than_there_are_is_an_error(on_gpu_host):
    job = on_gpu_host("--gpus-per-rank", 2, "-n", 5, "true")
    assert job.returncode == 2 and "would need 10 GPUs, but can have only 8" in job.stderr
