! Counts the ranks, and names the library.
program sum
  use mpi
  implicit none
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: library
  integer :: rank, length, ranks = 1, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Allreduce(MPI_IN_PLACE, ranks, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call MPI_Get_library_version(library, length, error)
  if (rank == 0) print '(i0, " from ", a)', ranks, library(:length)
  call MPI_Finalize(error)
end program
