/* The MCA parameters of the rules and the NCCL back end. */
#ifndef COLL_GPU_NCCL_PARAMETERS_H
#define COLL_GPU_NCCL_PARAMETERS_H

#include <stdbool.h>

typedef struct {
    char *rules;
    char *library;
    bool shared_gpu;
    int timeout;
    int sharp_max_ppn;
} nccl_parameters_t;

extern nccl_parameters_t nccl_parameters;

/** Whether coll_gpu_rules is set. If not, nobody asked for NCCL, and its absence is no news. */
bool nccl_rules_are_given(void);

#endif
