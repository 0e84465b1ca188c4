! Passes each kind of argument that Fortran has in another form than C.
#include "check.F90"

module arguments
  use, intrinsic :: iso_c_binding
  use checks
  implicit none

contains

  subroutine special_buffers()
    integer :: total, datatype
    integer, volatile :: sent, received
    integer(aint) :: address(1)
    total = rank + 1
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, world, ierror)
    EQUAL(total, ranks * (ranks + 1) / 2)

    sent = 100 + rank
    call MPI_Get_address(sent, address(1), ierror)
    call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, datatype, ierror)
    call MPI_Type_commit(datatype, ierror)
    call MPI_Sendrecv(MPI_BOTTOM, 1, datatype, right, 0, received, 1, MPI_INTEGER, left, 0, world, MPI_STATUS_IGNORE, ierror)
    EQUAL(received, 100 + left)
    call MPI_Type_free(datatype, ierror)
    EQUAL(datatype, MPI_DATATYPE_NULL)
    call MPI_Get_address(MPI_BOTTOM, address(1), ierror)
    EQUAL(address(1), 0)
  end subroutine

  ! A text that is a buffer has a hidden length too.
  subroutine statuses()
    integer :: requests(2), all(MPI_STATUS_SIZE, 2), count
    character(len=8), asynchronous :: text
    text = '........'
    call MPI_Isend('hello', 5, MPI_CHARACTER, right, 7, world, requests(1), ierror)
    call MPI_Irecv(text, 8, MPI_CHARACTER, MPI_ANY_SOURCE, 7, world, requests(2), ierror)
    call MPI_Waitall(2, requests, all, ierror)
    CHECK(text == 'hello...')
    EQUAL(all(MPI_SOURCE, 2), left)
    EQUAL(all(MPI_TAG, 2), 7)
    call MPI_Get_count(all(:, 2), MPI_CHARACTER, count, ierror)
    EQUAL(count, 5)

    call MPI_Isend('again', 5, MPI_CHARACTER, right, 8, world, requests(1), ierror)
    call MPI_Irecv(text, 8, MPI_CHARACTER, left, 8, world, requests(2), ierror)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
    EQUAL(sum(abs(MPI_STATUS_IGNORE)) + sum(abs(MPI_STATUSES_IGNORE)), 0)
  end subroutine

  subroutine indices()
    integer :: requests(3), which(3), index, count, status(MPI_STATUS_SIZE)
    logical :: done
    requests = MPI_REQUEST_NULL
    call MPI_Waitany(3, requests, index, status, ierror)
    EQUAL(index, MPI_UNDEFINED)
    call MPI_Testsome(3, requests, count, which, MPI_STATUSES_IGNORE, ierror)
    EQUAL(count, MPI_UNDEFINED)

    call MPI_Irecv(count, 0, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(3), ierror)
    call MPI_Testany(3, requests, index, done, status, ierror)
    CHECK(.not. done)
    EQUAL(index, MPI_UNDEFINED)
    call MPI_Send(count, 0, MPI_INTEGER, 0, 0, MPI_COMM_SELF, ierror)
    call MPI_Waitany(3, requests, index, status, ierror)
    EQUAL(index, 3)

    call MPI_Isend(count, 0, MPI_INTEGER, MPI_PROC_NULL, 0, world, requests(1), ierror)
    call MPI_Isend(count, 0, MPI_INTEGER, MPI_PROC_NULL, 0, world, requests(3), ierror)
    which = -1
    call MPI_Waitsome(3, requests, count, which, MPI_STATUSES_IGNORE, ierror)
    EQUAL(count, 2)
    CHECK(all(which == [1, 3, -1]))
  end subroutine

  subroutine texts()
    character(len=MPI_MAX_LIBRARY_VERSION_STRING) :: long
    character(len=12) :: short
    integer :: comm, info, length
    logical :: found
    call MPI_Comm_dup(world, comm, ierror)
    call MPI_Comm_set_name(comm, 'two words   ', ierror)
    long = repeat('x', len(long))
    call MPI_Comm_get_name(comm, long, length, ierror)
    CHECK(long == 'two words')
    EQUAL(length, 9)
    call MPI_Comm_free(comm, ierror)
    call MPI_Get_library_version(long, length, ierror)
    CHECK(length > 0 .and. len_trim(long) <= length .and. index(long, c_null_char) == 0)

    call MPI_Info_create(info, ierror)
    call MPI_Info_set(info, '  key ', '  a value  ', ierror)
    call MPI_Info_get_nthkey(info, 0, long, ierror)
    CHECK(long == 'key')
    call MPI_Info_get_valuelen(info, 'key', length, found, ierror)
    EQUAL(length, 7)
    call MPI_Info_get(info, 'key', len(short), short, found, ierror)
    CHECK(found .and. short == 'a value')
    call MPI_Info_get(info, 'other', len(short), short, found, ierror)
    CHECK(.not. found .and. short == 'a value')
    length = 0
    short = 'untouched'
    call MPI_Info_get_string(info, 'key', length, short, found, ierror)
    CHECK(found .and. short == 'untouched')
    EQUAL(length, 7)
    length = 3
    call MPI_Info_get_string(info, 'key', length, short, found, ierror)
    CHECK(short == 'a v')
    EQUAL(length, 7)
    call MPI_Info_free(info, ierror)
  end subroutine

  subroutine logicals_and_weights()
    integer :: comm, dims(2), coords(2), in, out, source(1), destination(1)
    logical :: periods(2), weighted, all_even
    call MPI_Cart_create(world, 2, [ranks, 1], [.true., .false.], .false., comm, ierror)
    call MPI_Cart_get(comm, 2, dims, periods, coords, ierror)
    CHECK(all(periods .eqv. [.true., .false.]))
    call MPI_Cart_shift(comm, 0, 1, in, out, ierror)
    EQUAL(out, right)
    call MPI_Comm_free(comm, ierror)
    call MPI_Allreduce(mod(rank, 2) == 0, all_even, 1, MPI_LOGICAL, MPI_LAND, world, ierror)
    CHECK(all_even .eqv. ranks == 1)

    call MPI_Dist_graph_create_adjacent(world, 1, [left], MPI_UNWEIGHTED, 1, [right], MPI_UNWEIGHTED, MPI_INFO_NULL, .false., comm, ierror)
    call MPI_Dist_graph_neighbors_count(comm, in, out, weighted, ierror)
    CHECK(.not. weighted)
    call MPI_Dist_graph_neighbors(comm, 1, source, MPI_UNWEIGHTED, 1, destination, MPI_UNWEIGHTED, ierror)
    EQUAL(source(1), left)
    call MPI_Comm_free(comm, ierror)
    call MPI_Dist_graph_create_adjacent(world, 0, source, MPI_WEIGHTS_EMPTY, 0, destination, MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, .false., comm, ierror)
    call MPI_Dist_graph_neighbors_count(comm, in, out, weighted, ierror)
    CHECK(weighted)
    call MPI_Comm_free(comm, ierror)
  end subroutine

  subroutine wide_integers()
    integer(aint), parameter :: far = 2_aint**33
    integer(aint) :: lower, extent
    integer(MPI_COUNT_KIND) :: bytes
    integer :: datatype
    call MPI_Type_create_hvector(2, 1, far, MPI_INTEGER, datatype, ierror)
    call MPI_Type_get_extent(datatype, lower, extent, ierror)
    EQUAL(extent, far + 4)
    bytes = -1
    call MPI_Type_size_x(datatype, bytes, ierror)
    EQUAL(bytes, 8)
    call MPI_Type_free(datatype, ierror)
#ifndef MPICH_4
    EQUAL(MPI_Aint_diff(MPI_Aint_add(far, far), 1_aint), 2 * far - 1)
#endif
    CHECK(MPI_Wtick() > 0 .and. MPI_Wtick() < 1 .and. PMPI_Wtime() >= 0)
  end subroutine

  subroutine buffered_sends()
    integer, asynchronous :: room(100)
    integer :: received, bytes
    integer(aint) :: unused
    call MPI_Buffer_attach(room, 400, ierror)
    call MPI_Bsend(rank, 1, MPI_INTEGER, right, 1, world, ierror)
    call MPI_Recv(received, 1, MPI_INTEGER, left, 1, world, MPI_STATUS_IGNORE, ierror)
    call MPI_Buffer_detach(unused, bytes, ierror)
    EQUAL(bytes, 400)
#ifndef MPICH_4
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0, ierror)
    call MPI_Bsend(rank, 1, MPI_INTEGER, right, 1, world, ierror)
    call MPI_Recv(received, 1, MPI_INTEGER, left, 1, world, MPI_STATUS_IGNORE, ierror)
    call MPI_Buffer_detach(unused, bytes, ierror)
#endif
    EQUAL(received, left)
  end subroutine

  subroutine windows()
    integer, pointer, volatile :: cells(:)
    integer(aint) :: base, value
    integer :: win
    logical :: found
    call MPI_Win_allocate(8_aint, 4, MPI_INFO_NULL, world, base, win, ierror)
    call c_f_pointer(transfer(base, c_null_ptr), cells, [2])
    cells = -1
    call MPI_Win_fence(0, win, ierror)
    call MPI_Put(rank, 1, MPI_INTEGER, right, 1_aint, 1, MPI_INTEGER, win, ierror)
    call MPI_Win_fence(0, win, ierror)
    CHECK(all(cells == [-1, left]))
    call MPI_Win_get_attr(win, MPI_WIN_BASE, value, found, ierror)
    EQUAL(value, base)
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found, ierror)
    EQUAL(value, 8)
    call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, found, ierror)
    EQUAL(value, 4)
    call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, found, ierror)
    EQUAL(value, MPI_WIN_FLAVOR_ALLOCATE)
    call MPI_Win_free(win, ierror)
  end subroutine

#ifndef HEADER
  subroutine only_in_the_module()
    type(MPI_Comm) :: a, b
    class(*), allocatable :: anything
    complex :: pairs(3)
    integer :: bytes
    call MPI_Sizeof(1_2, bytes, ierror)
    EQUAL(bytes, 2)
    call MPI_Sizeof(1.0, bytes, ierror)
    EQUAL(bytes, 4)
    call MPI_Sizeof(pairs, bytes, ierror)
    EQUAL(bytes, 8)
    call MPI_Sizeof('a', bytes, ierror)
    EQUAL(bytes, 1)

    a%MPI_VAL = world
    b%MPI_VAL = MPI_COMM_SELF
    CHECK(a == a .and. a /= b .and. .not. (a == b .or. b /= b))
    allocate (anything, source=b)
    EQUAL(storage_size(anything), 32)
#ifndef MPICH_4
    block
      type(c_ptr) :: memory
      real(8), pointer :: numbers(:)
      call MPI_Alloc_mem(size=80_aint, info=MPI_INFO_NULL, baseptr=memory, ierror=ierror)
      call c_f_pointer(memory, numbers, [10])
      numbers = rank
      call MPI_Bcast(numbers, 10, MPI_DOUBLE_PRECISION, root=ranks - 1, comm=world, ierror=ierror)
      EQUAL(sum(numbers), 10 * (ranks - 1))
      call MPI_Free_mem(numbers, ierror)
    end block
#endif
  end subroutine
#endif
end module

module callbacks
  use checks
  implicit none
  integer(aint), parameter :: wide = 2_aint**40
  integer(aint) :: deleted = 0
  integer :: handled = 0, freed = 0, cancelled = 0

contains

  ! Joins digits, so that the order shows.
  subroutine append(in, inout, count, datatype)
    integer :: count, datatype, in(2, count), inout(2, count)
    EQUAL(datatype, MPI_2INTEGER)
    inout(1, :) = in(1, :) * inout(2, :) + inout(1, :)
    inout(2, :) = in(2, :) * inout(2, :)
  end subroutine

  subroutine operations()
    integer :: op, digits(2), joined(2), i
    call MPI_Op_create(append, .false., op, ierror)
    digits = [rank + 1, 10]
    call MPI_Allreduce(digits, joined, 1, MPI_2INTEGER, op, world, ierror)
    EQUAL(joined(1), sum([(i * 10**(ranks - i), i = 1, ranks)]))
    call MPI_Op_free(op, ierror)
  end subroutine

  subroutine add_state(comm, key, state, value, copy, flag, code)
    integer :: comm, key, code
    integer(aint) :: state, value, copy
    logical :: flag
    EQUAL(comm, world)
    copy = value + state
    flag = .true.
    code = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(comm, key, value, state, code)
    integer :: comm, key, code
    integer(aint) :: value, state
    deleted = value - state
    code = MPI_SUCCESS
  end subroutine

  subroutine attributes()
    integer(aint), save :: state = wide
    integer(aint) :: value
    integer :: own, kept, dropped, comm
    logical :: found
    call MPI_Comm_get_attr(world, MPI_TAG_UB, value, found, ierror)
    CHECK(found .and. value >= 32767 .and. value <= huge(0))
    call MPI_Comm_create_keyval(add_state, note_deletion, own, state, ierror)
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, kept, state, ierror)
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, dropped, state, ierror)
    call MPI_Comm_set_attr(world, own, wide + 1, ierror)
    call MPI_Comm_set_attr(world, kept, -wide, ierror)
    call MPI_Comm_set_attr(world, dropped, wide, ierror)
    call MPI_Comm_dup(world, comm, ierror)
    call MPI_Comm_get_attr(comm, own, value, found, ierror)
    EQUAL(value, 2 * wide + 1)
    call MPI_Comm_get_attr(comm, kept, value, found, ierror)
    EQUAL(value, -wide)
    call MPI_Comm_get_attr(comm, dropped, value, found, ierror)
    CHECK(.not. found)
    call MPI_Comm_free(comm, ierror)
    EQUAL(deleted, wide + 1)
    call MPI_Comm_delete_attr(world, own, ierror)
    EQUAL(deleted, 1)
    call MPI_Comm_free_keyval(own, ierror)
    EQUAL(own, MPI_KEYVAL_INVALID)
  end subroutine

  subroutine note_error(comm, code)
    integer :: comm, code
    EQUAL(comm, world)
    handled = class_of(code)
  end subroutine

  subroutine errors()
    character(len=MPI_MAX_ERROR_STRING) :: text
    integer :: handler, code, length
    call MPI_Comm_create_errhandler(note_error, handler, ierror)
    call MPI_Comm_set_errhandler(world, handler, ierror)
    call MPI_Send(rank, 1, MPI_INTEGER, ranks, 0, world, code)
    EQUAL(handled, MPI_ERR_RANK)
    call MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN, ierror)
    call MPI_Send(rank, 1, MPI_INTEGER, ranks, 0, world, code)
    EQUAL(class_of(code), MPI_ERR_RANK)
    call MPI_Error_string(code, text, length, ierror)
    CHECK(index(text, 'MPI_Send') > 0 .and. len_trim(text) <= length)
    call MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL, ierror)
    call MPI_Errhandler_free(handler, ierror)
  end subroutine

  subroutine query(state, status, code)
    integer(aint) :: state
    integer :: status(MPI_STATUS_SIZE), code
    status(MPI_TAG) = int(state)
    call MPI_Status_set_cancelled(status, cancelled > 0, code)
    call MPI_Status_set_elements(status, MPI_INTEGER, 3, code)
  end subroutine

  subroutine free(state, code)
    integer(aint) :: state
    integer :: code
    freed = int(state)
    code = MPI_SUCCESS
  end subroutine

  subroutine cancel(state, complete, code)
    integer(aint) :: state
    logical :: complete
    integer :: code
    if (.not. complete) cancelled = int(state)
    code = MPI_SUCCESS
  end subroutine

  subroutine own_requests()
    integer(aint), save :: state = 42
    integer :: request, status(MPI_STATUS_SIZE), count
    logical :: flag
    call MPI_Grequest_start(query, free, cancel, state, request, ierror)
    call MPI_Cancel(request, ierror)
    call MPI_Grequest_complete(request, ierror)
    call MPI_Wait(request, status, ierror)
    CHECK(all([status(MPI_TAG), cancelled, freed] == 42))
    call MPI_Test_cancelled(status, flag, ierror)
    CHECK(flag)
    call MPI_Get_count(status, MPI_INTEGER, count, ierror)
    EQUAL(count, 3)
  end subroutine
end module

program main
  use arguments
  use callbacks
  call begin()
  call special_buffers()
  call statuses()
  call indices()
  call texts()
  call logicals_and_weights()
  call wide_integers()
  call buffered_sends()
  call windows()
#ifndef HEADER
  call only_in_the_module()
#endif
  call operations()
  call attributes()
  call errors()
  call own_requests()
  call finish()
end program
