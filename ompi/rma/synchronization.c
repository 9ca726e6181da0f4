/* Calls that complete transfers: each is followed by the uploads of what it completed. */
#include "ompi/rma/calls.h"

/* The serial is read first, because the call need not complete what other threads issue meanwhile.
 */
#define SETTLING(name, target, parameters, arguments)                                              \
    static int win_##name parameters                                                               \
    {                                                                                              \
        rma_window_t *window = rma_window(win);                                                    \
        if (0 == window->held) {                                                                   \
            return window->inner.osc_##name arguments;                                             \
        }                                                                                          \
        uint64_t serial = window->issued;                                                          \
        int rc = window->inner.osc_##name arguments;                                               \
        return OMPI_SUCCESS == rc ? rma_window_settle_all(window, target, serial) : rc;            \
    }

#define SETTLING_ONE(name) SETTLING(name, rank, (int rank, ompi_win_t *win), (rank, win))
#define SETTLING_ALL(name) SETTLING(name, RMA_ALL_TARGETS, (ompi_win_t * win), (win))

SETTLING(fence, RMA_ALL_TARGETS, (int assertion, ompi_win_t *win), (assertion, win))
SETTLING_ALL(complete)
SETTLING_ONE(unlock)
SETTLING_ALL(unlock_all)
SETTLING_ONE(flush)
SETTLING_ALL(flush_all)
SETTLING_ONE(flush_local)
SETTLING_ALL(flush_local_all)

static int win_free(ompi_win_t *win)
{
    rma_window_t *window = rma_window(win);
    int rc = window->inner.osc_free(win);
    if (OMPI_SUCCESS == rc) {
        rc = rma_window_settle_all(window, RMA_ALL_TARGETS, window->issued);
        rma_window_close(window);
    }
    return rc;
}

void rma_patch_synchronization(ompi_osc_base_module_t *module)
{
    module->osc_fence = win_fence;
    module->osc_complete = win_complete;
    module->osc_unlock = win_unlock;
    module->osc_unlock_all = win_unlock_all;
    module->osc_flush = win_flush;
    module->osc_flush_all = win_flush_all;
    module->osc_flush_local = win_flush_local;
    module->osc_flush_local_all = win_flush_local_all;
    module->osc_free = win_free;
}
