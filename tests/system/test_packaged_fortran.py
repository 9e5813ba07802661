"""Packaged Fortran programs. The answers are those that they give under their own MPI."""

import re

import pytest
from packaged import installed

SILICON = """
&control
  calculation='scf', pseudo_dir='/usr/share/espresso/pseudo', outdir='.'
/
&system
  ibrav=2, celldm(1)=10.2, nat=2, ntyp=1, ecutwfc=18
/
&electrons
  conv_thr=1e-9
/
ATOMIC_SPECIES
Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
Si 0 0 0
Si 0.25 0.25 0.25
K_POINTS automatic
2 2 2 1 1 1
"""

NWCHEM_WATER = """
start water
geometry units au
  O 0 0 0
  H 0 1.430 -1.107
  H 0 -1.430 -1.107
end
basis
  * library sto-3g
end
task scf energy
"""

CP2K_WATER = """
&FORCE_EVAL
  &DFT
    BASIS_SET_FILE_NAME /usr/share/cp2k/BASIS_SET
    POTENTIAL_FILE_NAME /usr/share/cp2k/POTENTIAL
    &MGRID
      CUTOFF 60
      NGRIDS 2
    &END
    &SCF
      EPS_SCF 1e-6
      SCF_GUESS ATOMIC
    &END
    &XC
      &XC_FUNCTIONAL PADE
      &END
    &END
  &END
  &SUBSYS
    &CELL
      ABC 4 4 4
    &END
    &COORD
      O 0 0 -0.065587
      H 0 -0.757136 0.520545
      H 0 0.757136 0.520545
    &END
    &KIND H
      BASIS_SET SZV-GTH-PADE
      POTENTIAL GTH-PADE-q1
    &END
    &KIND O
      BASIS_SET SZV-GTH-PADE
      POTENTIAL GTH-PADE-q6
    &END
  &END
&END
"""

ALUMINIUM = """
tasks
  0

avec
  3.8267 3.8267 0
  3.8267 0 3.8267
  0 3.8267 3.8267
sppath
  '/usr/share/elk-lapw/species/'
atoms
  1
  'Al.in'
  1
  0 0 0  0 0 0
ngridk
  2 2 2
vkloff
  0.5 0.5 0.5
maxscl
  3
rgkmax
  5
"""


def number(pattern, text):
    """The last number that follows the pattern."""
    return float(re.findall(pattern + r"\s*(-?[\d.]+)", text)[-1])


def test_quantum_espresso_finds_silicons_energy_with_two_pools(jobs):
    installed("usr/share/espresso/pseudo/Si.pz-vbc.UPF")
    (jobs.folder / "si.in").write_text(SILICON)
    output = jobs.ours("openmpi", 4, "pw.x", "-nk", "2", "-in", "si.in").stdout
    assert number("running on", output) == 4
    assert number("! +total energy +=", output) == pytest.approx(-15.83267691, abs=1e-6)


@pytest.mark.parametrize("abi", ["openmpi", "mpich"])
def test_nwchem_finds_waters_energy(jobs, abi):
    installed("usr/share/nwchem/libraries/sto-3g")
    (jobs.folder / "water.nw").write_text(NWCHEM_WATER)
    output = jobs.ours(abi, 2, f"nwchem.{abi}", "water.nw").stdout
    assert number("nproc +=", output) == 2
    assert number("Total SCF energy =", output) == pytest.approx(-74.962897515, abs=1e-6)


def test_cp2k_finds_waters_energy(jobs):
    installed("usr/share/cp2k/BASIS_SET")
    (jobs.folder / "water.inp").write_text(CP2K_WATER)
    output = jobs.ours("openmpi", 2, "cp2k.popt", "-i", "water.inp").stdout
    assert number("message passing processes", output) == 2
    assert number(r"ENERGY\| Total.*:", output) == pytest.approx(-16.4557605335, abs=1e-6)


def test_elk_finds_aluminiums_energy(jobs):
    (jobs.folder / "elk.in").write_text(ALUMINIUM)
    assert number("MPI processes :", jobs.ours("openmpi", 2, "elk-lapw").stdout) == 2
    energies = (jobs.folder / "TOTENERGY.OUT").read_text().split()
    assert float(energies[-1]) == pytest.approx(-242.010545449, abs=1e-6)


@pytest.mark.parametrize(("precision", "data"), [("s", "real"), ("d", "real"), ("z", "cmplx")])
def test_mumps_solves_a_system_from_standard_input(jobs, precision, data):
    program = installed(f"usr/lib/mumps/{precision}simpletest")
    system = program.with_name(f"input_simpletest_{data}").read_text()
    output = jobs.ours("openmpi", 3, program, input=system).stdout
    assert number("executing #MPI =", output) == 3
    solution = re.findall(r"-?\d\.[\dE+-]+", re.search("Solution is.*", output)[0])
    real_parts = solution[:: 2 if data == "cmplx" else 1]
    assert list(map(float, real_parts)) == pytest.approx([1, 2, 3, 4, 5], abs=1e-4)
