! Every rank prints a line and writes one to a file. Then rank 1 ends the job as the argument says.
program endings
  use mpi_f08
  use mpi_f08_ext, only: MPIX_Comm_agree
  implicit none
  character(16) :: how
  integer :: me, flags, memory(4)
  type(MPI_Comm) :: children
  type(MPI_Win) :: win

  call get_command_argument(1, how)
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  print '(a, i0)', 'printed by ', me
  open (10, file='written'//achar(48 + me))
  write (10, '(a)') 'a result'
  flags = 3 - me
  call MPIX_Comm_agree(MPI_COMM_WORLD, flags)
  if (flags /= 2) error stop 'the ranks did not agree'

  if (me == 1) then
    select case (how)
    case ('abort')
      call MPI_Abort(MPI_COMM_WORLD, 7)
    case ('in_print')
      print *, bad_send()
    case ('spawn')
      call MPI_Comm_spawn('a', MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, children, &
                          MPI_ERRCODES_IGNORE)
    case ('gaps')
      call MPI_Win_create(memory(::2), 8_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_SELF, win)
    end select
  end if
  call MPI_Barrier(MPI_COMM_WORLD)
  call MPI_Finalize()

contains

  integer function bad_send()
    call MPI_Send(me, 1, MPI_INTEGER, 5, 0, MPI_COMM_WORLD, bad_send)
  end function
end program
