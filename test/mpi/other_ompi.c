/* Linked into a program, makes Open MPI claim the version in TEST_OMPI_VERSION, if that is set. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int PMPI_Get_library_version(char *version, int *resultlen)
{
    const char *claimed = getenv("TEST_OMPI_VERSION");
    if (NULL == claimed) {
        __typeof__(PMPI_Get_library_version) *real = dlsym(RTLD_NEXT, __func__);
        return real(version, resultlen);
    }
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Open MPI v%s, a mock", claimed);
    return MPI_SUCCESS;
}
