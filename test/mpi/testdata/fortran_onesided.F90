! Gets and accumulates around 1024*63 bytes and around 1024*63 elements, where other libraries
! have hung, for as many rounds as its argument says. With DEVICE, all its memory is a GPU's.
#include "check.F90"

! Arrays that only MPI and these procedures touch.
module memory
  use, intrinsic :: iso_c_binding
  use checks
  implicit none

#ifdef DEVICE
  interface
    integer(c_int) function cuInit(flags) bind(C, name='cuInit')
      import
      integer(c_int), value :: flags
    end function
    integer(c_int) function cuDevicePrimaryCtxRetain(context, device) bind(C, name='cuDevicePrimaryCtxRetain')
      import
      type(c_ptr) :: context
      integer(c_int), value :: device
    end function
    integer(c_int) function cuCtxSetCurrent(context) bind(C, name='cuCtxSetCurrent')
      import
      type(c_ptr), value :: context
    end function
    integer(c_int) function cuMemAlloc(memory, bytes) bind(C, name='cuMemAlloc_v2')
      import
      type(c_ptr) :: memory
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function cuMemcpyHtoD(to, from, bytes) bind(C, name='cuMemcpyHtoD_v2')
      import
      real(c_double) :: to(*), from(*)
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function cuMemcpyDtoH(to, from, bytes) bind(C, name='cuMemcpyDtoH_v2')
      import
      real(c_double) :: to(*), from(*)
      integer(c_size_t), value :: bytes
    end function
  end interface
#endif

contains

  function new_array(n) result(array)
    integer, intent(in) :: n
    real(8), pointer, contiguous :: array(:)
#ifdef DEVICE
    type(c_ptr) :: context, address
    EQUAL(cuInit(0), 0)
    EQUAL(cuDevicePrimaryCtxRetain(context, 0), 0)
    EQUAL(cuCtxSetCurrent(context), 0)
    EQUAL(cuMemAlloc(address, 8_c_size_t * n), 0)
    call c_f_pointer(address, array, [n])
#else
    allocate (array(n))
#endif
  end function

  subroutine store(array, values, n)
    integer, intent(in) :: n
    real(8) :: array(n), values(n)
#ifdef DEVICE
    EQUAL(cuMemcpyHtoD(array, values, 8_c_size_t * n), 0)
#else
    array = values
#endif
  end subroutine

  subroutine load(values, array, n)
    integer, intent(in) :: n
    real(8) :: values(n), array(n)
#ifdef DEVICE
    EQUAL(cuMemcpyDtoH(values, array, 8_c_size_t * n), 0)
#else
    values = array
#endif
  end subroutine
end module

program onesided
  use memory
  implicit none
  integer, parameter :: edge = 1024 * 63, cells = edge + 2
  integer, parameter :: sizes(6) = [edge / 8 - 1, edge / 8, edge / 8 + 1, edge - 1, edge, edge + 1]
  integer, parameter :: by_fence = 0, by_lock = 1, by_flush = 2
#ifdef DEVICE
  ! The test driver is slow to add, so most rounds replace. Each size and way is still summed.
  integer, parameter :: rounds_per_sum = 19
#else
  integer, parameter :: rounds_per_sum = 1
#endif
  real(8), pointer, contiguous :: window(:), added(:), got(:)
  real(8) :: values(cells), sums(cells)
  character(len=8) :: argument
  integer :: rounds, round, n, sync, step, peer, win, i

  call get_command_argument(1, argument)
  read (argument, *) rounds
  call begin()
  window => new_array(cells)
  added => new_array(cells)
  got => new_array(cells)

  ! Each window holds its rank, and the sums, which are the same on all.
  sums = 0
  values = rank
  call store(window, values, cells)
  call MPI_Win_create(window, 8_aint * cells, 8, MPI_INFO_NULL, world, win, ierror)

  do round = 0, rounds - 1
    n = sizes(mod(round, size(sizes)) + 1)
    sync = mod(round / size(sizes), 3)
    step = 1 + mod(round, max(ranks - 1, 1))
    if (mod(round, rounds_per_sum) == 0) then
      call add()
    else
      call replace()
    end if

    peer = modulo(rank + step, ranks)
    call open_all()
    call open_one()
    call MPI_Get(got, n, MPI_DOUBLE_PRECISION, peer, 0_aint, n, MPI_DOUBLE_PRECISION, win, ierror)
    call close_one()
    call close_all()
    call compare(got, n, peer)
  end do

  call MPI_Win_free(win, ierror)
  call compare(window, cells, rank)
  call finish()

contains

  ! Two ranks add to each window at once.
  subroutine add()
    do i = 1, n
      values(i) = i + round
      sums(i) = sums(i) + 2 * values(i)
    end do
    call store(added, values, n)
    call open_all()
    do i = -1, 1, 2
      peer = modulo(rank + i * step, ranks)
      call accumulate(MPI_SUM)
    end do
    call close_all()
  end subroutine

  subroutine replace()
    peer = modulo(rank - step, ranks)
    do i = 1, n
      sums(i) = i + round
      values(i) = sums(i) + peer
    end do
    call store(added, values, n)
    call open_all()
    call accumulate(MPI_REPLACE)
    call close_all()
  end subroutine

  subroutine accumulate(op)
    integer, intent(in) :: op
    call open_one()
    call MPI_Accumulate(added, n, MPI_DOUBLE_PRECISION, peer, 0_aint, n, MPI_DOUBLE_PRECISION, op, win, ierror)
    call close_one()
  end subroutine

  subroutine open_all()
    if (sync == by_fence) call MPI_Win_fence(MPI_MODE_NOPRECEDE, win, ierror)
    if (sync == by_flush) call MPI_Win_lock_all(0, win, ierror)
  end subroutine

  subroutine open_one()
    if (sync == by_lock) call MPI_Win_lock(MPI_LOCK_SHARED, peer, 0, win, ierror)
  end subroutine

  subroutine close_one()
    if (sync == by_lock) call MPI_Win_unlock(peer, win, ierror)
    if (sync == by_flush) call MPI_Win_flush(peer, win, ierror)
  end subroutine

  ! A fence does not say that the others have left theirs, which a lock after it needs.
  subroutine close_all()
    if (sync == by_fence) call MPI_Win_fence(MPI_MODE_NOSUCCEED, win, ierror)
    if (sync == by_flush) call MPI_Win_unlock_all(win, ierror)
    call MPI_Barrier(world, ierror)
  end subroutine

  subroutine compare(array, n, owner)
    integer, intent(in) :: n, owner
    real(8) :: array(n)
    integer :: i
    call load(values, array, n)
    do i = 1, n
      if (values(i) == sums(i) + owner) cycle
      write (0, '(*(g0))') 'round ', round, ': element ', i, ' of rank ', owner, ' is ', values(i), ', not ', sums(i) + owner
      error stop
    end do
  end subroutine
end program
