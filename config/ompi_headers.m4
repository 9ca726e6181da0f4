dnl Finds the headers of Open MPI, its internal ones too, and those of its PMIx and hwloc.

AC_DEFUN([OMPI_CUDA_CHECK_OMPI_HEADERS], [
    OMPI_CUDA_ADD_INCLUDES([MPI_INCLUDES], [$ompi_incdir $ompi_incdir/openmpi])
    _OMPI_CUDA_FIND_BESIDE([PMIX_INCLUDES], [pmix.h], [$pmix_library], [pmix])
    _OMPI_CUDA_FIND_BESIDE([HWLOC_INCLUDES], [hwloc.h], [$hwloc_library], [hwloc])
    OMPI_INCLUDES="$MPI_INCLUDES $PMIX_INCLUDES $HWLOC_INCLUDES"
    AC_SUBST([MPI_INCLUDES])
    AC_SUBST([OMPI_INCLUDES])
])

dnl _OMPI_CUDA_FIND_BESIDE(VARIABLE, HEADER, LIBRARY, PACKAGE): the headers of that very library.
AC_DEFUN([_OMPI_CUDA_FIND_BESIDE], [
    library=$3
    AS_IF([test -f "${library%/*}/../include/$2"],
        [directories=$(cd "${library%/*}/../include" && pwd -P)],
        [directories=$($PKG_CONFIG --cflags-only-I $4 2>&AS_MESSAGE_LOG_FD)])
    OMPI_CUDA_ADD_INCLUDES([$1], [$directories])
    AC_SUBST([$1])
])
