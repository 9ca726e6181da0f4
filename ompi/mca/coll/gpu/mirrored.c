/* Reductions by the lower module on host copies, so that the other ranks need know nothing. */
#include "ompi/gpu/mirror.h"
#include "ompi/mca/coll/gpu/proxy.h"
#include "ompi/mca/coll/gpu/reduction.h"

/* A mirror that is not needed stays zeroed. In place, `input` holds the output too. */
typedef struct {
    gpu_mirror_t input, output;
    bool in_place;
    size_t input_bytes, upload_bytes;
    ompi_op_t *op;
} mirrors_t;

static gpu_mirror_t *result_of(mirrors_t *mirrors)
{
    return mirrors->in_place ? &mirrors->input : &mirrors->output;
}

static int download(void *state)
{
    mirrors_t *mirrors = state;
    cuda->count(cuda_bytes_reduced_staged, mirrors->input_bytes);
    return NULL == mirrors->input.data.context ? OMPI_SUCCESS
                                               : gpu_mirror_download(&mirrors->input);
}

static int upload(void *state, bool wait)
{
    mirrors_t *mirrors = state;
    if (0 == mirrors->upload_bytes) {
        return OMPI_SUCCESS;
    }
    return (wait ? gpu_mirror_upload : gpu_mirror_upload_start)(result_of(mirrors),
                                                                mirrors->upload_bytes);
}

static int uploaded(void *state)
{
    mirrors_t *mirrors = state;
    return 0 == mirrors->upload_bytes ? OMPI_SUCCESS : gpu_mirror_upload_test(result_of(mirrors));
}

static void release(void *state)
{
    mirrors_t *mirrors = state;
    gpu_mirror_release(&mirrors->input);
    gpu_mirror_release(&mirrors->output);
    OBJ_RELEASE(mirrors->op);
}

static void mirror_if_on_device(gpu_mirror_t *mirror, const gpu_data_t *data, void **argument)
{
    if (NULL == data->context) {
        return;
    }
    if (OMPI_SUCCESS != gpu_mirror_create(mirror, data, GPU_MIRROR_TYPED)) {
        cuda->fatal("there is no host memory left to stage a reduction of %zu bytes.", data->bytes);
    }
    *argument = mirror->address;
}

int coll_reduce_mirrored(const coll_call_t *call, const coll_operands_t *operands)
{
    static const coll_proxy_ops_t ops = {download, upload, uploaded, release};
    const gpu_data_t *input = &operands->input, *output = &operands->output;
    mirrors_t mirrors = {.in_place = operands->in_place,
                         .input_bytes = input->bytes,
                         .upload_bytes = NULL == output->context ? 0 : output->bytes,
                         .op = call->op};
    OBJ_RETAIN(call->op);

    coll_call_t on_host = *call;
    if (operands->in_place) {
        mirror_if_on_device(&mirrors.input, input, &on_host.receive.buffer);
    } else {
        mirror_if_on_device(&mirrors.input, input, &on_host.send.buffer);
        mirror_if_on_device(&mirrors.output, output, &on_host.receive.buffer);
    }
    return coll_proxy_run(&on_host, &ops, &mirrors, sizeof(mirrors));
}
