! The body of a module of fortran.F90: a call for each kind of argument that Fortran converts.

  private
  public :: calls
  integer, parameter :: AINT = MPI_ADDRESS_KIND
  integer :: me, n, left, right, e
  integer, volatile :: seen(3)

contains

  subroutine calls(interface)
    character(*), intent(in) :: interface
    call MPI_Comm_rank(MPI_COMM_WORLD, me, e)
    call MPI_Comm_size(MPI_COMM_WORLD, n, e)
    call start_log(me, interface)
    left = mod(me + n - 1, n)
    right = mod(me + 1, n)
    call reductions()
    call requests()
    call datatypes()
    call strings()
    call topologies()
    call attributes()
    call callbacks()
    call windows_and_files()
  end subroutine

  subroutine reductions()
    integer :: whole(2), pair(2)
    integer(1) :: tiny
    integer(8) :: long
    real :: single_pair(2)
    double precision :: x(3), double_pair(2)
    real(16) :: quad
    complex(8) :: z
    logical :: truths(3)
    x = me + 1
    call MPI_Allreduce(MPI_IN_PLACE, x, 3, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, e)
    call MPI_Scan([me, 2], whole, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
    tiny = int(me - 2, 1)
    long = 2_8**40 * me
    z = cmplx(0, 1, 8)
    call MPI_Allreduce(MPI_IN_PLACE, tiny, 1, MPI_INTEGER1, MPI_MIN, MPI_COMM_WORLD, e)
    call MPI_Allreduce(MPI_IN_PLACE, long, 1, MPI_INTEGER8, MPI_BOR, MPI_COMM_WORLD, e)
    call MPI_Allreduce(MPI_IN_PLACE, z, 1, MPI_DOUBLE_COMPLEX, MPI_PROD, MPI_COMM_WORLD, e)
    call say('numbers', [nint(x), whole, int(tiny), int(long / 2_8**40), nint(z%re), nint(z%im)])

    pair = [mod(me, 3), me]
    single_pair = pair
    double_pair = pair
    truths = me /= 1
    call MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2INTEGER, MPI_MAXLOC, MPI_COMM_WORLD, e)
    call MPI_Allreduce(MPI_IN_PLACE, single_pair, 1, MPI_2REAL, MPI_MINLOC, MPI_COMM_WORLD, e)
    call MPI_Allreduce(MPI_IN_PLACE, double_pair, 1, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, &
                       MPI_COMM_WORLD, e)
    call MPI_Allreduce(MPI_IN_PLACE, truths(1), 1, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD, e)
    call MPI_Allreduce(MPI_IN_PLACE, truths(2), 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD, e)
    call MPI_Allreduce(MPI_IN_PLACE, truths(3), 1, MPI_LOGICAL, MPI_LXOR, MPI_COMM_WORLD, e)
    call say('pairs and logicals', [pair, nint(single_pair), nint(double_pair), merge(1, 0, truths)])

    ! Open MPI adds these as C's long double, so it is no oracle.
    if (is_ructmpi()) then
      quad = 1 + 2.0_16**(-100)
      call MPI_Allreduce(MPI_IN_PLACE, quad, 1, MPI_REAL16, MPI_SUM, MPI_COMM_WORLD, e)
      call check((quad - n) * 2.0_16**100 == n, 'MPI_REAL16 has 113 bits')
    end if
  end subroutine

  logical function is_ructmpi()
    character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
    integer :: length
    call MPI_Get_library_version(version, length, e)
    is_ructmpi = version(:7) == 'ructmpi'
  end function

  ! More requests than an entry point has room for on its stack.
  subroutine requests()
    integer, parameter :: MANY = 70
    HANDLE(MPI_Request) :: q(MANY)
    STATUS(s)
    STATUSES(all, MANY)
    integer, volatile :: got(MANY)
    integer :: i, which, count, indices(MANY)
    logical :: flag
    do i = 1, MANY
      call MPI_Irecv(got(i), 1, MPI_INTEGER, MPI_ANY_SOURCE, i, MPI_COMM_WORLD, q(i), e)
    end do
    call MPI_Send(me, 1, MPI_INTEGER, right, 3, MPI_COMM_WORLD, e)
    call MPI_Waitany(MANY, q, which, s, e)
    call MPI_Get_count(s, MPI_INTEGER, count, e)
    call say('MPI_Waitany', [which, FIELD(s, MPI_SOURCE), FIELD(s, MPI_TAG), count, got(3)])
    call check(q(3) == MPI_REQUEST_NULL .and. q(4) /= MPI_REQUEST_NULL, 'only that one is null')
    call MPI_Barrier(MPI_COMM_WORLD, e)
    call MPI_Send(me, 1, MPI_INTEGER, right, MANY, MPI_COMM_WORLD, e)
    call MPI_Waitsome(MANY, q, count, indices, all, e)
    call say('MPI_Waitsome', [count, indices(1), FIELD_OF(all, 1, MPI_TAG)])
    call MPI_Barrier(MPI_COMM_WORLD, e)

    call MPI_Cancel(q(1), e)
    call MPI_Wait(q(1), s, e)
    call MPI_Test_cancelled(s, flag, e)
    call check(flag, 'the receive was cancelled')
    do i = 2, MANY - 1
      if (i /= 3) call MPI_Send(i * me, 1, MPI_INTEGER, right, i, MPI_COMM_WORLD, e)
    end do
    call MPI_Waitall(MANY, q, MPI_STATUSES_IGNORE, e)
    call MPI_Testany(MANY, q, which, flag, MPI_STATUS_IGNORE, e)
    call check(flag .and. which == MPI_UNDEFINED, 'no request is left')
    call say('MPI_Waitall', [sum(got(2:))])
  end subroutine

  subroutine datatypes()
    integer, volatile :: first
    double precision, volatile :: second
    integer(AINT) :: places(2), addresses(2)
    HANDLE(MPI_Datatype) :: both, parts(2), types(n)
    HANDLE(MPI_Request) :: q
    integer, volatile :: out(n), in(n)
    integer :: i, integers(3), ones(n), offsets(n)
    first = me
    second = 2 * me
    call MPI_Get_address(first, places(1), e)
    call MPI_Get_address(second, places(2), e)
    call MPI_Type_create_struct(2, [1, 1], places, [MPI_INTEGER, MPI_DOUBLE_PRECISION], both, e)
    call MPI_Type_commit(both, e)
    call MPI_Bcast(MPI_BOTTOM, 1, both, n - 1, MPI_COMM_WORLD, e)
    call MPI_Type_get_contents(both, 3, 2, 2, integers, addresses, parts, e)
    call check(parts(1) == MPI_INTEGER .and. parts(2) == MPI_DOUBLE_PRECISION, 'the contents')
    call MPI_Type_free(both, e)
    call check(both == MPI_DATATYPE_NULL, 'a freed type is null')
    call say('MPI_BOTTOM', [first, nint(second), integers])

    out = [(10 * me + i, i=1, n)]
    ones = 1
    offsets = [(4 * i, i=0, n - 1)]
    types = MPI_INTEGER
    call MPI_Ialltoallw(out, ones, offsets, types, in, ones, offsets, types, MPI_COMM_WORLD, q, e)
    call MPI_Wait(q, MPI_STATUS_IGNORE, e)
    call say('MPI_Ialltoallw', in)
  end subroutine

  subroutine strings()
    HANDLE(MPI_Info) :: info
    HANDLE(MPI_Comm) :: comm
    character(MPI_MAX_OBJECT_NAME) :: name
    character(MPI_MAX_INFO_KEY) :: key
    character(12) :: value
    integer :: length
    logical :: flag
    call MPI_Info_create(info, e)
    call MPI_Info_set(info, '  a key  ', ' its value  ', e)
    call MPI_Info_get_nthkey(info, 0, key, e)
    call MPI_Info_get_valuelen(info, 'a key', length, flag, e)
    value = repeat('x', 12)
    call MPI_Info_get(info, 'a key   ', 12, value, flag, e)
    call say('info <'//trim(key)//'> <'//value//'>', [length])
    call MPI_Info_get(info, 'no key', 12, value, flag, e)
    call check(.not. flag, 'a key that was never set is missing')
    call MPI_Info_free(info, e)

    call MPI_Comm_dup(MPI_COMM_WORLD, comm, e)
    call MPI_Comm_set_name(comm, 'the solver   ', e)
    name = repeat('x', len(name))
    call MPI_Comm_get_name(comm, name, length, e)
    call say('name <'//trim(name)//'>', [length])
    call MPI_Comm_free(comm, e)
  end subroutine

  subroutine topologies()
    HANDLE(MPI_Comm) :: grid, graph
    HANDLE(MPI_Group) :: world, even
    HANDLE(MPI_Datatype) :: types(1)
    integer :: dims(2), coords(2), in, out, ranges(3, 1), got(1)
    logical :: periods(2), weighted
    call MPI_Cart_create(MPI_COMM_WORLD, 2, [n, 1], [.true., .false.], .false., grid, e)
    call MPI_Cart_get(grid, 2, dims, periods, coords, e)
    call say('grid', [dims, merge(1, 0, periods), coords])
    call MPI_Comm_free(grid, e)

    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [left], MPI_UNWEIGHTED, 1, [right], &
                                        MPI_UNWEIGHTED, MPI_INFO_NULL, .false., graph, e)
    call MPI_Dist_graph_neighbors_count(graph, in, out, weighted, e)
    types = MPI_INTEGER
    call MPI_Neighbor_alltoallw([me], [1], [0_AINT], types, got, [1], [0_AINT], types, graph, e)
    call say('graph', [in, out, merge(1, 0, weighted), got])
    call MPI_Comm_free(graph, e)

    ranges(:, 1) = [0, n - 1, 2]
    call MPI_Comm_group(MPI_COMM_WORLD, world, e)
    call MPI_Group_range_incl(world, 1, ranges, even, e)
    call MPI_Group_size(even, in, e)
    call say('ranges', [in])
    call MPI_Group_free(even, e)
    call MPI_Group_free(world, e)
  end subroutine

  subroutine copy_attribute(comm, key, state, value, copy, flag, ierror)
    HANDLE(MPI_Comm) :: comm
    integer :: key, ierror
    integer(AINT) :: state, value, copy
    logical :: flag
    copy = value + state
    flag = comm == MPI_COMM_WORLD
    ierror = MPI_SUCCESS
  end subroutine

  subroutine delete_attribute(comm, key, value, state, ierror)
    HANDLE(MPI_Comm) :: comm
    integer :: key, ierror
    integer(AINT) :: value, state
    seen(1) = seen(1) + int(value - 2_AINT**40 + state)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine attributes()
    HANDLE(MPI_Comm) :: comm
    integer :: keys(3), i
    integer(AINT) :: values(3)
    logical :: flags(3)
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, values(1), flags(1), e)
    call check(flags(1) .and. values(1) >= 32767 .and. values(1) <= huge(0), 'MPI_TAG_UB')

    call MPI_Comm_create_keyval(copy_attribute, delete_attribute, keys(1), 100_AINT, e)
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, keys(2), 0_AINT, e)
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, keys(3), 0_AINT, e)
    do i = 1, 3
      call MPI_Comm_set_attr(MPI_COMM_WORLD, keys(i), 2_AINT**40 + i, e)
    end do
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, e)
    do i = 1, 3
      call MPI_Comm_get_attr(comm, keys(i), values(i), flags(i), e)
    end do
    seen = 0
    call MPI_Comm_free(comm, e)
    do i = 1, 3
      call MPI_Comm_delete_attr(MPI_COMM_WORLD, keys(i), e)
      call MPI_Comm_free_keyval(keys(i), e)
    end do
    call say('attributes', [int(values(:2) - 2_AINT**40), merge(1, 0, flags), seen(1)])
  end subroutine

#ifdef F08
  subroutine append_digits(in_address, inout_address, count, datatype)
    type(c_ptr), value :: in_address, inout_address
    integer :: count
    type(MPI_Datatype) :: datatype
    integer, pointer :: in(:), inout(:)
    call c_f_pointer(in_address, in, [count])
    call c_f_pointer(inout_address, inout, [count])
#else
  subroutine append_digits(in, inout, count, datatype)
    integer :: count, datatype, in(count), inout(count)
#endif
    call check(datatype == MPI_INTEGER, 'an op is told its datatype')
    inout = in * 10**(1 + int(log10(inout + 0.5))) + inout
  end subroutine

  subroutine note_error(comm, code)
    HANDLE(MPI_Comm) :: comm
    integer :: code, class, ierror
    call MPI_Error_class(code, class, ierror)
    seen(:2) = merge(1, 0, [comm == MPI_COMM_WORLD, class == MPI_ERR_RANK])
  end subroutine

  subroutine query_request(state, s, ierror)
    integer(AINT) :: state
    STATUS(s)
    integer :: ierror
    FIELD(s, MPI_TAG) = int(state)
    call MPI_Status_set_cancelled(s, .false., ierror)
    call MPI_Status_set_elements(s, MPI_INTEGER, 5, ierror)
  end subroutine

  subroutine free_request(state, ierror)
    integer(AINT) :: state
    integer :: ierror
    seen(1) = int(state)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine cancel_request(state, complete, ierror)
    integer(AINT) :: state
    logical :: complete
    integer :: ierror
    seen(2) = merge(1, 2, complete)
    ierror = MPI_SUCCESS
  end subroutine

  subroutine callbacks()
    HANDLE(MPI_Op) :: op
    HANDLE(MPI_Errhandler) :: handler
    HANDLE(MPI_Request) :: q
    STATUS(s)
    integer :: digits, code, count
    integer(AINT) :: state
    call MPI_Op_create(append_digits, .false., op, e)
    call MPI_Allreduce(me + 1, digits, 1, MPI_INTEGER, op, MPI_COMM_WORLD, e)
    call MPI_Op_free(op, e)
    call say('an op that does not commute', [digits])

    seen = 0
    call MPI_Comm_create_errhandler(note_error, handler, e)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, e)
    call MPI_Send(me, 1, MPI_INTEGER, n, 0, MPI_COMM_WORLD, code)
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL, e)
    call MPI_Errhandler_free(handler, e)
    call say('an error handler', [seen(:2), merge(1, 0, code /= MPI_SUCCESS)])

    state = 42
    call MPI_Grequest_start(query_request, free_request, cancel_request, state, q, e)
    call MPI_Cancel(q, e)
    call MPI_Grequest_complete(q, e)
    call MPI_Wait(q, s, e)
    call MPI_Get_count(s, MPI_INTEGER, count, e)
    call say('a generalized request', [seen(:2), FIELD(s, MPI_TAG), count])
  end subroutine

  subroutine windows_and_files()
    HANDLE(MPI_Win) :: win
    HANDLE(MPI_File) :: file
#ifdef F08
    type(c_ptr) :: base
#else
    integer(AINT) :: base
#endif
    integer, pointer, volatile :: memory(:)
    integer(AINT) :: values(3)
    integer(MPI_OFFSET_KIND) :: bytes
    character(512) :: path
    logical :: flag
    call MPI_Win_allocate(8_AINT, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, e)
    call c_f_pointer(transfer(base, c_null_ptr), memory, [2])
    call MPI_Win_fence(0, win, e)
    call MPI_Put(me, 1, MPI_INTEGER, right, 1_AINT, 1, MPI_INTEGER, win, e)
    call MPI_Win_fence(0, win, e)
    call MPI_Win_get_attr(win, MPI_WIN_BASE, values(1), flag, e)
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, values(2), flag, e)
    call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, values(3), flag, e)
    call check(values(1) == transfer(base, 0_AINT), 'MPI_WIN_BASE')
    call say('a window', [memory(2), int(values(2:))])
    call MPI_Win_free(win, e)

    call get_environment_variable('COMPAT_LOG', path)
    call MPI_File_open(MPI_COMM_WORLD, trim(path)//'.data   ', &
                       MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &
                       file, e)
    call MPI_File_write_at_all(file, 4_MPI_OFFSET_KIND * me, me, 1, MPI_INTEGER, MPI_STATUS_IGNORE, e)
    call MPI_Barrier(MPI_COMM_WORLD, e)
    call MPI_File_get_size(file, bytes, e)
    inquire (file=trim(path)//'.data', exist=flag)
    call MPI_Barrier(MPI_COMM_WORLD, e)
    call MPI_File_close(file, e)
    call check(flag .and. file == MPI_FILE_NULL, 'the file had its name, and is closed')
    call MPI_Barrier(MPI_COMM_WORLD, e)
    call say('a file', [int(bytes)])
  end subroutine
