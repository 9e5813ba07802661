#!/usr/bin/env python3
"""Times Debian's Quantum ESPRESSO, one binary, under ructmpi and under Open MPI 4.

The job finds the ground state of 8 silicon atoms. Its plane waves are divided among the ranks, so
every Fourier transform has an Alltoall and every product an Allreduce. Run it on an idle machine.
"""

import argparse
import itertools
import re
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from compare import HERE, Job, execute
from libraries import Shape, openmpi4, ructmpi

PSEUDOPOTENTIAL = Path("/usr/share/espresso/pseudo/Si.pz-vbc.UPF")
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def silicon(folder: str) -> str:
    corners = [cell for cell in itertools.product((0, 0.5), repeat=3) if sum(cell) % 1 == 0]
    atoms = [f"Si {x + d} {y + d} {z + d}\n" for x, y, z in corners for d in (0, 0.25)]
    return f"""&control pseudo_dir='{PSEUDOPOTENTIAL.parent}', outdir='{folder}', disk_io='none' /
&system ibrav=1, celldm(1)=10.2, nat=8, ntyp=1, ecutwfc=20 /
&electrons conv_thr=1e-10 /
ATOMIC_SPECIES
Si 28.086 {PSEUDOPOTENTIAL.name}
ATOMIC_POSITIONS alat
{"".join(atoms)}K_POINTS automatic
4 4 4 1 1 1
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", nargs="?", type=Path, default=HERE.parent / "build")
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--runs", type=int, default=7, help="of each, alternating")
    args = parser.parse_args()
    if not (args.prefix / "bin/ructrun").exists():
        parser.error(f"{args.prefix} holds no bin/ructrun; run scripts/quickstart")
    if not (shutil.which("pw.x") and PSEUDOPOTENTIAL.exists()):
        parser.error("install quantum-espresso and quantum-espresso-data")
    if min(args.ranks, args.runs) < 1:
        parser.error("--ranks and --runs must be at least 1")

    shape = Shape(args.ranks)
    libraries = [ructmpi(args.prefix.resolve(), shape), openmpi4(shape)]
    seconds: dict[str, list[float]] = {library.name: [] for library in libraries}
    energies = []
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "si.in").write_text(silicon(scratch))
        program = ["-n", str(args.ranks), "pw.x", "-in", f"{scratch}/si.in"]
        for _, library in itertools.product(range(args.runs), libraries):
            start = time.perf_counter()
            output = execute(Job([*library.launcher, *program], ONE_THREAD))
            seconds[library.name].append(time.perf_counter() - start)
            energies.append(float(re.findall(r"! +total energy += +(\S+)", output)[0]))
    if max(energies) - min(energies) > 1e-6:
        sys.exit(f"The runs disagree on the energy: {energies}")

    print(f"{'wall time, s':12}{'least':>8}{'median':>8}{'most':>8}")
    for name, times in seconds.items():
        print(f"{name:12}{min(times):8.2f}{median(times):8.2f}{max(times):8.2f}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
