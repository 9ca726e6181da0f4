#include "ompi/gpu/blocks.h"

#include "opal/datatype/opal_convertor.h"
#include "opal/mca/accelerator/accelerator.h"

enum {
    BLOCKS_AT_ONCE = 64,
    PAGE = 4096
};

/* A piece is a block, cut where one allocation ends and the next begins. */
typedef int (*visit_t)(void *state, char *piece, size_t size, cuda_context_t *context);

/* `memory` is the last answer, which usually holds for the next block too. */
static int locate_near(const char *address, cuda_memory_t *memory)
{
    if ((uintptr_t) address - memory->base < memory->size) {
        return OMPI_SUCCESS;
    }
    int rc = cuda->locate(address, memory);
    if (NULL == memory->context) {
        memory->base = (uintptr_t) address / PAGE * PAGE;
        memory->size = PAGE;
    }
    return rc;
}

static int visit_block(char *block, size_t size, cuda_memory_t *memory, visit_t visit, void *state)
{
    int rc = OMPI_SUCCESS;
    while (0 != size && OMPI_SUCCESS == rc) {
        rc = locate_near(block, memory);
        size_t left =
            NULL == memory->context ? size : memory->base + memory->size - (uintptr_t) block;
        size_t piece = 0 != left && left < size ? left : size;
        if (OMPI_SUCCESS == rc) {
            rc = visit(state, block, piece, memory->context);
        }
        block += piece;
        size -= piece;
    }
    return rc;
}

static int prepare(opal_convertor_t *convertor, const gpu_data_t *data, bool unpack)
{
    OBJ_CONSTRUCT(convertor, opal_convertor_t);
    cuda->hint(data->buffer, CUDA_HINT_HOST);
    int rc = (unpack ? opal_convertor_copy_and_prepare_for_recv
                     : opal_convertor_copy_and_prepare_for_send)(
        ompi_mpi_local_convertor, &data->type->super, data->count, data->buffer, 0, convertor);
    cuda->hint(NULL, CUDA_HINT_NONE);
    return rc;
}

static int walk(const gpu_data_t *data, size_t bytes, visit_t visit, void *state)
{
    opal_convertor_t convertor;
    cuda_memory_t memory = {0};
    int rc = prepare(&convertor, data, false);
    while (0 != bytes && OMPI_SUCCESS == rc) {
        struct iovec blocks[BLOCKS_AT_ONCE];
        uint32_t count = BLOCKS_AT_ONCE;
        size_t length;
        if (opal_convertor_raw(&convertor, blocks, &count, &length) < 0 || 0 == length) {
            rc = OMPI_ERROR;
        }
        for (uint32_t i = 0; i < count && OMPI_SUCCESS == rc; i++) {
            size_t size = blocks[i].iov_len < bytes ? blocks[i].iov_len : bytes;
            rc = visit_block(blocks[i].iov_base, size, &memory, visit, state);
            bytes -= size;
        }
    }
    OBJ_DESTRUCT(&convertor);
    return rc;
}

typedef struct {
    cuda_context_t *context;
    bool elsewhere;
} survey_t;

static int note_context(void *state, char *piece, size_t size, cuda_context_t *context)
{
    (void) piece, (void) size;
    survey_t *survey = state;
    survey->context = NULL == survey->context ? context : survey->context;
    survey->elsewhere |= NULL == context || context != survey->context;
    return OMPI_SUCCESS;
}

int gpu_blocks_locate(gpu_data_t *data)
{
    survey_t survey = {0};
    int rc = walk(data, data->bytes, note_context, &survey);
    data->context = survey.context;
    data->mixed = NULL != survey.context && survey.elsewhere;
    return rc;
}

typedef struct {
    cuda_job_t *job; /**< NULL to wait for each copy */
    char *packed;
    bool unpack;
} copier_t;

static int copy_piece(void *state, char *piece, size_t size, cuda_context_t *context)
{
    (void) context;
    copier_t *copier = state;
    char *to = copier->unpack ? piece : copier->packed,
         *from = copier->unpack ? copier->packed : piece;
    copier->packed += size;
    if (NULL == copier->job) {
        return opal_accelerator.mem_copy(MCA_ACCELERATOR_NO_DEVICE_ID, MCA_ACCELERATOR_NO_DEVICE_ID,
                                         to, from, size, MCA_ACCELERATOR_TRANSFER_UNSPEC);
    }
    cuda->job_copy(copier->job, to, from, size);
    return copier->job->status;
}

void gpu_data_copy_blocks(cuda_job_t *job, const gpu_data_t *data, void *packed, size_t bytes,
                          bool unpack)
{
    copier_t copier = {job, packed, unpack};
    if (data->mixed && OMPI_SUCCESS == job->status) {
        /* No one stream is ordered with all these blocks, so finish the job so far and go on alone.
         */
        if (OMPI_SUCCESS != cuda->job_wait(job)) {
            return;
        }
        cuda->job_begin(job, job->context, CUDA_STREAM_MEMCPY);
        copier.job = NULL;
    }
    if (OMPI_SUCCESS == job->status) {
        job->status = walk(data, bytes, copy_piece, &copier);
    }
}

int gpu_data_convert(const gpu_data_t *data, void *packed, size_t bytes, bool unpack)
{
    if (0 == bytes) {
        return OMPI_SUCCESS;
    }
    opal_convertor_t convertor;
    int rc = prepare(&convertor, data, unpack);
    struct iovec space = {packed, bytes};
    uint32_t count = 1;
    if (OMPI_SUCCESS == rc && (unpack ? opal_convertor_unpack : opal_convertor_pack)(
                                  &convertor, &space, &count, &bytes) < 0) {
        rc = OMPI_ERROR;
    }
    OBJ_DESTRUCT(&convertor);
    return rc;
}
