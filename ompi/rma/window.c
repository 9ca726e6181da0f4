/* The table of windows, and the life of a staged transfer. */
#include "ompi/rma/window.h"

rma_window_t *_Atomic rma_buckets[RMA_BUCKETS];
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;

static void release_operands(rma_transfer_t *transfer)
{
    for (int role = 0; role < RMA_ROLES; role++) {
        gpu_operand_release(&transfer->operands[role]);
    }
}

OBJ_CLASS_INSTANCE(rma_transfer_t, opal_list_item_t, NULL, release_operands);

static rma_window_t *add_record(rma_window_t *_Atomic *bucket)
{
    rma_window_t *window = calloc(1, sizeof(*window));
    if (window) {
        window->lock = (pthread_mutex_t) PTHREAD_MUTEX_INITIALIZER;
        OBJ_CONSTRUCT(&window->transfers, opal_list_t);
        window->next = *bucket;
        *bucket = window;
    }
    return window;
}

rma_window_t *rma_window_open(ompi_win_t *win)
{
    pthread_mutex_lock(&table_lock);
    rma_window_t *window = *rma_bucket(win);
    while (window && window->win) {
        window = window->next;
    }
    if (!window) {
        window = add_record(rma_bucket(win));
    }
    if (window) {
        window->win = win;
    }
    pthread_mutex_unlock(&table_lock);
    return window;
}

void rma_window_close(rma_window_t *window)
{
    window->win = NULL;
}

void rma_windows_free(void)
{
    for (int i = 0; i < RMA_BUCKETS; i++) {
        while (rma_buckets[i]) {
            rma_window_t *window = rma_buckets[i];
            rma_buckets[i] = window->next;
            OPAL_LIST_DESTRUCT(&window->transfers);
            free(window);
        }
    }
}

void rma_window_add(rma_window_t *window, rma_transfer_t *transfer)
{
    transfer->footprint = sizeof(*transfer);
    for (int role = 0; role < RMA_ROLES; role++) {
        transfer->footprint += transfer->operands[role].mirror.data.bytes;
    }
    pthread_mutex_lock(&window->lock);
    transfer->serial = ++window->issued;
    window->held += transfer->footprint;
    opal_list_append(&window->transfers, &transfer->super);
    pthread_mutex_unlock(&window->lock);
}

static int settle_locked(rma_window_t *window, rma_transfer_t *transfer)
{
    gpu_operand_t *result = &transfer->operands[RMA_RESULT];
    int rc = gpu_operand_is_staged(result) ? gpu_mirror_upload(&result->mirror, transfer->fetched)
                                           : OMPI_SUCCESS;
    release_operands(transfer);
    opal_list_remove_item(&window->transfers, &transfer->super);
    window->held -= transfer->footprint;
    transfer->footprint = 0;
    transfer->error = rc;
    OBJ_RELEASE(transfer);
    return rc;
}

int rma_window_settle(rma_window_t *window, rma_transfer_t *transfer)
{
    pthread_mutex_lock(&window->lock);
    int rc = transfer->footprint ? settle_locked(window, transfer) : transfer->error;
    OBJ_RELEASE(transfer); // NOLINT(clang-analyzer-unix.Malloc): the list's was another reference.
    pthread_mutex_unlock(&window->lock);
    return rc;
}

int rma_window_settle_all(rma_window_t *window, int target, uint64_t serial)
{
    int first_error = OMPI_SUCCESS;
    rma_transfer_t *transfer, *next;
    pthread_mutex_lock(&window->lock);
    OPAL_LIST_FOREACH_SAFE (transfer, next, &window->transfers, rma_transfer_t) {
        if (transfer->serial <= serial &&
            (RMA_ALL_TARGETS == target || transfer->target == target)) {
            int rc = settle_locked(window, transfer);
            first_error = OMPI_SUCCESS == first_error ? rc : first_error;
        }
    }
    pthread_mutex_unlock(&window->lock);
    return first_error;
}
