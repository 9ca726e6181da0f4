/* A buffer under test and its twin in host memory. */
#include "test/mpi/datatypes/twin.h"

#define MARGIN 64

twin_t twin_shifted(test_memory_t kind, MPI_Datatype type, int count, int shift)
{
    static _Thread_local uint64_t made;
    span_t span = type_span(type, count);
    MPI_Aint origin = MARGIN + (span.low < 0 ? -span.low : 0);
    origin += (-origin & (MARGIN - 1)) + shift;
    size_t size = origin + (span.high > 0 ? span.high : 0) + MARGIN;

    twin_t twin = {.count = count,
                   .type = type,
                   .whole = test_buffer(setting("TEST_HOST_ONLY", 0) ? TEST_HOST : kind, size),
                   .image = test_malloc(size)};
    twin.data[TESTED] = twin.whole.data + origin;
    twin.data[REFERENCE] = twin.image + origin;
    test_pattern(twin.image, size, ~(++made * test_ranks + test_rank));
    twin_upload(&twin);
    return twin;
}

twin_t twin_for(test_memory_t kind, MPI_Datatype type, int count)
{
    return twin_shifted(kind, type, count, 0);
}

int twin_bytes(const twin_t *twin)
{
    return twin->count * type_size(twin->type);
}

void twin_upload(const twin_t *twin)
{
    test_upload(&twin->whole, twin->image);
}

void twin_expect(const twin_t *twin, uint64_t key, int bytes)
{
    /* MPI_Unpack takes only whole elements, so the rest comes from what is there already. */
    int size = twin_bytes(twin), packed_to = 0, unpacked_to = 0;
    char *packed = test_malloc(size);
    MPI_Pack(TYPED(*twin, REFERENCE), packed, size, &packed_to, MPI_COMM_SELF);
    test_pattern(packed, bytes, key);
    MPI_Unpack(packed, size, &unpacked_to, TYPED(*twin, REFERENCE), MPI_COMM_SELF);
    free(packed);
}

void twin_load(const twin_t *twin, uint64_t key)
{
    twin_expect(twin, key, twin_bytes(twin));
    twin_upload(twin);
}

void twin_free(const twin_t *twin)
{
    test_buffer_free(&twin->whole);
    free(twin->image);
}

int status_bytes(const MPI_Status *status)
{
    int bytes;
    MPI_Get_count(status, MPI_BYTE, &bytes);
    return bytes;
}
