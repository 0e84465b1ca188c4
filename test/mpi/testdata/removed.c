/* Removes the folder of the MPI library, and goes on using it. */
#include <stdlib.h>

#include "check.h"

int main(int argc, char **argv) {
    begin();
    setenv("FOLDER", argv[1], 1);
    CHECK(system("rm -r \"$FOLDER\"") == 0);
    for (int i = 0; i < 3; i++) {
        int got = -1;
        MPI_Sendrecv(&i, 1, MPI_INT, 0, 0, &got, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
        CHECK(got == i);
    }
    end();
    return 0;
}
