! Times an 8-byte Allreduce and a round trip between two ranks: from C, from the module mpi, whose
! entry points are those of mpif.h, and from mpi_f08. The three take turns in one job, so they meet
! the same conditions. Prints "OP C MPI MPI_F08", each the median of its batches in microseconds.

subroutine loop_with_mpi(op, calls) bind(C)
  use mpi
  implicit none
  include 'fortran_loops.inc'
end subroutine

subroutine loop_with_f08(op, calls) bind(C)
  use mpi_f08
  implicit none
  include 'fortran_loops.inc'
end subroutine

program fortran_time
  use mpi_f08
  implicit none
  abstract interface
    subroutine loop(op, calls) bind(C)
      integer, value :: op, calls
    end subroutine
  end interface
  procedure(loop) :: loop_with_c, loop_with_mpi, loop_with_f08
  integer, parameter :: BATCHES = 1001, CALLS = 200
  character(*), parameter :: ops(2) = ['allreduce', 'pingpong ']
  double precision :: times(BATCHES, 3)
  integer :: me, op, batch, way

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  do op = 1, 2
    do batch = 1, BATCHES
      times(batch, 1) = microseconds(loop_with_c)
      times(batch, 2) = microseconds(loop_with_mpi)
      times(batch, 3) = microseconds(loop_with_f08)
    end do
    if (me == 0) print '(a, 3f12.4)', ops(op), [(median(times(:, way)), way=1, 3)]
  end do
  call MPI_Finalize()

contains

  double precision function microseconds(timed)
    procedure(loop) :: timed
    double precision :: start
    call MPI_Barrier(MPI_COMM_WORLD)
    start = MPI_Wtime()
    call timed(op, CALLS)
    microseconds = (MPI_Wtime() - start) * 1d6 / CALLS
  end function

  double precision function median(values)
    double precision, intent(in) :: values(:)
    integer :: i
    median = minval(values, [(2 * count(values <= values(i)) > size(values), i=1, size(values))])
  end function
end program
