! The same calls through each of Fortran's three interfaces. fortran_calls.inc has them.

module compat
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: start_log, say, check

  ! The ranks append to one file, which Fortran's own I/O cannot do safely.
  interface
    type(c_ptr) function fopen(path, mode) bind(C)
      import
      character(kind=c_char) :: path(*), mode(*)
    end function
    integer(c_int) function fputs(text, stream) bind(C)
      import
      character(kind=c_char) :: text(*)
      type(c_ptr), value :: stream
    end function
    integer(c_int) function fclose(stream) bind(C)
      import
      type(c_ptr), value :: stream
    end function
  end interface

  integer :: speaker
  character(:), allocatable :: speaking_of

contains

  subroutine start_log(rank, interface)
    integer, intent(in) :: rank
    character(*), intent(in) :: interface
    speaker = rank
    speaking_of = interface
  end subroutine

  subroutine check(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) then
      print '(a, i0, 4a)', 'rank ', speaker, ', ', speaking_of, ': this does not hold: ', what
      error stop 99
    end if
  end subroutine

  ! Writes one line, which must be the same under every library.
  subroutine say(what, numbers)
    character(*), intent(in) :: what
    integer, intent(in) :: numbers(:)
    character(1024) :: line, path
    type(c_ptr) :: log
    write (line, '(i0, 4a, *(1x, i0))') speaker, ': ', speaking_of, ', ', what, numbers
    call get_environment_variable('COMPAT_LOG', path)
    if (path == '') path = '/dev/stdout'
    log = fopen(trim(path)//c_null_char, 'a'//c_null_char)
    call check(c_associated(log), 'the log opens')
    call check(fputs(trim(line)//new_line('a')//c_null_char, log) >= 0, 'the line is written')
    call check(fclose(log) == 0, 'the log closes')
  end subroutine
end module

#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, count) integer :: name(MPI_STATUS_SIZE, count)
#define FIELD(status, field) status(field)
#define FIELD_OF(statuses, i, field) statuses(field, i)

module with_mpif
  use compat
  use, intrinsic :: iso_c_binding
  implicit none
  include 'mpif.h'
#include "fortran_calls.inc"
end module

module with_mpi
  use compat
  use, intrinsic :: iso_c_binding
  use mpi
  implicit none
#include "fortran_calls.inc"
end module

#undef HANDLE
#undef STATUS
#undef STATUSES
#undef FIELD
#undef FIELD_OF
#define F08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, count) type(MPI_Status) :: name(count)
#define FIELD(status, field) status%field
#define FIELD_OF(statuses, i, field) statuses(i)%field

module with_f08
  use compat
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
#include "fortran_calls.inc"
end module

program fortran
  use mpi_f08
  use with_mpif, only: mpif_calls => calls
  use with_mpi, only: mpi_calls => calls
  use with_f08, only: f08_calls => calls
  use compat
  implicit none
  integer :: provided, rank, sizes(5)
  class(*), allocatable :: anything

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
  call mpif_calls('mpif.h')
  call mpi_calls('mpi')
  call f08_calls('mpi_f08')

  ! What only the modules have.
  call check(provided >= MPI_THREAD_FUNNELED, 'the thread level')
  call MPI_Comm_rank(rank=rank, comm=MPI_COMM_WORLD)
  call MPI_Sizeof(rank, sizes(1))
  call MPI_Sizeof([1d0, 2d0], sizes(2))
  call MPI_Sizeof((1d0, 2d0), sizes(3))
  call MPI_Sizeof(1_2, sizes(4))
  call MPI_Sizeof(1.0, sizes(5))
  call say('keywords, no ierror and MPI_Sizeof', [rank, sizes])
  allocate (anything, source=MPI_COMM_SELF)
  call say('a handle in a CLASS(*)', [storage_size(anything)])
  deallocate (anything)
  call MPI_Finalize()
end program
