/* Communicators that are freed leave nothing behind. */
#include <sys/resource.h>

#include "check.h"

static long peak_after(int rounds) {
    for (int i = 0; i < rounds; i++) {
        MPI_Comm dup;
        MPI_Comm_dup(WORLD, &dup);
        MPI_Comm_free(&dup);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss; /* in kilobytes */
}

int main(void) {
    begin();
    long before = peak_after(20000);
    CHECK(peak_after(100000) - before < 32 << 10); /* to keep them would take a gigabyte */
    return end();
}
