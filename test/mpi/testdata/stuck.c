/* Each rank waits for any of some messages, of which none is ever sent. */
#include "check.h"

int main(void) {
    begin();
    MPI_Request requests[2];
    int values[2], index;
    for (int i = 0; i < 2; i++) MPI_Irecv(&values[i], 1, MPI_INT, (rank + 1 + i) % size, 3, WORLD, &requests[i]);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    return end();
}
