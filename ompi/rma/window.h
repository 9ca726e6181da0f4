/* What we keep for each window: its real functions, and the transfers that still use mirrors. */
#ifndef OMPI_CUDA_RMA_WINDOW_H
#define OMPI_CUDA_RMA_WINDOW_H

#include "ompi/gpu/compat.h"
#include "ompi/gpu/operand.h"

#include "ompi/mca/osc/osc.h"
#include "ompi/win/win.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    RMA_ORIGIN,
    RMA_COMPARE,
    RMA_RESULT,
    RMA_ROLES
};
enum {
    RMA_ALL_TARGETS = -1,
    RMA_BUCKETS = 256
};

typedef struct {
    opal_list_item_t super;
    gpu_operand_t operands[RMA_ROLES];
    int target;
    size_t fetched; /**< how many bytes of the result the target fills */
    uint64_t serial;
    size_t footprint; /**< 0 once it is settled */
    int error;
} rma_transfer_t;
OBJ_CLASS_DECLARATION(rma_transfer_t);

/** Records are reused and stay until finalize, so a look-up needs no lock. */
typedef struct rma_window {
    ompi_win_t *_Atomic win; /**< NULL while the record is unused */
    struct rma_window *next;
    ompi_osc_base_module_t inner;
    bool copies_itself;      /**< osc/sm: a transfer is over on return, and makes no progress */
    _Atomic uint64_t issued; /**< the last transfer's serial */
    _Atomic size_t held;     /**< the footprint of `transfers` */
    pthread_mutex_t lock;    /**< held through uploads, never through progress */
    opal_list_t transfers;
} rma_window_t;

extern rma_window_t *_Atomic rma_buckets[RMA_BUCKETS];

static inline rma_window_t *_Atomic *rma_bucket(const ompi_win_t *win)
{
    return &rma_buckets[(uintptr_t) win / 64 % RMA_BUCKETS];
}

/** `win` must be open. */
static inline rma_window_t *rma_window(const ompi_win_t *win)
{
    rma_window_t *window = *rma_bucket(win);
    while (window->win != win) {
        window = window->next;
    }
    return window;
}

/**
 * These two go around a transfer whose operands are all host memory. Open MPI would ask the driver
 * about the window's memory, and once more about the operand `located`, which may be NULL.
 */
static inline bool rma_hint_begin(const rma_window_t *window, const void *located)
{
    bool helps = window->copies_itself || located;
    if (helps) {
        cuda->hint(located, window->copies_itself ? CUDA_HINT_ALL_HOST : CUDA_HINT_HOST);
    }
    return helps;
}

static inline int rma_hint_end(bool hinted, int rc)
{
    if (hinted) {
        cuda->hint(NULL, CUDA_HINT_NONE);
    }
    return rc;
}

/** NULL if there is no memory. */
rma_window_t *rma_window_open(ompi_win_t *win);
void rma_window_close(rma_window_t *window);
void rma_windows_free(void);

/** Takes over a reference to a transfer that has been issued, until it is settled. */
void rma_window_add(rma_window_t *window, rma_transfer_t *transfer);

/**
 * Uploads the result of a transfer that is complete at its origin, unless that has been done, and
 * drops the caller's reference. The lock orders that, as OBJ_RELEASE does not.
 */
int rma_window_settle(rma_window_t *window, rma_transfer_t *transfer);

/** Settles all transfers to `target` up to `serial`. Returns the first error. */
int rma_window_settle_all(rma_window_t *window, int target, uint64_t serial);

#endif
