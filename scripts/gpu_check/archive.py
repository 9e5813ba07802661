"""Packs all that the check needs into one archive, but for the C library and CUDA's driver.

The archive has the checkout's shape, so the tests run in it unchanged. Beside that, runtime/ has
this Python with pytest, hwloc and UCX.
"""

import importlib.metadata
import importlib.util
import io
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path

import peers
from machine import ROOT, RUNTIME

NAME = "ructmpi-gpu-check"
SIGNS_OF_A_FULL_BUILD = ["tests/gpu/timing", "bench/mpi_time", "src/gpu/kernels.ptx"]

FROM_CHECKOUT = [
    "LICENSE*",
    "pyproject.toml",
    "bench/mpi_time.c",
    "bench/peers.py",
    "examples/cuda_average.cu",
    "scripts/gpu-check",
    "scripts/gpu_check/*.py",
    "tests/conftest.py",
    "tests/gpu/timing.c",
    "tests/system/*.py",
]
FROM_BUILD = ["bin/*", "include/**/*.h", "lib/*.so*", "lib/ructmpi/*", *SIGNS_OF_A_FULL_BUILD]

# What pytest and its plug-in for parallel runs import, in one version or another.
PACKAGES = ["pytest", "_pytest", "pluggy", "iniconfig", "packaging", "attr", "py", "exceptiongroup"]
PACKAGES += ["tomli", "typing_extensions", "xdist", "execnet"]
UNUSED_IN_STDLIB = re.compile(
    r"(config-.*|.*-packages|test|distutils|ensurepip|idlelib|lib2to3|pydoc_data|tkinter|turtledemo"
    r"|sitecustomize\.py)"
)

# These must be the other machine's own.
NOT_PACKED = re.compile(r"lib(c|m|dl|rt|pthread|util|gcc_s|stdc\+\+|cuda|nvidia-ml)\.so")

Contents = dict[str, Path]  # By the name in the archive.


class CannotPack(Exception):
    """The text says why."""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def under(base: Path, files: Iterable[Path], folder: str) -> Contents:
    return {f"{folder}{file.relative_to(base)}": file for file in files if file.is_file()}


def matching(base: Path, patterns: list[str], folder: str) -> Contents:
    return under(base, (file for pattern in patterns for file in base.glob(pattern)), folder)


def python() -> Contents:
    """Python finds its library beside its executable. The packages go in that library too."""
    stdlib = Path(sysconfig.get_path("stdlib"))
    folder = f"runtime/{sys.platlibdir}/{stdlib.name}/"
    parts = [part for part in stdlib.iterdir() if not UNUSED_IN_STDLIB.fullmatch(part.name)]
    # This one is large, and optional before pytest 8.
    large = [] if importlib.metadata.version("pytest").startswith(("6.", "7.")) else ["pygments"]
    for spec in filter(None, map(importlib.util.find_spec, PACKAGES + large)):
        file = Path(str(spec.origin))
        parts.append(file.parent if spec.submodule_search_locations else file)
    contents = {"runtime/bin/python3": Path(sys.executable)}
    for part in parts:
        contents |= under(part.parent, [part, *part.rglob("*")], folder)
    return {name: file for name, file in contents.items() if ".opt-" not in name}


def ucx() -> Contents:
    """conda-forge's has CUDA's transports, and needs only an old C library."""
    try:
        folder = peers.conda_prefix("openmpi5") / "lib"
    except peers.Unavailable as reason:
        listed = re.search(r"libucp\.so\.0 .*=> (.*)", output_of("/sbin/ldconfig", "-p"))
        if not listed:
            raise CannotPack(f"there is no UCX to pack: {reason}") from None
        print(f"This machine's UCX is packed, which may not know CUDA: {reason}")
        folder = Path(listed[1]).parent
    return matching(folder, ["libuc[mpst].so.0", "ucx/libuct_cuda.so.0"], "runtime/lib/")


def needed_by(programs: Iterable[Path]) -> Contents:
    found = re.findall(r"(\S+) => (/.*) \(", output_of("ldd", *programs))
    return {
        f"runtime/lib/{name}": Path(path)
        for name, path in found
        if not NOT_PACKED.match(name) and not name.startswith("libructmpi")
    }


def gather(build: Path) -> Contents:
    contents = matching(ROOT, FROM_CHECKOUT, "") | matching(build, FROM_BUILD, "build/")
    for source in ROOT.glob("tests/gpu/*.c"):
        contents[f"build/tests/gpu/{source.stem}"] = build / "tests/gpu" / source.stem
    libraries = ucx()
    linked = [build / "bin/ructrun", build / "lib/libructmpi.so.1", Path(sys.executable)]
    return contents | python() | needed_by([*linked, *libraries.values()]) | libraries


def origin() -> str:
    version = output_of("git", "-C", ROOT, "describe", "--always", "--dirty").strip()
    system = f"{platform.machine()} with {' '.join(platform.libc_ver())}"
    return f"packed from {version or 'a source tree'} on {system}\n"


def without_debug_information(library: Path) -> bytes:
    """It is most of conda-forge's UCX."""
    if not shutil.which("strip"):
        return library.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder, "library")
        output_of("strip", "--strip-debug", "-o", stripped, library)
        return (stripped if stripped.exists() else library).read_bytes()


def add(archive: tarfile.TarFile, name: str, data: bytes, like: Path) -> None:
    entry = tarfile.TarInfo(f"{NAME}/{name}")
    entry.size = len(data)
    entry.mode = 0o755 if like.stat().st_mode & 0o100 else 0o644
    entry.mtime = int(like.stat().st_mtime)  # Python's compiled files record it.
    archive.addfile(entry, io.BytesIO(data))


def add_link(archive: tarfile.TarFile, name: str, target: str) -> None:
    entry = tarfile.TarInfo(f"{NAME}/{name}")
    entry.type = tarfile.SYMTYPE
    entry.linkname = target
    archive.addfile(entry)


def pack(build: Path, path: Path) -> None:
    if RUNTIME.exists():
        raise CannotPack("--pack needs a checkout")
    if not importlib.util.find_spec("pytest"):
        raise CannotPack("--pack needs pytest; scripts/test installs it")
    cache = build / "CMakeCache.txt"
    settings = "".join(re.findall(r"^RUCT_(?:SANITIZE|NVCC):.*\n", cache.read_text(), re.M))
    if re.search(r"SANITIZE:\w+=.", settings):
        raise CannotPack(f"{build} has sanitizers, which would spoil the times")
    contents = gather(build)
    if missing := [file for file in contents.values() if not file.exists()]:
        raise CannotPack(f"{missing[0]} has not been built; run scripts/test")

    with tarfile.open(path, "w:gz", compresslevel=4) as archive:
        for name, file in sorted(contents.items()):
            if name.startswith("build/") and file.is_symlink():
                add_link(archive, name, str(file.readlink()))
            elif file.name.startswith("libuc"):
                add(archive, name, without_debug_information(file), file)
            else:
                add(archive, name, file.read_bytes(), file)
        add(archive, "build/CMakeCache.txt", settings.encode(), cache)
        add(archive, "runtime/origin", origin().encode(), cache)
        add_link(archive, "gpu-check", "scripts/gpu-check")
    print(f"{path} has {path.stat().st_size / 2**20:.1f} MiB. On the machine with GPUs:")
    print(f"    tar xf {path.name} && {NAME}/gpu-check")
