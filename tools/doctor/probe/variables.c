/* Reads MPI_T variables by name. */
#include "tools/doctor/probe/probe.h"

#include <mpi.h>
#include <stdlib.h>

/* Open MPI 5.0 copies a string whole, even one longer than the count that it announced. */
#define STRING_LIMIT ((size_t) 1 << 20)

char *read_parameter(const char *name)
{
    int index, count;
    MPI_T_cvar_handle handle;
    if (MPI_SUCCESS != MPI_T_cvar_get_index(name, &index) ||
        MPI_SUCCESS != MPI_T_cvar_handle_alloc(index, NULL, &handle, &count)) {
        return NULL;
    }
    char *value = new_array(STRING_LIMIT, 1);
    if (MPI_SUCCESS != MPI_T_cvar_read(handle, value)) {
        free(value);
        value = NULL;
    }
    MPI_T_cvar_handle_free(&handle);
    return value;
}

unsigned long long read_counter(const char *name)
{
    char *full_name = format("accelerator_cuda_%s", name);
    unsigned long long value = 0;
    int index, count;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    if (MPI_SUCCESS == MPI_T_pvar_get_index(full_name, MPI_T_PVAR_CLASS_COUNTER, &index) &&
        MPI_SUCCESS == MPI_T_pvar_session_create(&session)) {
        if (MPI_SUCCESS == MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count)) {
            MPI_T_pvar_read(session, handle, &value);
            MPI_T_pvar_handle_free(session, &handle);
        }
        MPI_T_pvar_session_free(&session);
    }
    free(full_name);
    return value;
}
