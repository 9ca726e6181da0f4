/*
 * The short moves that tasks start in one pass make a burst, and share a launch and an event where
 * that pays. Use it only from a task's step.
 */
#ifndef OMPI_CUDA_CORE_BURST_H
#define OMPI_CUDA_CORE_BURST_H

#include "ompi/core/data.h"

/** A pack or an unpack. It and its `data` stay in place until its test has given a result. */
typedef struct gpu_move {
    const gpu_data_t *data;
    cuda_context_t *context;
    void *packed;
    size_t bytes;
    cuda_stream_role_t role;
    bool unpack;
    bool kernel_reaches; /**< `packed` */

    bool waits;
    struct gpu_move *next;
    struct gpu_launch *shared;
    cuda_work_t work;
} gpu_move_t;

enum {
    /** From so many contiguous moves on they share a kernel. A halo's six keep their copies. */
    GPU_BURST_LEAST = 8,
    /** A longer move starts at once, alone. */
    GPU_BURST_LONGEST = 1 << 20
};

/** Whether a kernel might move this data, so that it should be able to reach the packed side. */
bool gpu_burst_may_use_kernel(const gpu_data_t *data);

/** Whether data with gaps is short and regular enough to share a launch. */
bool gpu_burst_suits(const gpu_data_t *data);

/** Its first fields must be set, and the rest zero. It begins when the pass ends, at the latest. */
void gpu_move_start(gpu_move_t *move);
/** OPAL_ERR_RESOURCE_BUSY until it has ended. Each move that was started must be tested to its end.
 */
int gpu_move_test(gpu_move_t *move);

/** At the end of a pass. */
void gpu_burst_launch(void);

#endif
