/* Tells whether a job really runs with our plug-ins, so that no column is mislabelled. */
#ifndef BENCH_PLUGINS_H
#define BENCH_PLUGINS_H

#include <mpi.h>
#include <stdbool.h>
#include <string.h>

static inline bool plugins_are_ready(void)
{
    char status[4096] = "";
    int provided, index, count;
    MPI_T_cvar_handle handle;

    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    if (MPI_SUCCESS == MPI_T_cvar_get_index("coll_gpu_status", &index) &&
        MPI_SUCCESS == MPI_T_cvar_handle_alloc(index, NULL, &handle, &count)) {
        MPI_T_cvar_read(handle, status);
        MPI_T_cvar_handle_free(&handle);
    }
    MPI_T_finalize();
    return 0 == strcmp(status, "ready");
}

#endif
