/* Our entries in a file's function table: every read and write, the view, and close. */
#include "ompi/io/file.h"

#include "ompi/io/access.h"

#include <strings.h>

typedef struct {
    gpu_io_module_t inner;
    int view;          /**< its io_flags_t */
    io_access_t split; /**< the split collective that has begun */
} file_t;

/* Indexed by the Fortran handle. */
static opal_pointer_array_t files;

void io_files_init(void)
{
    OBJ_CONSTRUCT(&files, opal_pointer_array_t);
}

void io_files_free(void)
{
    OBJ_DESTRUCT(&files);
}

static file_t *file_of(const ompi_file_t *handle)
{
    return opal_pointer_array_get_item(&files, handle->f_f_to_c_index);
}

/* Each way to read has a twin that writes. These are: name, shape, offset, flags. */
#define CALLS(X, verb, direction)                                                                  \
    X(verb, BLOCKING, HERE, direction, 0)                                                          \
    X(verb##_at, BLOCKING, AT, direction, 0)                                                       \
    X(verb##_shared, BLOCKING, HERE, direction, 0)                                                 \
    X(verb##_all, BLOCKING, HERE, direction, IO_COLLECTIVE)                                        \
    X(verb##_at_all, BLOCKING, AT, direction, IO_COLLECTIVE)                                       \
    X(verb##_ordered, BLOCKING, HERE, direction, IO_COLLECTIVE)                                    \
    X(i##verb, NONBLOCKING, HERE, direction, 0)                                                    \
    X(i##verb##_at, NONBLOCKING, AT, direction, 0)                                                 \
    X(i##verb##_shared, NONBLOCKING, HERE, direction, 0)                                           \
    X(i##verb##_all, NONBLOCKING, HERE, direction, IO_COLLECTIVE)                                  \
    X(i##verb##_at_all, NONBLOCKING, AT, direction, IO_COLLECTIVE)                                 \
    X(verb##_all_begin, BEGIN, HERE, direction, IO_COLLECTIVE)                                     \
    X(verb##_at_all_begin, BEGIN, AT, direction, IO_COLLECTIVE)                                    \
    X(verb##_ordered_begin, BEGIN, HERE, direction, IO_COLLECTIVE)                                 \
    X(verb##_all_end, END, HERE, direction, 0)                                                     \
    X(verb##_at_all_end, END, HERE, direction, 0)                                                  \
    X(verb##_ordered_end, END, HERE, direction, 0)
#define ALL_CALLS(X) CALLS(X, read, READ) CALLS(X, write, WRITE)

typedef void *READ_buffer_t;
typedef const void *WRITE_buffer_t;
#define HERE_PARAMETERS ompi_file_t *handle
#define HERE_ARGUMENTS handle
#define AT_PARAMETERS ompi_file_t *handle, MPI_Offset offset
#define AT_ARGUMENTS handle, offset
#define PARAMETERS(place, direction)                                                               \
    place##_PARAMETERS, direction##_buffer_t buffer, gpu_count_t count, ompi_datatype_t *type
#define ARGUMENTS(place)                                                                           \
    place##_ARGUMENTS, access.operand.address, access.operand.count, access.operand.type

#define BLOCKING(name, place, direction, flags)                                                    \
    static int file_##name(PARAMETERS(place, direction), ompi_status_public_t *status)             \
    {                                                                                              \
        file_t *file = file_of(handle);                                                            \
        io_access_t access =                                                                       \
            io_access_begin(buffer, count, type, IO_##direction | (flags) | file->view);           \
        ompi_status_public_t own = {0}, *seen = MPI_STATUS_IGNORE == status ? &own : status;       \
        int rc = file->inner.io_module_file_##name(ARGUMENTS(place), seen);                        \
        return io_access_end(&access, rc, seen);                                                   \
    }

#define NONBLOCKING(name, place, direction, flags)                                                 \
    static int file_##name(PARAMETERS(place, direction), ompi_request_t **request)                 \
    {                                                                                              \
        file_t *file = file_of(handle);                                                            \
        io_access_t access =                                                                       \
            io_access_begin(buffer, count, type, IO_##direction | (flags) | file->view);           \
        int rc = file->inner.io_module_file_##name(ARGUMENTS(place), request);                     \
        return io_access_end_later(&access, rc, handle, request);                                  \
    }

#define BEGIN(name, place, direction, flags)                                                       \
    static int file_##name(PARAMETERS(place, direction))                                           \
    {                                                                                              \
        file_t *file = file_of(handle);                                                            \
        io_access_t access =                                                                       \
            io_access_begin(buffer, count, type, IO_##direction | (flags) | file->view);           \
        return begun(file, &access, file->inner.io_module_file_##name(ARGUMENTS(place)));          \
    }

#define END(name, place, direction, flags)                                                         \
    static int file_##name(ompi_file_t *handle, direction##_buffer_t buffer,                       \
                           ompi_status_public_t *status)                                           \
    {                                                                                              \
        file_t *file = file_of(handle);                                                            \
        if (gpu_operand_is_staged(&file->split.operand)) {                                         \
            buffer = file->split.operand.address;                                                  \
        }                                                                                          \
        int rc = file->inner.io_module_file_##name(handle, buffer, status);                        \
        return io_access_end(&file->split, rc, status);                                            \
    }

/* A second split collective is refused by the component, and must not disturb the first. */
static int begun(file_t *file, io_access_t *access, int rc)
{
    if (OMPI_SUCCESS != rc) {
        return io_access_end(access, rc, NULL);
    }
    file->split = *access;
    return OMPI_SUCCESS;
}

#define DEFINE(name, shape, ...) shape(name, __VA_ARGS__)
ALL_CALLS(DEFINE)

static int file_set_view(ompi_file_t *handle, MPI_Offset displacement, ompi_datatype_t *unit,
                         ompi_datatype_t *layout, const char *representation, opal_info_t *info)
{
    file_t *file = file_of(handle);
    int rc = file->inner.io_module_file_set_view(handle, displacement, unit, layout, representation,
                                                 info);
    if (OMPI_SUCCESS == rc) {
        file->view = (ompi_datatype_is_contiguous_memory_layout(layout, 2) ? 0 : IO_GAPPED_VIEW) |
                     (0 == strcasecmp(representation, "native") ? 0 : IO_CONVERTING_VIEW);
    }
    return rc;
}

static int file_close(ompi_file_t *handle)
{
    file_t *file = file_of(handle);
    int rc = file->inner.io_module_file_close(handle);
    opal_pointer_array_set_item(&files, handle->f_f_to_c_index, NULL);
    gpu_operand_release(&file->split.operand);
    free(file);
    return rc;
}

int io_file_patch(ompi_file_t *handle)
{
    file_t *file = calloc(1, sizeof(*file));
    if (!file ||
        OPAL_SUCCESS != opal_pointer_array_set_item(&files, handle->f_f_to_c_index, file)) {
        free(file);
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    gpu_io_module_t *module = &handle->f_io_selected_module.GPU_IO_VERSION;
    file->inner = *module;
    module->io_module_file_set_view = file_set_view;
    module->io_module_file_close = file_close;
#define PATCH(name, ...) module->io_module_file_##name = file_##name;
    ALL_CALLS(PATCH)
    return OMPI_SUCCESS;
}
