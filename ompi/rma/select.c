/* The hook: an osc component that wins every selection, holds it again, and patches the result. */
#include "ompi/rma/rma.h"

#include "ompi/gpu/peer.h"
#include "ompi/rma/calls.h"

#include "ompi/communicator/communicator.h"
#include "ompi/mca/osc/base/base.h"
#include "ompi/op/op.h"

#include <limits.h>

static bool device_windows;

/* osc/monitoring holds a selection of its own within ours, which we must not win again. */
static _Thread_local bool selecting;

void rma_register(const mca_base_component_t *component)
{
    device_windows = false;
    mca_base_component_var_register(
        component, "device_windows",
        "Leave windows in device memory to Open MPI instead of refusing them. That needs a "
        "one-sided transport with its own CUDA support, such as osc/ucx over a CUDA-aware UCX",
        MCA_BASE_VAR_TYPE_BOOL, NULL, 0, 0, OPAL_INFO_LVL_4, MCA_BASE_VAR_SCOPE_READONLY,
        &device_windows);
}

static bool may_expose(const char *call, const void *base, size_t size)
{
    gpu_data_t data;
    if (device_windows) {
        return true;
    }
    if (OMPI_SUCCESS != gpu_data_locate(&data, base, size, MPI_BYTE)) {
        return false;
    }
    if (data.context) {
        cuda->notice("window",
                     "%s was given device memory, which other ranks cannot reach with one-sided "
                     "calls. The call fails. Put the window in host memory: origin, result and "
                     "compare buffers may stay on the GPU. If Open MPI's one-sided transport has "
                     "CUDA support of its own, set coll_gpu_device_windows=1.",
                     call);
    }
    return !data.context;
}

static bool all_have_the_plugins(ompi_communicator_t *comm)
{
    for (int rank = 0; rank < ompi_comm_size(comm); rank++) {
        if (!gpu_peer(ompi_comm_peer_lookup(comm, rank)).present) {
            return false;
        }
    }
    return true;
}

/* A rank that refused alone would leave the others waiting for it. */
static int agree_on_memory(const void *base, size_t size, ompi_communicator_t *comm)
{
    int rc = OMPI_SUCCESS, usable = may_expose("MPI_Win_create", base, size);
    if (all_have_the_plugins(comm)) {
        rc = comm->c_coll->coll_allreduce(MPI_IN_PLACE, &usable, 1, MPI_INT, MPI_MIN, comm,
                                          comm->c_coll->coll_allreduce_module);
    }
    return usable ? rc : OMPI_ERR_NOT_SUPPORTED;
}

static int attach(ompi_win_t *win, void *base, size_t size)
{
    if (!may_expose("MPI_Win_attach", base, size)) {
        return MPI_ERR_RMA_ATTACH;
    }
    return rma_window(win)->inner.osc_win_attach(win, base, size);
}

static int query(ompi_win_t *win, void **base, size_t size, gpu_disp_unit_t unit,
                 ompi_communicator_t *comm, opal_info_t *info, int flavor)
{
    (void) win, (void) base, (void) size, (void) unit, (void) comm, (void) info, (void) flavor;
    return selecting ? -1 : INT_MAX;
}

static int select_another(ompi_win_t *win, void **base, size_t size, gpu_disp_unit_t unit,
                          ompi_communicator_t *comm, opal_info_t *info, int flavor, int *model)
{
    const ompi_osc_base_component_t *best = NULL;
    int best_priority = -1;
    mca_base_component_list_item_t *item;
    OPAL_LIST_FOREACH (item, &ompi_osc_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        const ompi_osc_base_component_t *other = (const void *) item->cli_component;
        int priority = other->osc_query(win, base, size, unit, comm, info, flavor);
        if (priority > best_priority) {
            best = other;
            best_priority = priority;
        }
    }
    if (!best) {
        return OMPI_ERR_NOT_SUPPORTED;
    }
    opal_output_verbose(MCA_BASE_VERBOSE_COMPONENT, ompi_osc_base_framework.framework_output,
                        "select: component %s selected", best->osc_version.mca_component_name);
    rma_window(win)->copies_itself = 0 == strcmp(best->osc_version.mca_component_name, "sm");
    return best->osc_select(win, base, size, unit, comm, info, flavor, model);
}

static int select_and_patch(ompi_win_t *win, void **base, size_t size, gpu_disp_unit_t unit,
                            ompi_communicator_t *comm, opal_info_t *info, int flavor, int *model)
{
    int rc = MPI_WIN_FLAVOR_CREATE == flavor ? agree_on_memory(*base, size, comm) : OMPI_SUCCESS;
    if (OMPI_SUCCESS != rc) {
        return rc;
    }
    rma_window_t *window = rma_window_open(win);
    if (!window) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }

    selecting = true;
    rc = select_another(win, base, size, unit, comm, info, flavor, model);
    selecting = false;
    if (OMPI_SUCCESS != rc) {
        rma_window_close(window);
        return rc;
    }

    /* In place, because a component finds its own state behind this table. */
    window->inner = *win->w_osc_module;
    win->w_osc_module->osc_win_attach = attach;
    rma_patch_transfers(win->w_osc_module);
    rma_patch_synchronization(win->w_osc_module);
    return OMPI_SUCCESS;
}

static int initialize(bool progress_threads, bool mpi_threads)
{
    (void) progress_threads, (void) mpi_threads;
    return OMPI_SUCCESS;
}

static int finalize(void)
{
    return OMPI_SUCCESS;
}

static ompi_osc_base_component_t component = {
    .osc_version = {.mca_type_name = "osc", .mca_component_name = "gpu"},
    .osc_init = initialize,
    .osc_query = query,
    .osc_select = select_and_patch,
    .osc_finalize = finalize,
};

void rma_install(void)
{
    mca_base_component_list_item_t *item = OBJ_NEW(mca_base_component_list_item_t);
    if (!item) {
        cuda->fatal("out of memory while setting up one-sided calls.");
    }
    /* The first of equal priorities wins. The framework takes the item out again at finalize. */
    item->cli_component = &component.osc_version;
    opal_list_prepend(&ompi_osc_base_framework.framework_components, &item->super);
}

void rma_uninstall(void)
{
    rma_windows_free();
}
