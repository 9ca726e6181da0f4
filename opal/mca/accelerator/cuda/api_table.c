/* Fills the table that api.h declares. Every file uses that header's types; none uses this one. */
#include "opal/mca/accelerator/cuda/module.h"

#include <string.h>

#include "ompi_cuda_config.h"
#include "opal/mca/accelerator/cuda/counters.h"
#include "opal/mca/accelerator/cuda/host.h"
#include "opal/mca/accelerator/cuda/ipc/offer.h"
#include "opal/mca/accelerator/cuda/ipc/reuse.h"
#include "opal/mca/accelerator/cuda/ipc/sample.h"
#include "opal/mca/accelerator/cuda/ipc/view.h"
#include "opal/mca/accelerator/cuda/launch.h"
#include "opal/mca/accelerator/cuda/occupancy.h"
#include "opal/mca/accelerator/cuda/order.h"
#include "opal/mca/accelerator/cuda/pool.h"
#include "opal/mca/accelerator/cuda/report.h"
#include "opal/mca/accelerator/cuda/say.h"
#include "opal/mca/accelerator/cuda/settings.h"
#include "opal/mca/accelerator/cuda/work.h"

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

/* Scratch is for lending, which needs the sample. On a full GPU that must come first. */
static cuda_buffer_t *take_kept_scratch(cuda_context_t *context, size_t size)
{
    return NULL == cuda_sample_of(context) ? NULL : cuda_pool_take_kept_scratch(context, size);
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
    .objection = cuda_driver_objection,
    .attach = attach,
    .settle_occupancy = cuda_occupancy_settle,
    .is_plain_host = cuda_host_is_plain,
    .locate = cuda_pointer_locate,
    .locate_mapping = cuda_pointer_locate_mapping,
    .hint = cuda_pointer_hint,
    .presume_host = cuda_pointer_presume_host,
    .any_context = any_context,
    .context_serial = context_serial,
    .context_is_current = cuda_context_is_current,
    .context_is_primary = cuda_context_is_primary,
    .context_gpu = context_gpu,
    .has_kernels = cuda_has_kernels,
    .kernels_at_hand = cuda_kernels_at_hand,
    .take = cuda_pool_take,
    .take_kept_scratch = take_kept_scratch,
    .release = cuda_pool_release,
    .work_begin = cuda_work_begin,
    .work_copy = cuda_work_copy,
    .work_pack = cuda_launch_pack,
    .work_strided = cuda_launch_strided,
    .work_reduce = cuda_launch_reduce,
    .work_wait = cuda_work_wait,
    .work_detach = cuda_work_detach,
    .work_submit = cuda_work_submit,
    .work_test = cuda_work_test,
    .work_linger = cuda_work_linger,
    .work_submit_last = cuda_work_submit_last,
    .order_fix = cuda_order_fix,
    .order_after = cuda_order_after,
    .order_test = cuda_order_test,
    .order_end = cuda_order_end,
    .order_presume = cuda_work_presume_order,
    .is_worth_mapping = cuda_is_worth_mapping,
    .offer = cuda_offer,
    .take_census = cuda_take_census,
    .heed_census = cuda_heed_census,
    .borrow = cuda_borrow,
    .view_test = cuda_view_test,
    .view_end = cuda_view_end,
    .forget_offer = cuda_forget_offer,
    .keep_peer_events = cuda_keep_peer_events,
    .count = cuda_count,
    .count_staged = cuda_count_staged,
    .blame = cuda_blame,
    .blamed = cuda_blamed,
    .take_tally = cuda_take_tally,
    .print_report = cuda_report_print,
    .notice = cuda_notice,
    .error = cuda_error,
    .fatal = cuda_fatal,
};
