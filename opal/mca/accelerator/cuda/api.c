#include "opal/mca/accelerator/cuda/module.h"

#include <string.h>

#include "ompi_cuda_config.h"
#include "opal/mca/accelerator/cuda/counters.h"
#include "opal/mca/accelerator/cuda/host.h"
#include "opal/mca/accelerator/cuda/job.h"
#include "opal/mca/accelerator/cuda/launch.h"
#include "opal/mca/accelerator/cuda/loan.h"
#include "opal/mca/accelerator/cuda/message.h"
#include "opal/mca/accelerator/cuda/pool.h"
#include "opal/mca/accelerator/cuda/settings.h"
#include "opal/mca/accelerator/cuda/view.h"

static bool attach(void)
{
    bool selected = cuda_pointer_check == opal_accelerator.check_addr;
    cuda_pointer_set_guarded(selected);
    return selected;
}

static cuda_context_t *any_context(void)
{
    cuda_context_t *context;
    return OPAL_SUCCESS == cuda_context_of_device(-1, &context) ? context : NULL;
}

static uint64_t context_serial(cuda_context_t *context)
{
    /* This notices a reset. A query that merely fails is none: work may still be running. */
    cuda_context_is_alive(context, context->serial);
    return context->serial;
}

static void context_gpu(const cuda_context_t *context, uint8_t uuid[16])
{
    memcpy(uuid, &context->state.uuid, sizeof(CUuuid));
}

__attribute__((visibility("default"))) const cuda_api_t mca_accelerator_cuda_api = {
    .version = CUDA_API_VERSION,
    .product_version = OMPI_CUDA_VERSION,
    .built_for = OMPI_CUDA_OMPI_VERSION,
    .settings = &cuda_settings,
    .host_map = &cuda_host_map,
    .attach = attach,
    .is_plain_host = cuda_host_is_plain,
    .locate = cuda_pointer_locate,
    .hint = cuda_pointer_hint,
    .any_context = any_context,
    .await_default_stream = cuda_job_await_default_stream,
    .context_serial = context_serial,
    .context_is_current = cuda_context_is_current,
    .context_is_primary = cuda_context_is_primary,
    .context_gpu = context_gpu,
    .has_kernels = cuda_has_kernels,
    .take = cuda_pool_take,
    .release = cuda_pool_release,
    .job_begin = cuda_job_begin,
    .job_copy = cuda_job_copy,
    .job_pack = cuda_launch_pack,
    .job_reduce = cuda_launch_reduce,
    .job_wait = cuda_job_wait,
    .job_detach = cuda_job_detach,
    .job_submit = cuda_job_submit,
    .job_test = cuda_job_test,
    .lend = cuda_lend,
    .loan_test = cuda_loan_test,
    .loan_end = cuda_loan_end,
    .borrow = cuda_borrow,
    .view_test = cuda_view_test,
    .view_end = cuda_view_end,
    .count = cuda_count,
    .notice = cuda_notice,
    .error = cuda_error,
    .fatal = cuda_fatal,
};
