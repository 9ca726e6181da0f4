/* Runs another program under a time limit and collects what it prints. */
#ifndef OMPI_CUDA_TOOLS_PROCESS_H
#define OMPI_CUDA_TOOLS_PROCESS_H

#include "tools/util.h"

typedef struct {
    int start_error; /**< The errno of a program that could not be started, else 0. */
    bool timed_out;
    int status;       /**< As a shell gives it: the exit status, or 128 plus the signal. */
    strings_t output; /**< The non-empty lines of standard output. */
    strings_t errors; /**< Those of standard error. */
} process_result_t;

/** Finds argv[0] on PATH. Past `seconds` the program is asked to end, and then killed. */
process_result_t process_run(char *const argv[], int seconds);

void process_result_free(process_result_t *result);

#endif
