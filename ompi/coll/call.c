/* What every path needs to know about a call. */
#include "ompi/coll/call.h"

#include "ompi/core/node.h"

const gpu_seating_t *coll_seating(const coll_call_t *call)
{
    if (NULL == call->module->seating) {
        call->module->seating = gpu_seating_of(call->comm);
    }
    return call->module->seating;
}

int coll_call_issue(const coll_call_t *call, gpu_request_t *request)
{
    return gpu_request_submit(request, COLL_BLOCKING == call->form ? NULL : call->request,
                              MPI_STATUS_IGNORE);
}

coll_block_t coll_side_block(const coll_side_t *side, int index)
{
    if (!side->counts) {
        if (0 == side->count) {
            return (coll_block_t){side->buffer, 0, MPI_BYTE};
        }
        ptrdiff_t first = (ptrdiff_t) index * (ptrdiff_t) side->count;
        return (coll_block_t){gpu_offset_by(side->buffer, first * coll_extent(side->type)),
                              side->count, side->type};
    }
    ptrdiff_t unit = side->types ? 1 : coll_extent(side->type);
    return (coll_block_t){
        gpu_offset_by(side->buffer, COLL_DISPLACEMENT_AT(side->displacements, index) * unit),
        COLL_COUNT_AT(side->counts, index), side->types ? side->types[index] : side->type};
}

size_t coll_side_bytes(const coll_side_t *side, int blocks)
{
    if (blocks > 0 && !side->counts) {
        return blocks * coll_block_bytes(coll_side_block(side, 0));
    }
    size_t bytes = 0;
    for (int i = 0; i < blocks; i++) {
        bytes += coll_block_bytes(coll_side_block(side, i));
    }
    return bytes;
}

/* The blocks of a w form have types of their own, so there the first that is not empty counts. */
static coll_block_t lowest_block(const coll_side_t *side, int blocks)
{
    coll_block_t lowest = {NULL, 0, MPI_BYTE};
    for (int i = 0; i < blocks; i++) {
        const coll_block_t block = coll_side_block(side, i);
        if (coll_block_bytes(block) > 0 &&
            (0 == lowest.count || (uintptr_t) block.buffer < (uintptr_t) lowest.buffer)) {
            lowest = block;
        }
        if (!side->counts || (side->types && 0 != lowest.count)) {
            break;
        }
    }
    return lowest;
}

/* Also true if the driver cannot tell. */
static bool a_block_starts_in_host_mapping(const coll_side_t *side, int blocks)
{
    cuda_memory_t mapping = {0};
    for (int i = 0; i < blocks; i++) {
        const coll_block_t block = coll_side_block(side, i);
        if (0 == coll_block_bytes(block)) {
            continue;
        }
        const char *start = gpu_offset_by(block.buffer, block.type->super.true_lb);
        if ((uintptr_t) start - mapping.base >= mapping.size &&
            (OMPI_SUCCESS != cuda->locate_mapping(start, &mapping) ||
             cuda_memory_is_host_mapping(&mapping))) {
            return true;
        }
    }
    return false;
}

coll_place_t coll_side_place(const coll_side_t *side, int blocks)
{
    const gpu_data_t lowest = coll_locate(lowest_block(side, blocks));
    if (!lowest.memory.vmm) {
        cuda_range_t on_host = gpu_data_host_range(&lowest);
        const bool adjoin = !side->counts && lowest.type->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS;
        on_host.size *= adjoin ? blocks : 0;
        return (coll_place_t){.context = lowest.context, .on_host = on_host};
    }
    if (NULL != lowest.memory.context) {
        return (coll_place_t){lowest.context,
                              .starts_on_host =
                                  blocks > 1 && a_block_starts_in_host_mapping(side, blocks)};
    }
    cuda_context_t *context = coll_side_find_device(side, blocks);
    return (coll_place_t){context, .starts_on_host = NULL != context};
}

cuda_context_t *coll_side_find_device(const coll_side_t *side, int blocks)
{
    if (!side->counts) {
        return coll_locate((coll_block_t){side->buffer, (size_t) side->count * blocks, side->type})
            .context;
    }
    cuda_context_t *context = NULL;
    for (int i = 0; i < blocks && NULL == context; i++) {
        context = coll_locate(coll_side_block(side, i)).context;
    }
    return context;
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

void *coll_call_request(const coll_call_t *call, size_t size, const gpu_request_ops_t *ops)
{
    return gpu_need(gpu_request_create(size, ops, call->comm, COLL_PERSISTENT == call->form));
}
