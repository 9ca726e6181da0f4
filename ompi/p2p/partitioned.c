#include "ompi/gpu/data.h"

#include "ompi/p2p/partitioned.h"

#include <stdatomic.h>

#include "ompi/mca/part/part.h"

static mca_part_base_module_t part;
static atomic_bool in_use;

static void note(const void *buffer, size_t count, ompi_datatype_t *type)
{
    gpu_data_t data;
    if (OMPI_SUCCESS != gpu_data_locate(&data, buffer, count, type) || NULL != data.context) {
        in_use = true;
    }
}

static int send_init(const void *buffer, size_t parts, size_t count, ompi_datatype_t *type,
                     int peer, int tag, struct ompi_communicator_t *comm, struct ompi_info_t *info,
                     ompi_request_t **request)
{
    note(buffer, count, type);
    return part.part_psend_init(buffer, parts, count, type, peer, tag, comm, info, request);
}

static int receive_init(void *buffer, size_t parts, size_t count, ompi_datatype_t *type, int peer,
                        int tag, struct ompi_communicator_t *comm, struct ompi_info_t *info,
                        ompi_request_t **request)
{
    note(buffer, count, type);
    return part.part_precv_init(buffer, parts, count, type, peer, tag, comm, info, request);
}

void p2p_partitioned_install(void)
{
    if (send_init != mca_part.part_psend_init) {
        part = mca_part;
        mca_part.part_psend_init = send_init;
        mca_part.part_precv_init = receive_init;
    }
}

void p2p_partitioned_uninstall(void)
{
    if (send_init == mca_part.part_psend_init) {
        mca_part = part;
    }
    in_use = false;
}

bool p2p_partitioned_in_use(void)
{
    return in_use;
}
