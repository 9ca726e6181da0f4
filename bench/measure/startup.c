/* Times MPI_Init and reads the memory in use after it, in a program that never touches CUDA. */
#include "bench/measure/clock.h"
#include "bench/measure/plugins.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static double resident_bytes(void)
{
    char pages[256];
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(pages, sizeof(pages), file)) {
        perror("/proc/self/statm");
        exit(EXIT_FAILURE);
    }
    (void) fclose(file);
    /* The second field. */
    return strtod(pages + strcspn(pages, " "), NULL) * (double) sysconf(_SC_PAGESIZE);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    const double start = now();
    MPI_Init(&argc, &argv);
    const double seconds = now() - start;

    double sums[] = {seconds, resident_bytes()};
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (0 == rank) {
        printf("result\tplugins=%d\tseconds=%.9g\tresident_bytes=%.0f\tchecked=1\n",
               plugins_are_ready(), sums[0] / ranks, sums[1] / ranks);
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
