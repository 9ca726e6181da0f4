#include "opal/mca/accelerator/cuda/counters.h"

#include <stdatomic.h>

#include "opal/constants.h"
#include "opal/mca/accelerator/cuda/message.h"
#include "opal/mca/base/mca_base_pvar.h"

static const struct {
    const char *name;
    int class;
    const char *help;
} descriptions[] = {
#define DESCRIBE(name, class, help) {#name, MCA_BASE_PVAR_CLASS_##class, help},
    CUDA_COUNTERS(DESCRIBE)};

static atomic_ullong values[CUDA_COUNTER_COUNT];

void cuda_count(cuda_counter_t counter, uint64_t amount)
{
    values[counter] += amount;
}

void cuda_uncount(cuda_counter_t level, uint64_t amount)
{
    values[level] -= amount;
}

uint64_t cuda_counter(cuda_counter_t counter)
{
    return values[counter];
}

static int read_value(const mca_base_pvar_t *variable, void *value, void *object)
{
    (void) object;
    *(unsigned long long *) value = *(atomic_ullong *) variable->ctx;
    return OPAL_SUCCESS;
}

void cuda_counters_register(const mca_base_component_t *component)
{
    for (int i = 0; i < CUDA_COUNTER_COUNT; i++) {
        mca_base_component_pvar_register(
            component, descriptions[i].name, descriptions[i].help, OPAL_INFO_LVL_4,
            descriptions[i].class, MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL,
            MCA_BASE_VAR_BIND_NO_OBJECT,
            MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS, read_value, NULL, NULL,
            (void *) &values[i]);
    }
}

void cuda_counters_report(void)
{
    for (int i = 0; i < CUDA_COUNTER_COUNT; i++) {
        unsigned long long value = values[i];
        if (0 != value) {
            cuda_error("%s %llu", descriptions[i].name, value);
        }
    }
}
