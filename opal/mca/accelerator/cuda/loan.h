/* Lending device memory to the processes of this node. api.h has the contracts. */
#ifndef OMPI_CUDA_LOAN_H
#define OMPI_CUDA_LOAN_H

#include "opal/mca/accelerator/cuda/driver.h"

#include "opal/mca/accelerator/cuda/api.h"

/** After that many refusals in a row we stop asking, since debuggers report each one. */
enum {
    CUDA_IPC_ATTEMPTS = 3
};

/** Names this process in its offers. Process ids repeat across containers, so it is random. */
uint64_t cuda_lender(void);

/** Counts a refusal and announces the first. */
void cuda_ipc_refused(const char *call, CUresult result);

int cuda_lend(const void *address, size_t size, cuda_loan_t *loan);
int cuda_loan_test(cuda_loan_t *loan);
void cuda_loan_end(cuda_loan_t *loan);

#endif
