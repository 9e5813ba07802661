! mpi_f08: array sections with gaps, and large counts. Each rank checks its own results.
program sections
  use mpi_f08
  implicit none
  integer, parameter :: AINT = MPI_ADDRESS_KIND
  integer :: me, n, left, right, i
  integer, parameter :: cells(6, 5) = reshape([(i, i=1, 30)], [6, 5])

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, n)
  left = mod(me + n - 1, n)
  right = mod(me + 1, n)
  call blocking_calls()
  call an_ignored_buffer_is_not_allocated()
  call long_elements()
  call nonblocking_reductions()
  call two_receives_into_one_section()
  call a_receive_ends_during_another()
  call persistent_requests()
  call one_sided_calls()
  call files()
  call large_counts()
  call MPI_Finalize()
  if (me == 0) print '(a)', 'ok'

contains

  subroutine check(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) then
      print '(2a)', 'wrong: ', what
      error stop 1
    end if
  end subroutine

  ! The descriptor keeps the bounds that it had.
  subroutine an_ignored_buffer_is_not_allocated()
    integer, target :: memory(2, n)
    integer, pointer :: every(:)
    every => memory(1, :)
    if (me /= 0) nullify (every)
    call MPI_Gather(me, 1, MPI_INTEGER, every, 1, MPI_INTEGER, 0, MPI_COMM_WORLD)
    if (me == 0) call check(all(every == [(i, i=0, n - 1)]), 'a buffer of the root alone')
  end subroutine

  ! Their size looks like the version in flang's descriptor.
  subroutine long_elements()
    integer, parameter :: BYTES = 20200000
    character(BYTES), allocatable :: texts(:)
    character(BYTES), allocatable :: got(:)
    if (me /= 0) return
    allocate (texts(3), got(2))
    texts = ['a', 'b', 'c']
    call MPI_Sendrecv(texts(::2), 2 * BYTES, MPI_CHARACTER, 0, 0, got, 2 * BYTES, MPI_CHARACTER, &
                      0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call check(got(2) == 'c', 'long elements')
  end subroutine

  subroutine blocking_calls()
    integer :: a(6, 5), b(6, 5), wanted(6, 5)
    character(3) :: words(4)
    class(*), allocatable :: anything(:)
    a = cells + 100 * me
    b = 0
    wanted = 0
    wanted(6:2:-2, 2:3) = reshape(cells(:, 4) + 100 * left, [3, 2])
    call MPI_Sendrecv(a(:, 4), 6, MPI_INTEGER, right, 0, b(6:2:-2, 2:3), 6, MPI_INTEGER, left, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call check(all(b == wanted), 'a receive with a negative stride')
    words = merge('abc', 'xyz', me == 0)
    call MPI_Bcast(words(::2), 6, MPI_CHARACTER, 0, MPI_COMM_WORLD)
    call check(all(words(::2) == 'abc') .and. (me == 0 .or. words(2) == 'xyz'), 'strings')
    call MPI_Bcast(a(3:2:2, :), 0, MPI_INTEGER, 0, MPI_COMM_WORLD)
    allocate (anything, source=cells(:, 1))
    call MPI_Allreduce(anything, b, 6, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD)
    call check(all(b(:, 1) == cells(:, 1)), 'an array of any type')
  end subroutine

  subroutine nonblocking_reductions()
    double precision, asynchronous :: a(6, 5), b(6, 5)
    double precision :: wanted(6, 5)
    type(MPI_Request) :: q(2)
    a = cells
    b = -1
    wanted = -1
    wanted(2, :) = n * cells(:5, 1)
    call MPI_Iallreduce(a(:5, 1), b(2, :), 5, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, q(1))
    call MPI_Iallreduce(MPI_IN_PLACE, a(::2, 2::2), 6, MPI_DOUBLE_PRECISION, MPI_SUM, &
                        MPI_COMM_WORLD, q(2))
    call MPI_Waitall(2, q, MPI_STATUSES_IGNORE)
    call check(all(b == wanted), 'a reduction into a row')
    wanted = cells
    wanted(::2, 2::2) = n * cells(::2, 2::2)
    call check(all(a == wanted), 'a reduction in place')
  end subroutine

  ! What a receive does not cover is the program's to use meanwhile.
  subroutine two_receives_into_one_section()
    integer, asynchronous :: a(6, 5)
    type(MPI_Request) :: q(2)
    type(MPI_Datatype) :: odd_ones
    call MPI_Type_create_indexed_block(2, 1, [1, 3], MPI_INTEGER, odd_ones)
    call MPI_Type_commit(odd_ones)
    a = 0
    call MPI_Irecv(a(1, :), 1, MPI_INTEGER, left, 1, MPI_COMM_WORLD, q(1))
    call MPI_Irecv(a(1, :), 1, odd_ones, left, 2, MPI_COMM_WORLD, q(2))
    a(1, 5) = 9
    call MPI_Barrier(MPI_COMM_WORLD)
    call MPI_Send(5, 1, MPI_INTEGER, right, 1, MPI_COMM_WORLD)
    call MPI_Send([6, 7], 2, MPI_INTEGER, right, 2, MPI_COMM_WORLD)
    call MPI_Waitall(2, q, MPI_STATUSES_IGNORE)
    call check(all(a(1, :) == [5, 6, 0, 7, 9]) .and. all(a(2:, :) == 0), 'two receives')
    call MPI_Type_free(odd_ones)
  end subroutine

  ! The blocking one must not put back what its copy holds of the other's element.
  subroutine a_receive_ends_during_another()
    integer, asynchronous :: a(6, 5)
    type(MPI_Request) :: q
    a = 0
    if (me == 0) then
      call MPI_Irecv(a(1, 3), 1, MPI_INTEGER, 1, 1, MPI_COMM_WORLD, q)
      call MPI_Sendrecv(0, 0, MPI_INTEGER, 1, 0, a(1, :), 2, MPI_INTEGER, 1, 2, MPI_COMM_WORLD, &
                        MPI_STATUS_IGNORE)
      call MPI_Wait(q, MPI_STATUS_IGNORE)
      call check(all(a(1, :) == [6, 7, 8, 0, 0]), 'a receive that ends during another')
    else if (me == 1) then
      call MPI_Recv(a, 0, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
      call MPI_Ssend(8, 1, MPI_INTEGER, 0, 1, MPI_COMM_WORLD)
      call MPI_Send([6, 7], 2, MPI_INTEGER, 0, 2, MPI_COMM_WORLD)
    end if
  end subroutine

  subroutine persistent_requests()
    integer, asynchronous :: a(6, 5)
    type(MPI_Request) :: q(3)
    integer :: round
    call MPI_Recv_init(a(1, :), 5, MPI_INTEGER, left, 3, MPI_COMM_WORLD, q(1))
    call MPI_Send_init(a(2, :), 5, MPI_INTEGER, right, 3, MPI_COMM_WORLD, q(2))
    call MPI_Allreduce_init(a(3, :), a(4, :), 5, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, &
                            MPI_INFO_NULL, q(3))
    do round = 1, 3
      a = cells * min(round, 2) + me
      call MPI_Startall(3, q)
      call MPI_Waitall(3, q, MPI_STATUSES_IGNORE)
      call check(all(a(1, :) == a(2, :) - me + left), 'a persistent message')
      call check(all(a(4, :) == a(3, :) - me + n - 1), 'a persistent reduction')
    end do
    do round = 1, 3
      call MPI_Request_free(q(round))
    end do
  end subroutine

  subroutine one_sided_calls()
    integer, asynchronous :: memory(12), a(6, 5), b(6, 5)
    integer :: wanted(15), code
    type(MPI_Win) :: win
    type(MPI_Datatype) :: two
    memory = 0
    a = cells + 100 * me
    b = 0
    call MPI_Win_create(memory, 48_AINT, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
    call MPI_Win_fence(0, win)
    call MPI_Accumulate(a(1:3:2, :), 7, MPI_INTEGER, right, 0_AINT, 7, MPI_INTEGER, MPI_SUM, win)
    call MPI_Win_fence(0, win)
    call MPI_Get(b(:3, :), 7, MPI_INTEGER, right, 0_AINT, 7, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    wanted = 0
    wanted(:7) = [1, 3, 7, 9, 13, 15, 19] + 100 * me
    call check(all(b(:3, :) == reshape(wanted, [3, 5])) .and. all(b(4:, :) == 0), 'a window')
    call MPI_Get_accumulate(a(1, :), 1, MPI_DATATYPE_NULL, b(6, :), 5, MPI_INTEGER, right, 0_AINT, &
                            5, MPI_INTEGER, MPI_NO_OP, win)
    call MPI_Win_fence(0, win)
    call check(all(b(6, :) == wanted(:5)), 'MPI_NO_OP ignores the origin')

    call MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN)
    call MPI_Type_contiguous(2, MPI_INTEGER, two)
    call MPI_Type_commit(two)
    call MPI_Put(a(1, :), 2, two, right, 0_AINT, 4, MPI_INTEGER, win, code)
    call check(code == MPI_ERR_BUFFER, 'an item that spans a gap is refused')
    call MPI_Put(a(1, :), 6, MPI_INTEGER, right, 0_AINT, 6, MPI_INTEGER, win, code)
    call check(code == MPI_ERR_BUFFER, 'a count beyond the section is refused')
    call MPI_Type_free(two)
    call MPI_Win_fence(0, win)
    call MPI_Win_free(win)
  end subroutine

  subroutine files()
    integer, asynchronous :: a(6, 5)
    type(MPI_File) :: file
    type(MPI_Request) :: q
    a = cells
    call MPI_File_open(MPI_COMM_SELF, 'rows'//achar(48 + me), &
                       MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file)
    call MPI_File_write_all_begin(file, a(1, :), 5, MPI_INTEGER)
    call MPI_File_write_all_end(file, a(1, :), MPI_STATUS_IGNORE)
    call MPI_File_iread_at(file, 0_MPI_OFFSET_KIND, a(2, 5:1:-1), 5, MPI_INTEGER, q)
    call MPI_Wait(q, MPI_STATUS_IGNORE)
    call check(all(a(2, 5:1:-1) == cells(1, :)) .and. all(a(3, :) == cells(3, :)), 'a file')
    call MPI_File_close(file)
  end subroutine

  subroutine large_counts()
    integer(MPI_COUNT_KIND), parameter :: huge_count = 2_MPI_COUNT_KIND**32 + 1
    integer(MPI_COUNT_KIND) :: bytes
    type(MPI_Datatype) :: long
    integer :: a(6, 5)
    call MPI_Type_contiguous(huge_count, MPI_INTEGER, long)
    call MPI_Type_size(long, bytes)
    call check(bytes == 4 * huge_count, 'the size of a large type')
    call MPI_Type_free(long)
    a = cells
    call MPI_Allreduce(MPI_IN_PLACE, a(3, :), 5_MPI_COUNT_KIND, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call check(all(a(3, :) == n * cells(3, :)) .and. all(a(4, :) == cells(4, :)), 'a large count')
  end subroutine
end program
