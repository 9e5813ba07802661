! The first session comes after MPI_Finalize.
program late_session
  use mpi_f08
  implicit none
  type(MPI_Session) :: session

  call MPI_Init()
  call MPI_Finalize()
  call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session)
  call MPI_Session_finalize(session)
  print '(a)', 'ok'
end program
