/* The life cycle of mca_coll_gpu.so. It also installs the hooks for messages, one-sided calls and
 * files, since a coll component is loaded whichever pml and btls the user names. */
#include "ompi/mca/coll/gpu/coll_gpu.h"

#include <stdlib.h>
#include <string.h>

#include "ompi/gpu/compat.h"
#include "ompi/gpu/peer.h"
#include "ompi/gpu/plan.h"
#include "ompi/gpu/task.h"
#include "ompi/instance/instance.h"
#include "ompi/io/io.h"
#include "ompi/mca/coll/gpu/nccl/backend.h"
#include "ompi/mca/coll/gpu/stock.h"
#include "ompi/p2p/p2p.h"
#include "ompi/rma/rma.h"
#include "opal/mca/base/mca_base_var.h"

__attribute__((visibility("default"))) extern mca_coll_base_component_t mca_coll_gpu_component;

static bool direct;
static char *status;
static bool active;

static int component_register(void)
{
    const mca_base_component_t *component = &mca_coll_gpu_component.collm_version;
    direct = true;
    mca_base_component_var_register(
        component, "direct",
        "Send large device messages from GPU to GPU; if false, stage them through host memory",
        MCA_BASE_VAR_TYPE_BOOL, NULL, 0, 0, OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY, &direct);
    status = "ready";
    mca_base_component_var_register(
        component, "status", "\"ready\", or why this plug-in stands aside",
        MCA_BASE_VAR_TYPE_STRING, NULL, 0, MCA_BASE_VAR_FLAG_DEFAULT_ONLY, OPAL_INFO_LVL_1,
        MCA_BASE_VAR_SCOPE_READONLY, &status);
    coll_gpu_backend_register(component);
    rma_register(component);
    return coll_gpu_register(component);
}

/* When we stand aside we stay open, so that the status can still be read. */
static int component_open(void)
{
    const char *objection = gpu_attach();
    if (NULL == objection) {
        coll_gpu_backend_open();
        if (OMPI_SUCCESS != gpu_peer_publish(direct, coll_gpu_settings())) {
            cuda->fatal("cannot tell the other ranks about our plug-ins.");
        }
        coll_gpu_displace_stock_smsc();
    } else {
        free(status); /* Open MPI made it a copy, and frees this one. */
        status = strdup(objection);
    }
    active = NULL == objection;
    return OMPI_SUCCESS;
}

/* Runs after Open MPI has freed the communicators and removed the processes. */
static void uninstall(void)
{
    gpu_tasks_stop();
    io_uninstall();
    rma_uninstall();
    p2p_uninstall();
    coll_gpu_restore_stock();
    coll_gpu_backend_close();
    gpu_plans_finalize();
    gpu_peers_forget();
    active = false;
}

/* After the pml's selection and the modex, and before processes are added. */
static int init_query(bool progress_threads, bool mpi_threads)
{
    (void) progress_threads, (void) mpi_threads;
    if (active) {
        coll_gpu_displace_stock_coll();
        p2p_install(direct);
        rma_install();
        io_install();
        ompi_mpi_instance_append_finalize(uninstall);
    }
    return OMPI_SUCCESS;
}

static mca_coll_base_module_t *comm_query(struct ompi_communicator_t *comm, int *priority)
{
    return active ? coll_gpu_comm_query(comm, priority) : NULL;
}

mca_coll_base_component_t mca_coll_gpu_component = {
    .collm_version =
        {
            GPU_COLL_VERSION,
            .mca_component_name = "gpu",
            MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION,
                                  OMPI_RELEASE_VERSION),
            .mca_open_component = component_open,
            .mca_register_component_params = component_register,
        },
    .collm_init_query = init_query,
    .collm_comm_query = comm_query,
};
