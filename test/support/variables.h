/* Reads MPI_T variables by name. A missing variable fails the case. Main thread only. */
#ifndef TEST_VARIABLES_H
#define TEST_VARIABLES_H

#include <stdbool.h>

/** This process's performance variable accelerator_cuda_NAME. Counters are 0 at the first call. */
unsigned long long test_counter(const char *name);

/** A numeric or boolean MCA parameter, by its full name. */
unsigned long long test_parameter(const char *name);

/** A string MCA parameter, by its full name. Valid until the next call. */
const char *test_parameter_text(const char *name);

/** Ends our use of MPI_T. test_main() does it; bare cases do it before they end MPI. */
void test_variables_close(void);

#endif
