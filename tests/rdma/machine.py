"""An emulated machine with an RDMA device, the kernel's Soft-RoCE, and no way out.

It runs Debian's kernel under QEMU, on a read-only view of this machine's files. In it,
`ructrun --rsh test-host --host n1,n2` makes hosts that talk through the kernel's verbs.
"""

import lzma
import os
import select
import shlex
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from peers import place_of

HERE = Path(__file__).resolve().parent
MODULES = ["virtio_pci", "9pnet_virtio", "9p", "dummy", "crc32_generic", "rdma_rxe"]
TOOLS = ["qemu-system-x86_64", "busybox", "modprobe", "rdma", "apt-get"]
# With the same addresses in every process, QEMU translates each library's code only once.
KERNEL_FLAGS = "console=ttyS0 loglevel=1 panic=-1 norandmaps mitigations=off cryptomgr.notests"
# A busy real machine makes the emulated clocks look broken.
KERNEL_FLAGS += " no_timer_check tsc=reliable nosoftlockup init_on_alloc=0 secretmem.enable=1"
PATIENCE = 300


class Unavailable(Exception):
    """The machine cannot be made here; the text says why."""


@dataclass
class Result:
    returncode: int
    stdout: str
    stderr: str
    rdma_packets: int
    tcp_bytes: int
    seconds: float


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def download_kernel(scratch):
    """With package lists of its own. The machine's may be absent, or name a withdrawn kernel."""
    (scratch / "lists/partial").mkdir(parents=True)
    own = ["-o", f"Dir::State::lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"]
    # A third party's source may fail, and the download has the last word.
    subprocess.run(["apt-get", *own, "update"], check=False, capture_output=True)
    try:
        needs = output_of("apt-cache", *own, "depends", "linux-image-amd64").split()
        output_of("apt-get", *own, "download", needs[needs.index("Depends:") + 1], cwd=scratch)
    except (subprocess.CalledProcessError, ValueError) as error:
        why = getattr(error, "stderr", "apt has no linux-image-amd64").strip()
        raise Unavailable(f"cannot download Debian's kernel: {why}") from None


def unpack_kernel(folder, scratch):
    """Keeps only the kernel, decompressed because that is slow to emulate, and our modules."""
    download_kernel(scratch)
    output_of("dpkg", "-x", next(scratch.glob("*.deb")), scratch)
    image = next(scratch.glob("boot/vmlinuz-*"))
    version = image.name.removeprefix("vmlinuz-")
    output_of("depmod", "-b", scratch, version)
    steps = output_of("modprobe", "-d", scratch, "-S", version, "--show-depends", "-a", *MODULES)
    paths = [line.split()[1] for line in steps.splitlines() if line.startswith("insmod")]

    kept = scratch / "kept"
    (kept / "modules").mkdir(parents=True)
    for order, path in enumerate(dict.fromkeys(paths)):
        shutil.copy(path, kept / f"modules/{order:02}-{Path(path).name}")
    packed = image.read_bytes()
    stream = packed[packed.index(b"\xfd7zXZ\0\0") :]
    (kept / "vmlinux").write_bytes(lzma.LZMADecompressor().decompress(stream))
    kept.rename(folder)


def find_kernel():
    """The first use downloads it, beside the other MPI libraries. It is not installed."""
    folder = place_of("rdma-kernel")
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            unpack_kernel(folder, Path(scratch))
    return folder


def make_initrd(kernel, folder):
    root = folder / "initrd.files"
    shutil.copytree(kernel / "modules", root / "modules")
    shutil.copy(shutil.which("busybox"), root)
    shutil.copy(HERE / "guest/init", root)
    (root / "settings").write_text(f"{HERE / 'guest'}\n{folder}\n")
    names = "".join(f"{path.relative_to(root)}\n" for path in sorted(root.rglob("*")))
    output_of("busybox", "cpio", "-o", "-H", "newc", "-F", "../initrd", input=names, cwd=root)
    return folder / "initrd"


def share(tag, path, *options):
    fields = ["local", f"mount_tag={tag}", "security_model=none", "multidevs=remap", *options]
    return ["-virtfs", ",".join([*fields, "path=" + str(path).replace(",", ",,")])]


class Machine:
    """`folder` is the one place that both sides may write. Files elsewhere must not change once the
    machine has read them."""

    def __init__(self, folder):
        if missing := [tool for tool in TOOLS if not shutil.which(tool)]:
            raise Unavailable(f"{missing[0]} is not installed")
        kernel = find_kernel()
        self.folder = folder
        self.console = b""
        command = ["qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem"]
        command += ["-smp", "2", "-m", "2G"]
        command += ["-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot"]
        command += ["-kernel", kernel / "vmlinux", "-initrd", make_initrd(kernel, folder)]
        command += ["-append", KERNEL_FLAGS, *share("root", "/", "readonly=on")]
        command += share("shared", folder)
        # It ends with the tests, however they end.
        self.qemu = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        )

    def __enter__(self):
        self.await_prompt(PATIENCE)
        return self

    def __exit__(self, *_):
        self.qemu.kill()
        self.qemu.communicate()

    def await_prompt(self, seconds):
        deadline = time.monotonic() + seconds
        self.console = b""
        while b"<ready>" not in self.console:
            left = max(deadline - time.monotonic(), 0)
            readable = select.select([self.qemu.stdout], [], [], left)[0]
            news = os.read(self.qemu.stdout.fileno(), 4096) if readable else b""
            if not news:
                self.qemu.kill()
                said = self.console.decode(errors="replace")
                raise RuntimeError(f"the emulated machine does not answer:\n{said}")
            self.console += news

    def run(self, *command, timeout=PATIENCE):
        """Runs a command in the shared folder, and ends whatever it leaves behind."""
        words = ["timeout", "-k", "5", timeout, *command]
        (self.folder / "command").write_text(f"exec {shlex.join(map(str, words))}\n")
        start = time.monotonic()
        self.qemu.stdin.write(b"\n")
        self.await_prompt(timeout + 60)
        stdout, stderr, outcome = (
            (self.folder / name).read_text(errors="replace")
            for name in ("stdout", "stderr", "outcome")
        )
        status, rdma_packets, tcp_bytes = map(int, outcome.split())
        return Result(status, stdout, stderr, rdma_packets, tcp_bytes, time.monotonic() - start)
