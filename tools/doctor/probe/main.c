/* ompi-cuda-probe: a rank of the doctor's job. It only states facts; the doctor judges them. */
#include "tools/doctor/probe/probe.h"

#include <dlfcn.h>
#include <limits.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static int launcher_says(const char *variable)
{
    const char *text = getenv(variable);
    long number;
    return NULL != text && parse_number(text, 0, INT_MAX, &number) ? (int) number : -1;
}

static void describe_mpi(int rank)
{
    char banner[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(banner, &length);
    const char *version = after_prefix(banner, "Open MPI v");
    version = NULL != version ? version : banner;
    fact_write(stdout, rank, FACT_MPI_VERSION, 0, "%.*s", (int) strcspn(version, ", "), version);

    Dl_info library;
    if (0 != dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &library)) {
        fact_write(stdout, rank, FACT_MPI_LIBRARY, 0, "%s", library.dli_fname);
    }
}

int main(int argc, char **argv)
{
    int rank = launcher_says("OMPI_COMM_WORLD_RANK");
    int size = launcher_says("OMPI_COMM_WORLD_SIZE");
    int local_rank = launcher_says("OMPI_COMM_WORLD_LOCAL_RANK");
    if (2 != argc || rank < 0 || local_rank < 0) {
        complain("ompi-cuda-probe is not run by hand. Try 'ompi-cuda doctor'.");
        return EXIT_USAGE;
    }
    if (rank < RANK_LIMIT) {
        fact_write(stdout, rank, FACT_JOB_SIZE, 0, "%d", size);
    }
    if (size > RANK_LIMIT) {
        return EXIT_SUCCESS;
    }

    describe_mpi(rank);
    driver_t driver;
    bool has_gpu = fact_write_driver(stdout, rank, &driver);
    int bound = launcher_says("OMPI_CUDA_DEVICE");
    int gpu = has_gpu ? (bound >= 0 ? bound : local_rank) % driver.gpu_count : -1;
    if (has_gpu) {
        fact_write(stdout, rank, FACT_OWN_GPU, 0, "%d", gpu);
    }

    /* MPI_T comes second: first, it would load plug-ins that a user's program does not get. */
    int provided;
    MPI_Init(NULL, NULL);
    if (MPI_SUCCESS != MPI_T_init_thread(MPI_THREAD_SINGLE, &provided)) {
        complain("MPI_T_init_thread failed");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    bool has_plugins = examine_plugins(rank, argv[1]);
    fact_write(stdout, rank, FACT_INITIALIZED, 0, "yes");

    try_transfers(rank, has_gpu && has_plugins, &driver, gpu);
    MPI_T_finalize();
    MPI_Finalize();
    return EXIT_SUCCESS;
}
