/* Describes a mirror with a dense type, so that it needs no more memory than the data. */
#include "ompi/gpu/operand.h"

#include <limits.h>

/* The one predefined type that `type` is made of, unless that has a gap, as MPI_DOUBLE_INT does. */
static ompi_datatype_t *dense_element(ompi_datatype_t *type)
{
    ompi_datatype_t *element = ompi_datatype_get_single_predefined_type_from_args(type);
    bool dense =
        element && (ptrdiff_t) element->super.size == element->super.ub - element->super.lb;
    return dense ? element : NULL;
}

/* Folds a count that no int holds into a type. MPI's own constructors record what ROMIO reads. */
static int fold_count(gpu_operand_t *operand)
{
    const int chunk = 1 << 30;
    const int lengths[] = {(int) (operand->count / chunk), (int) (operand->count % chunk)};
    const MPI_Aint offsets[] = {0, (MPI_Aint) (operand->type->super.size * chunk * lengths[0])};
    MPI_Datatype parts[] = {MPI_DATATYPE_NULL, operand->type};
    int rc = PMPI_Type_contiguous(chunk, operand->type, &parts[0]);
    if (MPI_SUCCESS != rc) {
        return rc;
    }
    rc = PMPI_Type_create_struct(2, lengths, offsets, parts, &operand->type);
    PMPI_Type_free(&parts[0]);
    if (MPI_SUCCESS != rc) {
        return rc;
    }
    operand->owns_type = true;
    operand->count = 1;
    return PMPI_Type_commit(&operand->type);
}

static int mirror(gpu_operand_t *operand, const gpu_data_t *data, int flags)
{
    ompi_datatype_t *element = flags & GPU_OPERAND_ELEMENTS ? dense_element(data->type) : MPI_BYTE;
    int rc =
        gpu_mirror_create(&operand->mirror, data, element ? GPU_MIRROR_PACKED : GPU_MIRROR_TYPED);
    if (OMPI_SUCCESS == rc && (flags & GPU_OPERAND_DOWNLOAD)) {
        rc = gpu_mirror_download(&operand->mirror);
    }
    operand->address = operand->mirror.address;
    if (OMPI_SUCCESS != rc || !element) {
        return rc;
    }
    operand->type = element;
    operand->count = data->bytes / element->super.size;
    return operand->count > INT_MAX ? fold_count(operand) : OMPI_SUCCESS;
}

int gpu_operand_create(gpu_operand_t *operand, const gpu_data_t *data, int flags)
{
    *operand = (gpu_operand_t){.count = data->count, .type = data->type};
    int rc = mirror(operand, data, flags);
    if (OMPI_SUCCESS != rc) {
        gpu_operand_release(operand);
    }
    return rc;
}

void gpu_operand_release(gpu_operand_t *operand)
{
    if (operand->owns_type) {
        ompi_datatype_destroy(&operand->type);
    }
    gpu_mirror_release(&operand->mirror);
    *operand = (gpu_operand_t){0};
}
