/* The classes whose sizes show whether headers and library match, at configure time and at run
 * time. */
#ifndef OMPI_CUDA_LAYOUTS_H
#define OMPI_CUDA_LAYOUTS_H

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/file/file.h"
#include "ompi/group/group.h"
#include "ompi/mca/bml/base/base.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/mca/pml/base/pml_base_recvreq.h"
#include "ompi/mca/pml/base/pml_base_sendreq.h"
#include "ompi/op/op.h"
#include "ompi/proc/proc.h"
#include "ompi/request/request.h"
#include "ompi/win/win.h"
#include "opal/class/opal_free_list.h"
#include "opal/datatype/opal_convertor.h"
#include "opal/mca/accelerator/accelerator.h"
#include "opal/mca/btl/base/base.h"
#include "opal/mca/pmix/pmix-internal.h"

#define OMPI_CUDA_CHECKED_CLASSES(X)                                                               \
    X(opal_mutex_t)                                                                                \
    X(opal_free_list_t)                                                                            \
    X(opal_convertor_t)                                                                            \
    X(ompi_communicator_t)                                                                         \
    X(ompi_datatype_t)                                                                             \
    X(ompi_group_t)                                                                                \
    X(ompi_op_t)                                                                                   \
    X(ompi_proc_t)                                                                                 \
    X(ompi_request_t)                                                                              \
    X(ompi_win_t)                                                                                  \
    X(mca_bml_base_endpoint_t)                                                                     \
    X(mca_coll_base_module_t)                                                                      \
    X(mca_pml_base_recv_request_t)                                                                 \
    X(mca_pml_base_send_request_t)

#endif
