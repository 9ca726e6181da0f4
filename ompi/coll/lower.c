#include "ompi/coll/lower.h"

#include "ompi/coll/table.h"

#define LIST_FORM(name, FORM, KIND, ...) [KIND][FORM] = lower_##name,
#define LIST(...) IN_EACH_FORM(LIST_FORM, __VA_ARGS__)

int coll_call_lower(const coll_call_t *call)
{
    static int (*const lower[][COLL_PERSISTENT + 1])(const coll_call_t *) = {COLLECTIVES(LIST)};
    return lower[call->kind][call->form](call);
}

int coll_call_lower_on_host(const coll_call_t *call, cuda_range_t send, cuda_range_t receive)
{
    cuda->presume_host(send, receive);
    const int rc = coll_call_lower(call);
    cuda->presume_host((cuda_range_t){0}, (cuda_range_t){0});
    return rc;
}

#define PLACE_FORM(name, FORM, KIND, ...)                                                          \
    [KIND][FORM] = offsetof(mca_coll_base_comm_coll_t, coll_##name##_module),
#define PLACE(...) IN_EACH_FORM(PLACE_FORM, __VA_ARGS__)

const mca_coll_base_module_t *coll_lower_module(const coll_call_t *call)
{
    static const size_t places[][COLL_PERSISTENT + 1] = {COLLECTIVES(PLACE)};
    const char *table = (const char *) &call->module->lower;
    return *(mca_coll_base_module_t *const *) (table + places[call->kind][call->form]);
}
