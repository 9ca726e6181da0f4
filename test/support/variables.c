/* Reads MPI_T variables by name. */
#include "test/support/support.h"

static const char prefix[] = "accelerator_cuda_";

static bool is_open;
static MPI_T_pvar_session session;
static struct {
    char name[64];
    MPI_T_pvar_handle handle;
} counters[64];
static size_t counter_count;

/* MPI_T counts from when a handle is made, so all are made at once and kept. */
static void start_counters(void)
{
    int total, count;
    CHECK_EQUAL(MPI_T_pvar_session_create(&session), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_pvar_get_num(&total), MPI_SUCCESS);
    counter_count = 0;
    for (int index = 0; index < total && counter_count < COUNT_OF(counters); index++) {
        char *name = counters[counter_count].name;
        int length = sizeof(counters[0].name);
        if (MPI_SUCCESS == MPI_T_pvar_get_info(index, name, &length, NULL, NULL, NULL, NULL, NULL,
                                               NULL, NULL, NULL, NULL, NULL) &&
            0 == strncmp(name, prefix, strlen(prefix))) {
            CHECK_EQUAL(MPI_T_pvar_handle_alloc(session, index, NULL,
                                                &counters[counter_count++].handle, &count),
                        MPI_SUCCESS);
            CHECK_EQUAL(count, 1);
        }
    }
}

static void open_variables(void)
{
    int provided;
    if (!is_open) {
        /* Open MPI 5.0 makes this MPI's level too, so a lower one would end its thread safety. */
        int level;
        CHECK_EQUAL(MPI_Query_thread(&level), MPI_SUCCESS);
        CHECK_EQUAL(MPI_T_init_thread(level, &provided), MPI_SUCCESS);
        start_counters();
        is_open = true;
    }
}

void test_variables_close(void)
{
    if (is_open) {
        CHECK_EQUAL(MPI_T_pvar_session_free(&session), MPI_SUCCESS);
        CHECK_EQUAL(MPI_T_finalize(), MPI_SUCCESS);
        is_open = false;
    }
}

unsigned long long test_counter(const char *name)
{
    open_variables();
    for (size_t i = 0; i < counter_count; i++) {
        if (0 == strcmp(counters[i].name + strlen(prefix), name)) {
            unsigned long long value;
            CHECK_EQUAL(MPI_T_pvar_read(session, counters[i].handle, &value), MPI_SUCCESS);
            return value;
        }
    }
    FAIL("there is no performance variable %s%s", prefix, name);
}

static void read_parameter(const char *name, void *value)
{
    int index, count;
    MPI_T_cvar_handle handle;

    open_variables();
    if (MPI_SUCCESS != MPI_T_cvar_get_index(name, &index)) {
        FAIL("there is no parameter %s", name);
    }
    CHECK_EQUAL(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_cvar_read(handle, value), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_cvar_handle_free(&handle), MPI_SUCCESS);
}

unsigned long long test_parameter(const char *name)
{
    /* CUDA's hosts are little-endian, so a narrower value fills the low bytes. */
    unsigned long long value = 0;
    read_parameter(name, &value);
    return value;
}

const char *test_parameter_text(const char *name)
{
    static char text[4096];
    read_parameter(name, text);
    return text;
}
