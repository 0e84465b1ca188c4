/* Passes a number around the ranks. */
#include "check.h"

int main(void) {
    begin();
    int token = 0;
    if (rank > 0) MPI_Recv(&token, 1, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE);
    EQUAL(token++, rank);
    if (rank < size - 1) MPI_Send(&token, 1, MPI_INT, rank + 1, 0, WORLD);
    return end();
}
