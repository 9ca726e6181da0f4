/* The part of a derived opal_config.h that is the same on every 64-bit Linux with gcc or clang. */

#define HAVE_ASPRINTF 1
#define HAVE_SNPRINTF 1
#define HAVE_VASPRINTF 1
#define HAVE_VSNPRINTF 1
#define HAVE_DECL_AF_INET6 1
#define HAVE_DECL_AF_UNSPEC 1
#define HAVE_DECL_PF_INET6 1
#define HAVE_DECL_PF_UNSPEC 1
#define HAVE_DECL___FUNC__ 1
#define HAVE_INTPTR_T 1
#define HAVE_UINTPTR_T 1
#define HAVE___INT128 1
#define HAVE_SOCKLEN_T 1
#define HAVE_STRUCT_SOCKADDR_IN 1
#define HAVE_STRUCT_SOCKADDR_IN6 1
#define HAVE_STRUCT_SOCKADDR_STORAGE 1
#define HAVE_STRUCT_TIMESPEC_TV_NSEC 1
#define HAVE_UNIX_BYTESWAP 1
#define OPAL_HAVE_CLOCK_GETTIME 1
#define OPAL_HAVE_WEAK_SYMBOLS 1

#define OPAL_C_GCC_INLINE_ASSEMBLY 1
#define OPAL_C_HAVE_BUILTIN_CLZ 1
#define OPAL_C_HAVE_BUILTIN_EXPECT 1
#define OPAL_C_HAVE_BUILTIN_PREFETCH 1
#define OPAL_C_HAVE__GENERIC 1
#define OPAL_C_HAVE__THREAD_LOCAL 1
#define OPAL_HAVE_SYNC_BUILTIN_CSWAP_INT128 1

#define SIZEOF_CHAR 1
#define SIZEOF_SHORT __SIZEOF_SHORT__
#define SIZEOF_INT __SIZEOF_INT__
#define SIZEOF_LONG __SIZEOF_LONG__
#define SIZEOF_LONG_LONG __SIZEOF_LONG_LONG__
#define SIZEOF_FLOAT __SIZEOF_FLOAT__
#define SIZEOF_DOUBLE __SIZEOF_DOUBLE__
#define SIZEOF_LONG_DOUBLE __SIZEOF_LONG_DOUBLE__
#define SIZEOF_SIZE_T __SIZEOF_SIZE_T__
#define SIZEOF_SSIZE_T __SIZEOF_SIZE_T__

#define OPAL_COUNT_TYPE long long
#define OPAL_COUNT_MAX __LONG_LONG_MAX__
#define OMPI_FORTRAN_HANDLE_MAX __INT_MAX__
#define ompi_fortran_logical_t int
#define MPI_PARAM_CHECK ompi_mpi_param_check

/* The bml is the first to claim a slot among a process's endpoints. */
#define OMPI_PROC_ENDPOINT_TAG_BML 0

#define MCA_threads_base_include_HEADER "opal/mca/threads/pthreads/threads_pthreads_threads.h"
#define MCA_threads_mutex_base_include_HEADER "opal/mca/threads/pthreads/threads_pthreads_mutex.h"
#define MCA_threads_tsd_base_include_HEADER "opal/mca/threads/pthreads/threads_pthreads_tsd.h"
#define MCA_timer_IMPLEMENTATION_HEADER "opal/mca/timer/linux/timer_linux.h"
#define MCA_memcpy_IMPLEMENTATION_HEADER "opal/mca/memcpy/base/memcpy_base_default.h"
#define MCA_memory_IMPLEMENTATION_HEADER "opal/mca/memory/base/empty.h"
