/* MPI-IO with device buffers, beside the same calls on host buffers. Files go in TEST_DIRECTORY. */
#include "test/mpi/datatypes/operand.h"
#include "test/mpi/datatypes/shapes.h"

#include <limits.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD

typedef enum {
    INDIVIDUAL,
    AT,
    SHARED,
    I_INDIVIDUAL,
    I_AT,
    I_SHARED,
    ALL, /* This one and the rest are collective. */
    AT_ALL,
    ORDERED,
    SPLIT_ALL,
    SPLIT_AT_ALL,
    SPLIT_ORDERED,
    I_ALL,
    I_AT_ALL,
    WAYS
} way_t;

#define FINISHED(start) (MPI_SUCCESS == (rc = (start)) ? MPI_Wait(&request, status) : rc)
#define SPLIT(call, ...)                                                                           \
    (MPI_SUCCESS == (rc = call##_begin(file, __VA_ARGS__))                                         \
         ? call##_end(file, twin->data[side], status)                                              \
         : rc)

/* Defines read_by() and write_by(). Each starts where the view does. */
#define DEFINE_ACCESS(verb)                                                                        \
    static int verb##_by(way_t way, MPI_File file, const twin_t *twin, side_t side,                \
                         MPI_Status *status)                                                       \
    {                                                                                              \
        MPI_Request request;                                                                       \
        int rc;                                                                                    \
        switch (way) {                                                                             \
        case INDIVIDUAL:                                                                           \
            return MPI_File_##verb(file, TYPED(*twin, side), status);                              \
        case AT:                                                                                   \
            return MPI_File_##verb##_at(file, 0, TYPED(*twin, side), status);                      \
        case SHARED:                                                                               \
            return MPI_File_##verb##_shared(file, TYPED(*twin, side), status);                     \
        case I_INDIVIDUAL:                                                                         \
            return FINISHED(MPI_File_i##verb(file, TYPED(*twin, side), &request));                 \
        case I_AT:                                                                                 \
            return FINISHED(MPI_File_i##verb##_at(file, 0, TYPED(*twin, side), &request));         \
        case I_SHARED:                                                                             \
            return FINISHED(MPI_File_i##verb##_shared(file, TYPED(*twin, side), &request));        \
        case ALL:                                                                                  \
            return MPI_File_##verb##_all(file, TYPED(*twin, side), status);                        \
        case AT_ALL:                                                                               \
            return MPI_File_##verb##_at_all(file, 0, TYPED(*twin, side), status);                  \
        case ORDERED:                                                                              \
            return MPI_File_##verb##_ordered(file, TYPED(*twin, side), status);                    \
        case I_ALL:                                                                                \
            return FINISHED(MPI_File_i##verb##_all(file, TYPED(*twin, side), &request));           \
        case I_AT_ALL:                                                                             \
            return FINISHED(MPI_File_i##verb##_at_all(file, 0, TYPED(*twin, side), &request));     \
        case SPLIT_ALL:                                                                            \
            return SPLIT(MPI_File_##verb##_all, TYPED(*twin, side));                               \
        case SPLIT_AT_ALL:                                                                         \
            return SPLIT(MPI_File_##verb##_at_all, 0, TYPED(*twin, side));                         \
        default:                                                                                   \
            return SPLIT(MPI_File_##verb##_ordered, TYPED(*twin, side));                           \
        }                                                                                          \
    }
DEFINE_ACCESS(read)
DEFINE_ACCESS(write)

static MPI_File open_new(MPI_Comm comm)
{
    static int opened;
    char name[PATH_MAX];
    const char *directory = getenv("TEST_DIRECTORY");
    CHECK(NULL != directory);
    (void) snprintf(name, sizeof(name), "%s/%d-%d", directory, opened++,
                    WORLD == comm ? -1 : test_rank);
    MPI_File file;
    CHECK_MPI(MPI_File_open(
        comm, name, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
        MPI_INFO_NULL, &file));
    return file;
}

static bool is_ordered(way_t way)
{
    return ORDERED == way || SPLIT_ORDERED == way;
}

static bool is_unordered(way_t way)
{
    return SHARED == way || I_SHARED == way;
}

typedef struct {
    way_t way;
    int block; /* Ranks take turns in the file with this many bytes. */
    const char *representation;
} layout_t;

/* Also goes back to the start, and makes what was written visible to all. */
static void set_view(MPI_File file, layout_t layout)
{
    bool common = is_ordered(layout.way) || is_unordered(layout.way);
    MPI_Datatype block, turn;
    MPI_Type_contiguous(layout.block, MPI_BYTE, &block);
    MPI_Type_create_resized(block, 0, (MPI_Aint) layout.block * test_ranks, &turn);
    MPI_Type_commit(&turn);
    MPI_Barrier(WORLD);
    CHECK_MPI(MPI_File_set_view(file, common ? 0 : test_rank * layout.block, MPI_BYTE,
                                common ? MPI_BYTE : turn, layout.representation, MPI_INFO_NULL));
    MPI_Type_free(&turn);
    MPI_Type_free(&block);
}

static test_buffer_t contents_of(MPI_File file)
{
    MPI_Offset size;
    MPI_Barrier(WORLD);
    CHECK_MPI(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "native", MPI_INFO_NULL));
    CHECK_MPI(MPI_File_get_size(file, &size));
    test_buffer_t contents = test_buffer(TEST_HOST, size);
    CHECK_MPI(MPI_File_read_at(file, 0, contents.data, (int) size, MPI_BYTE, MPI_STATUS_IGNORE));
    return contents;
}

typedef int access_t(way_t, MPI_File, const twin_t *, side_t, MPI_Status *);

/* Returns the count in the status. The ranks queue for a shared pointer, so the file is always the
 * same. */
static int access_file(access_t *access, MPI_File file, layout_t layout, const twin_t *twin,
                       side_t side)
{
    MPI_Status status = {0};
    set_view(file, layout);
    for (int turn = 0; turn < test_ranks; turn++) {
        if (turn == (is_unordered(layout.way) ? test_rank : 0)) {
            CHECK_MPI(access(layout.way, file, twin, side, &status));
        }
        MPI_Barrier(WORLD);
    }
    return status_bytes(&status);
}

static void check_round_trip(layout_t layout, const twin_t *out, const twin_t *in)
{
    test_buffer_t contents[SIDES];
    int written[SIDES], read[SIDES];
    for (side_t side = REFERENCE; side < SIDES; side++) {
        MPI_File file = open_new(WORLD);
        written[side] = access_file(write_by, file, layout, out, side);
        read[side] = access_file(read_by, file, layout, in, side);
        contents[side] = contents_of(file);
        CHECK_MPI(MPI_File_close(&file));
    }
    CHECK(contents[TESTED].size > 0);
    CHECK_EQUAL(contents[TESTED].size, contents[REFERENCE].size);
    CHECK_BYTES(&contents[TESTED], contents[REFERENCE].data);
    CHECK_TWIN(in);
    CHECK_TWIN(out);
    CHECK_EQUAL(written[TESTED], written[REFERENCE]);
    CHECK_EQUAL(read[TESTED], read[REFERENCE]);
    test_buffer_free(&contents[TESTED]);
    test_buffer_free(&contents[REFERENCE]);
}

static void check_ways(way_t first, way_t end)
{
    MPI_Datatype written = strided(3000, MPI_DOUBLE), read = scattered(3000);
    for (unsigned variant = 2 * first; variant < 2 * end; variant++) {
        layout_t layout = {variant / 2, 4000, "native"};
        test_describe("way %d, %s", layout.way, variant % 2 ? "typed" : "dense");
        watch_for_hang();
        twin_t out =
            twin_for(TEST_DEVICE, variant % 2 ? written : MPI_DOUBLE, variant % 2 ? 1 : 3000);
        twin_t in = twin_for(TEST_DEVICE, variant % 2 ? read : MPI_DOUBLE, out.count);
        twin_load(&out, test_rank);
        check_round_trip(layout, &out, &in);
        CHECK_RECEIVED(&in, test_rank);
        twin_free(&in);
        twin_free(&out);
    }
    MPI_Type_free(&read);
    MPI_Type_free(&written);
}

static void every_call_writes_and_reads(void)
{
    check_ways(INDIVIDUAL, I_ALL);
}

static void nonblocking_collectives_write_and_read(void)
{
    check_ways(I_ALL, WAYS);
}

/* The oracle is MPI_Pack, since the io components mishandle some of these types on the host too. */
static void random_trial(int number)
{
    test_random_t shared = test_random(number), own = derive(shared.state, 1, test_rank);
    signature_t signature = draw_signature(&shared, 60000);
    layout_t layout = {below(&shared, I_ALL), 500 + below(&shared, 5000), "native"};
    twin_t out = draw_operand(&own, signature, OPERAND_MAY_GO_BACK | OPERAND_MAY_BE_ODD);
    twin_t in = draw_operand(&own, signature, OPERAND_MAY_GO_BACK | OPERAND_MAY_BE_ODD);
    twin_t dense = twin_for(TEST_HOST, MPI_BYTE, twin_bytes(&out));
    twin_load(&out, test_rank);
    twin_load(&dense, test_rank);

    MPI_File file = open_new(WORLD);
    access_file(write_by, file, layout, test_memory_is_host(out.whole.kind) ? &dense : &out,
                TESTED);
    twin_load(&dense, -1);
    access_file(read_by, file, layout, &dense, TESTED);
    CHECK_RECEIVED(&dense, test_rank);
    bool on_host = test_memory_is_host(in.whole.kind);
    access_file(read_by, file, layout, on_host ? &dense : &in, TESTED);
    CHECK_RECEIVED(on_host ? &dense : &in, test_rank);
    CHECK_MPI(MPI_File_close(&file));
    twin_free(&dense);
    operand_free(&in);
    operand_free(&out);
}

static void random_types_are_written_and_read(void)
{
    run_trials(40, random_trial);
}

static MPI_Datatype mixed_record(void)
{
    MPI_Datatype type;
    MPI_Type_create_struct(3, (int[]){2, 1, 4}, (MPI_Aint[]){0, 24, 32},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_SHORT, MPI_INT}, &type);
    MPI_Type_commit(&type);
    return type;
}

static void external32_converts_each_element(void)
{
    MPI_Datatype types[] = {strided(4, MPI_INT), strided(1, MPI_DOUBLE), mixed_record()};
    const way_t ways[] = {AT, ALL};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        for (size_t way = 0; way < COUNT_OF(ways); way++) {
            test_describe("type %zu, way %d", i, ways[way]);
            twin_t out = twin_for(TEST_DEVICE, types[i], 50),
                   in = twin_for(TEST_DEVICE, types[i], 50);
            check_round_trip((layout_t){ways[way], twin_bytes(&out), "external32"}, &out, &in);
            twin_free(&in);
            twin_free(&out);
        }
        MPI_Type_free(&types[i]);
    }
}

static MPI_File own_file_holding(uint64_t key, int size)
{
    MPI_File file = open_new(MPI_COMM_SELF);
    test_buffer_t bytes = test_buffer_filled(TEST_HOST, size, key);
    CHECK_MPI(MPI_File_write_at(file, 0, bytes.data, size, MPI_BYTE, MPI_STATUS_IGNORE));
    test_buffer_free(&bytes);
    return file;
}

static void check_short_reads(way_t way)
{
    MPI_Datatype type = scattered(1000);
    for (int size = 0; size <= 3004; size += 3004) {
        test_describe("way %d, %d bytes", way, size);
        watch_for_hang();
        MPI_File file = own_file_holding(way, size);
        twin_t in = twin_for(TEST_DEVICE, type, 1);
        MPI_Status status;
        CHECK_MPI(read_by(way, file, &in, TESTED, &status));
        CHECK(way >= ALL || status_bytes(&status) == size);
        twin_expect(&in, way, size);
        CHECK_TWIN(&in);
        twin_free(&in);
        CHECK_MPI(MPI_File_close(&file));
    }
    MPI_Type_free(&type);
}

static void short_read_fills_only_what_the_file_has(void)
{
    check_short_reads(INDIVIDUAL);
    check_short_reads(AT);
    check_short_reads(AT_ALL);
}

static void nonblocking_short_read_does_likewise(void)
{
    check_short_reads(I_AT);
    check_short_reads(SPLIT_AT_ALL);
}

static void many_requests_run_at_once_without_their_types(void)
{
    enum {
        REQUESTS = 10,
        DOUBLES = 2000
    };
    MPI_File file = open_new(MPI_COMM_SELF);
    MPI_Datatype kept = scattered(DOUBLES);
    twin_t twins[REQUESTS];
    MPI_Request requests[REQUESTS];
    for (int reading = 0; reading < 2; reading++) {
        for (int i = 0; i < REQUESTS; i++) {
            MPI_Offset offset = (MPI_Offset) i * type_size(kept);
            MPI_Datatype type;
            MPI_Type_dup(kept, &type);
            twins[i] = twin_for(TEST_DEVICE, kept, 1);
            if (reading) {
                CHECK_MPI(
                    MPI_File_iread_at(file, offset, twins[i].data[TESTED], 1, type, &requests[i]));
            } else {
                twin_load(&twins[i], i);
                CHECK_MPI(
                    MPI_File_iwrite_at(file, offset, twins[i].data[TESTED], 1, type, &requests[i]));
            }
            MPI_Type_free(&type);
        }
        for (int left = REQUESTS, i; left > 0; left--) {
            CHECK_MPI(MPI_Waitany(REQUESTS, requests, &i, MPI_STATUS_IGNORE));
            CHECK_RECEIVED(&twins[i], i);
            twin_free(&twins[i]);
        }
    }
    MPI_Type_free(&kept);
    CHECK_MPI(MPI_File_close(&file));
}

static void typed_buffer_crosses_to_the_host_once(void)
{
    MPI_Datatype type = scattered(4096);
    MPI_File file = open_new(MPI_COMM_SELF);
    twin_t twin = twin_for(TEST_DEVICE, type, 1);
    for (int round = 0; round < 4; round++) {
        unsigned long long calls = test_driver_calls(), bytes = test_host_bytes();
        CHECK_MPI((round % 2 ? read_by : write_by)(AT, file, &twin, TESTED, MPI_STATUS_IGNORE));
        if (round >= 2) {
            CHECK_AT_MOST(test_driver_calls() - calls, 20);
            CHECK_AT_MOST(test_host_bytes() - bytes, twin_bytes(&twin));
        }
    }
    CHECK_TWIN(&twin);
    twin_free(&twin);
    CHECK_MPI(MPI_File_close(&file));
    MPI_Type_free(&type);
}

/* The file is short, so that little of the buffer and its mirror is ever touched. */
static void buffer_of_more_elements_than_an_int_counts(void)
{
    enum {
        PART = 1 << 20,
        PARTS = 2049,
        SIZE = 5000
    };
    MPI_Datatype part;
    MPI_Type_contiguous(PART, MPI_CHAR, &part);
    MPI_Type_commit(&part);
    test_buffer_t buffer = test_buffer(TEST_DEVICE, (size_t) PART * PARTS);
    test_buffer_t start = test_slice(&buffer, 0, SIZE);
    MPI_File file = own_file_holding(1, SIZE);
    MPI_Status status;
    CHECK_MPI(MPI_File_read_at(file, 0, buffer.data, PARTS, part, &status));
    CHECK_EQUAL(status_bytes(&status), SIZE);
    CHECK_PATTERN(&start, 1);
    CHECK_MPI(MPI_File_close(&file));
    test_buffer_free(&buffer);
    MPI_Type_free(&part);
}

static void missing_file_is_still_an_error(void)
{
    char name[PATH_MAX];
    MPI_File file;
    (void) snprintf(name, sizeof(name), "%s/missing", getenv("TEST_DIRECTORY"));
    CHECK_MPI_ERROR(MPI_File_open(WORLD, name, MPI_MODE_RDONLY, MPI_INFO_NULL, &file),
                    MPI_ERR_NO_SUCH_FILE);
}

static void failed_copy_is_an_error_and_holds_no_rank_up(void)
{
    test_need_emulator();
    const way_t ways[] = {AT, I_AT, AT_ALL, SPLIT_AT_ALL};
    twin_t twin = twin_for(TEST_DEVICE, MPI_DOUBLE, 500);
    MPI_File file = open_new(WORLD);
    twin_load(&twin, test_rank);
    access_file(write_by, file, (layout_t){AT, 4000, "native"}, &twin, TESTED);
    for (size_t i = 0; i < 2 * COUNT_OF(ways); i++) {
        test_describe("way %d, %s", ways[i / 2], i % 2 ? "read" : "write");
        watch_for_hang();
        test_inject(0 == test_rank ? "cuMemcpy:1+" : NULL);
        int rc = (i % 2 ? read_by : write_by)(ways[i / 2], file, &twin, TESTED, MPI_STATUS_IGNORE);
        test_inject(NULL);
        CHECK_EQUAL(MPI_SUCCESS == rc, 0 != test_rank);
    }
    twin_load(&twin, -1);
    access_file(read_by, file, (layout_t){AT, 4000, "native"}, &twin, TESTED);
    CHECK_RECEIVED(&twin, test_rank);
    CHECK_MPI(MPI_File_close(&file));
    twin_free(&twin);
}

int main(int argc, char **argv)
{
    static const test_case_t cases[] = {TEST_CASE(every_call_writes_and_reads),
                                        TEST_CASE(nonblocking_collectives_write_and_read),
                                        TEST_CASE(random_types_are_written_and_read),
                                        TEST_CASE(external32_converts_each_element),
                                        TEST_CASE(short_read_fills_only_what_the_file_has),
                                        TEST_CASE(nonblocking_short_read_does_likewise),
                                        TEST_CASE(many_requests_run_at_once_without_their_types),
                                        TEST_CASE(typed_buffer_crosses_to_the_host_once),
                                        TEST_CASE(buffer_of_more_elements_than_an_int_counts),
                                        TEST_CASE(missing_file_is_still_an_error),
                                        TEST_CASE(failed_copy_is_an_error_and_holds_no_rank_up),
                                        {0}};
    return test_main(argc, argv, cases, MPI_THREAD_SINGLE);
}
