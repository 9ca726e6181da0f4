/* What every path needs to know about a call. */
#include "ompi/mca/coll/gpu/call.h"

#include "ompi/mca/coll/gpu/module.h"

int coll_call_tags(const coll_call_t *call, int count)
{
    /* Blocking collectives run one at a time, so they can share their tags. Reserving would race
     * with an MPI_Comm_idup in flight, which takes tags whenever it progresses. */
    if (COLL_BLOCKING == call->form) {
        return MCA_COLL_BASE_TAG_ALLGATHER;
    }
    return ompi_coll_base_nbc_reserve_tags(call->comm, count);
}

int coll_call_any(const coll_call_t *call, bool *yes)
{
    const mca_coll_base_comm_coll_t *lower = &call->module->lower;
    int vote = *yes;
    int rc = lower->coll_allreduce(MPI_IN_PLACE, &vote, 1, MPI_INT, MPI_MAX, call->comm,
                                   lower->coll_allreduce_module);
    *yes = 0 != vote;
    return rc;
}

int coll_call_issue(const coll_call_t *call, gpu_request_t *request)
{
    if (COLL_BLOCKING != call->form) {
        return gpu_request_issue(request, call->request);
    }
    ompi_request_t *handle;
    int rc = gpu_request_issue(request, &handle);
    return OMPI_SUCCESS == rc ? gpu_request_finish(handle, MPI_STATUS_IGNORE) : rc;
}

coll_block_t coll_side_block(const coll_side_t *side, int index)
{
    if (!side->counts) {
        if (0 == side->count) {
            return (coll_block_t){side->buffer, 0, MPI_BYTE};
        }
        ptrdiff_t first = (ptrdiff_t) index * (ptrdiff_t) side->count;
        return (coll_block_t){coll_offset(side->buffer, first * coll_extent(side->type)),
                              side->count, side->type};
    }
    ptrdiff_t unit = side->types ? 1 : coll_extent(side->type);
    return (coll_block_t){
        coll_offset(side->buffer, COLL_DISPLACEMENT_AT(side->displacements, index) * unit),
        COLL_COUNT_AT(side->counts, index), side->types ? side->types[index] : side->type};
}

bool coll_side_on_device(const coll_side_t *side, int blocks)
{
    for (int i = 0; i < blocks; i++) {
        const coll_block_t block = coll_side_block(side, i);
        if (coll_block_bytes(block) > 0) {
            return NULL != coll_locate(block).context;
        }
    }
    return false;
}

gpu_data_t coll_locate(coll_block_t block)
{
    /* Programs pass MPI_DATATYPE_NULL for the empty blocks of MPI_Alltoallw. */
    gpu_data_t data;
    ompi_datatype_t *type = 0 == block.count ? MPI_BYTE : block.type;
    if (OMPI_SUCCESS != gpu_data_locate(&data, block.buffer, block.count, type)) {
        cuda->fatal("a collective cannot tell whether its buffer %p is on a GPU.", block.buffer);
    }
    return data;
}

static void *checked(void *memory, size_t size)
{
    if (NULL == memory && size > 0) {
        cuda->fatal("a collective needs %zu bytes of host memory, and there are none left.", size);
    }
    return memory;
}

void *coll_call_request(const coll_call_t *call, size_t size, const gpu_request_ops_t *ops)
{
    return checked(gpu_request_create(size, ops, call->comm, COLL_PERSISTENT == call->form), size);
}

void *coll_allocate(size_t count, size_t size)
{
    return checked(calloc(count, size), count * size);
}

void *coll_resize(void *memory, size_t size)
{
    return checked(realloc(memory, size), size);
}
