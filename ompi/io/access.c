/* One read or write, on a host mirror if its buffer is device memory. */
#include "ompi/io/access.h"

#include "ompi/gpu/request.h"

typedef struct {
    gpu_request_t super;
    io_access_t access;
    ompi_request_t *inner; /**< NULL while the upload runs */
} staged_request_t;

/*
 * Only a plain independent read says truly how much it found before the end of the file. For the
 * others the mirror starts as a copy and goes back whole, so what was not read does not change.
 */
static bool is_counted(int flags)
{
    return IO_READ == flags;
}

io_access_t io_access_begin(const void *buffer, size_t count, ompi_datatype_t *type, int flags)
{
    gpu_data_t data;
    io_access_t access = {.operand = {.address = (void *) buffer, .count = count, .type = type},
                          .flags = flags,
                          .error = gpu_data_locate(&data, buffer, count, type)};
    if (OMPI_SUCCESS == access.error && data.context) {
        access.error =
            gpu_operand_create(&access.operand, &data,
                               (is_counted(flags) ? 0 : GPU_OPERAND_DOWNLOAD) |
                                   (flags & IO_CONVERTING_VIEW ? GPU_OPERAND_ELEMENTS : 0));
    }
    if (OMPI_SUCCESS != access.error) {
        access.operand = (gpu_operand_t){.address = (void *) buffer, .type = MPI_BYTE};
    }
    return access;
}

static size_t bytes_to_upload(const io_access_t *access, const ompi_status_public_t *status)
{
    size_t bytes = access->flags & IO_READ ? access->operand.mirror.data.bytes : 0;
    return is_counted(access->flags) && status->_ucount < bytes ? status->_ucount : bytes;
}

static int release(io_access_t *access, int rc)
{
    int error = access->error;
    gpu_operand_release(&access->operand);
    access->error = OMPI_SUCCESS;
    return OMPI_SUCCESS == error ? rc : error;
}

int io_access_end(io_access_t *access, int rc, const ompi_status_public_t *status)
{
    size_t bytes = OMPI_SUCCESS == rc ? bytes_to_upload(access, status) : 0;
    return release(access, bytes ? gpu_mirror_upload(&access->operand.mirror, bytes) : rc);
}

static int advance(gpu_request_t *base)
{
    staged_request_t *request = (staged_request_t *) base;
    io_access_t *access = &request->access;
    if (request->inner) {
        if (!REQUEST_COMPLETE(request->inner)) {
            return OPAL_ERR_RESOURCE_BUSY;
        }
        ompi_status_public_t *status = &gpu_request_handle(base)->req_status;
        int rc = gpu_request_finish(request->inner, status);
        request->inner = NULL;
        size_t bytes = OMPI_SUCCESS == rc ? bytes_to_upload(access, status) : 0;
        if (bytes) {
            rc = gpu_mirror_upload_start(&access->operand.mirror, bytes);
        }
        if (!bytes || OMPI_SUCCESS != rc) {
            return release(access, rc);
        }
    }
    int rc = gpu_mirror_upload_test(&access->operand.mirror);
    return OPAL_ERR_RESOURCE_BUSY == rc ? rc : release(access, rc);
}

int io_access_end_later(io_access_t *access, int rc, ompi_file_t *handle, ompi_request_t **request)
{
    static const gpu_request_ops_t ops = {.advance = advance};
    bool untouched = OMPI_SUCCESS == access->error && !gpu_operand_is_staged(&access->operand);
    if (OMPI_SUCCESS != rc || untouched) {
        return release(access, rc);
    }

    staged_request_t *staged = gpu_request_create(sizeof(*staged), &ops, NULL, false);
    if (!staged) {
        /* The mirror is in use until the call is over. */
        gpu_request_finish(*request, MPI_STATUS_IGNORE);
        *request = MPI_REQUEST_NULL;
        return release(access, OMPI_ERR_OUT_OF_RESOURCE);
    }
    staged->access = *access;
    staged->inner = *request;
    gpu_request_handle(&staged->super)->req_type = OMPI_REQUEST_IO;
    gpu_request_handle(&staged->super)->req_mpi_object.file = handle;
    return gpu_request_issue(&staged->super, request);
}
