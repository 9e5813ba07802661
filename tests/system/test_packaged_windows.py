"""Packaged programs that use windows. PETSc's are in test_packaged.py."""

import foreign
from foreign import succeed
from packaged import installed

COARRAYS = """
program coarrays
  use iso_fortran_env
  integer :: squares(4)[*], me, images, total
  integer(atomic_int_kind) :: hits[*]
  real(8), allocatable :: field(:)[:]
  me = this_image(); images = num_images(); hits = 0
  allocate(field(1000)[*]); field = me
  sync all
  squares(me)[1] = me * me
  call atomic_add(hits[1], me)
  total = nint(sum(field(:)[mod(me, images) + 1]))
  call co_sum(total)
  sync all
  if (me == 1) print '(4(1x,i0))', images, sum(squares), hits, total
end
"""


def test_fortran_coarrays_put_get_and_add(jobs):
    library = installed("usr/lib/*/libcaf_openmpi.so.3")
    foreign.need("gfortran")
    (jobs.folder / "coarrays.f90").write_text(COARRAYS)
    command = ["gfortran", "-fcoarray=lib", "coarrays.f90", "-o", "coarrays", library]
    succeed(jobs.run(command, cwd=jobs.folder))
    assert jobs.ours("openmpi", 4, jobs.folder / "coarrays").stdout == " 4 30 10 10000\n"
