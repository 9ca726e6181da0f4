#include "ompi/p2p/pull.h"

#include <stdlib.h>

#include "ompi/gpu/task.h"

/* One chunk is uploaded while the CPU fetches the other. */
enum {
    CHUNK_SIZE = 2 << 20,
    CHUNKS = 2,
    MAX_PULLS = 4
};

typedef struct {
    gpu_task_t task;
    p2p_get_t get;
    cuda_context_t *context;
    bool from_self;
    bool admitted;
    size_t started;
    int status;
    struct {
        cuda_buffer_t *buffer;
        cuda_job_t job;
    } chunks[CHUNKS];
} pull_t;

static int pulls_running;

static void ignore_completion(mca_btl_base_module_t *btl, struct mca_btl_base_endpoint_t *endpoint,
                              void *address, mca_btl_base_registration_handle_t *handle,
                              void *context, void *data, int status)
{
    (void) btl, (void) endpoint, (void) address, (void) handle, (void) context, (void) data,
        (void) status;
}

static int start_chunk(pull_t *pull, cuda_buffer_t **buffer, cuda_job_t *job)
{
    const p2p_get_t *get = &pull->get;
    size_t size = get->size - pull->started;
    void *from = (void *) (get->remote_address + pull->started);
    if (!pull->from_self) {
        size = size < CHUNK_SIZE ? size : CHUNK_SIZE;
        if (NULL == *buffer &&
            NULL == (*buffer = cuda->take(pull->context, CUDA_POOL_PINNED, size))) {
            return OMPI_ERR_OUT_OF_RESOURCE;
        }
        int rc = get->get(get->btl, get->endpoint, (*buffer)->address, (uintptr_t) from,
                          get->local_handle, get->remote_handle, size, get->flags, get->order,
                          ignore_completion, NULL, NULL);
        if (rc < 0) {
            return OMPI_ERROR;
        }
        from = (*buffer)->address;
    }
    cuda->job_begin(job, pull->context, CUDA_STREAM_TRANSFER);
    cuda->job_copy(job, (char *) get->local_address + pull->started, from, size);
    cuda->count(cuda_bytes_staged, size);
    pull->started += size;
    return cuda->job_submit(job);
}

/* True while any chunk is on its way. */
static bool step(pull_t *pull)
{
    bool busy = false;
    for (int i = 0; i < CHUNKS; i++) {
        int rc = cuda->job_test(&pull->chunks[i].job);
        if (OMPI_SUCCESS == rc && OMPI_SUCCESS == pull->status && pull->started < pull->get.size) {
            rc = start_chunk(pull, &pull->chunks[i].buffer, &pull->chunks[i].job);
            rc = OMPI_SUCCESS == rc ? OPAL_ERR_RESOURCE_BUSY : rc;
        }
        busy |= OPAL_ERR_RESOURCE_BUSY == rc;
        if (OMPI_SUCCESS != rc && OPAL_ERR_RESOURCE_BUSY != rc) {
            pull->status = rc;
        }
    }
    return busy;
}

static bool advance(gpu_task_t *task)
{
    pull_t *pull = (pull_t *) task;
    if (!pull->admitted && pulls_running < MAX_PULLS) {
        pull->admitted = true;
        pulls_running++;
    }
    if (!pull->admitted || step(pull)) {
        return false;
    }
    pulls_running--;
    for (int i = 0; i < CHUNKS; i++) {
        cuda->release(pull->chunks[i].buffer);
    }
    p2p_get_complete(&pull->get, OMPI_SUCCESS == pull->status);
    free(pull);
    return true;
}

int p2p_pull_from_host(const p2p_get_t *get, ompi_proc_t *sender)
{
    cuda_memory_t memory;
    int rc = cuda->locate(get->local_address, &memory);
    pull_t *pull = OMPI_SUCCESS != rc || NULL == memory.context ? NULL : malloc(sizeof(*pull));
    if (NULL == pull) {
        return OMPI_ERROR;
    }
    *pull = (pull_t){.task.advance = advance,
                     .get = *get,
                     .context = memory.context,
                     .from_self = ompi_proc_local() == sender};
    gpu_task_start(&pull->task);
    return OMPI_SUCCESS;
}
