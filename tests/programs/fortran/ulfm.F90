! Going on after rank 1 has died, with the module mpi_f08 if F08 is defined, and else with mpi.
program ulfm
#if defined F08
  use mpi_f08
  use mpi_f08_ext
#define HANDLE(kind) type(kind)
#else
  use mpi
  use mpi_ext
#define HANDLE(kind) integer
#endif
  implicit none
  HANDLE(MPI_Comm) :: smaller
  HANDLE(MPI_Group) :: failed
  HANDLE(MPI_Request) :: request
  integer :: rank, count, total, code, class, ierror
  integer, asynchronous :: flag
  logical :: revoked

  call MPI_Init(ierror)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  if (rank == 1) call kill(getpid(), 9)

  flag = not(2**rank)
  call MPIX_Comm_agree(MPI_COMM_WORLD, flag, code)
  call MPI_Error_class(code, class, ierror)
  if (class /= MPIX_ERR_PROC_FAILED .or. flag /= not(5)) error stop 'agree'

  call MPIX_Comm_get_failed(MPI_COMM_WORLD, failed, ierror)
  call expect_one(failed)
  call MPIX_Comm_ack_failed(MPI_COMM_WORLD, 3, count, ierror)
  if (count /= 1) error stop 'ack_failed'
  call MPIX_Comm_failure_ack(MPI_COMM_WORLD, ierror)
  call MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, failed, ierror)
  call expect_one(failed)

  flag = 6 + rank
  call MPIX_Comm_iagree(MPI_COMM_WORLD, flag, request, ierror)
  call MPI_Wait(request, MPI_STATUS_IGNORE, code)
  if (code /= MPI_SUCCESS .or. flag /= 0) error stop 'iagree'

  call MPIX_Comm_revoke(MPI_COMM_WORLD, ierror)
  call MPIX_Comm_is_revoked(MPI_COMM_WORLD, revoked, ierror)
  call MPI_Barrier(MPI_COMM_WORLD, code)
  call MPI_Error_class(code, class, ierror)
  if (.not. revoked .or. class /= MPIX_ERR_REVOKED) error stop 'revoke'

  call MPIX_Comm_shrink(MPI_COMM_WORLD, smaller, ierror)
  call sum_and_free(smaller)
  call MPIX_Comm_ishrink(MPI_COMM_WORLD, smaller, request, ierror)
  call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  call sum_and_free(smaller)
  call MPI_Finalize(ierror)
  print '(a)', 'well'

contains

  subroutine expect_one(group)
    HANDLE(MPI_Group), intent(inout) :: group
    call MPI_Group_size(group, count, ierror)
    if (count /= 1) error stop 'the failed group'
    call MPI_Group_free(group, ierror)
  end subroutine

  subroutine sum_and_free(comm)
    HANDLE(MPI_Comm), intent(inout) :: comm
    call MPI_Allreduce(rank + 1, total, 1, MPI_INTEGER, MPI_SUM, comm, code)
    if (code /= MPI_SUCCESS .or. total /= 4) error stop 'shrink'
    call MPI_Comm_free(comm, ierror)
  end subroutine
end program
