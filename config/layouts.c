/* Run by configure: prints each class whose size in the headers differs from the library's, as
 * its name and the number of bytes that the library has more. */
#include "ompi_config.h"

#include <stdio.h>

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

#define COMPARE(type) compare(#type, (long) OBJ_CLASS(type)->cls_sizeof, (long) sizeof(type))

static void compare(const char *name, long in_library, long in_headers)
{
    if (in_library != in_headers) {
        printf("%s %ld\n", name, in_library - in_headers);
    }
}

int main(void)
{
    COMPARE(opal_mutex_t);
    COMPARE(opal_free_list_t);
    COMPARE(opal_convertor_t);
    COMPARE(ompi_communicator_t);
    COMPARE(ompi_datatype_t);
    COMPARE(ompi_group_t);
    COMPARE(ompi_op_t);
    COMPARE(ompi_proc_t);
    COMPARE(ompi_request_t);
    COMPARE(ompi_win_t);
    COMPARE(mca_bml_base_endpoint_t);
    COMPARE(mca_coll_base_module_t);
    COMPARE(mca_pml_base_recv_request_t);
    COMPARE(mca_pml_base_send_request_t);
    return 0;
}
