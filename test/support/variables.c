/* Reads MPI_T variables by name. */
#include "test/support/support.h"

#include <stdio.h>

static bool is_open;

static void open_variables(void)
{
    int provided;
    if (!is_open) {
        CHECK_EQUAL(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided), MPI_SUCCESS);
        is_open = true;
    }
}

void test_variables_close(void)
{
    if (is_open) {
        CHECK_EQUAL(MPI_T_finalize(), MPI_SUCCESS);
        is_open = false;
    }
}

unsigned long long test_counter(const char *name)
{
    char full_name[128];
    int index, count;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    unsigned long long value;

    open_variables();
    (void) snprintf(full_name, sizeof(full_name), "accelerator_cuda_%s", name);
    if (MPI_SUCCESS != MPI_T_pvar_get_index(full_name, MPI_T_PVAR_CLASS_COUNTER, &index) &&
        MPI_SUCCESS != MPI_T_pvar_get_index(full_name, MPI_T_PVAR_CLASS_LEVEL, &index)) {
        FAIL("there is no performance variable %s", full_name);
    }
    CHECK_EQUAL(MPI_T_pvar_session_create(&session), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count), MPI_SUCCESS);
    CHECK_EQUAL(count, 1);
    CHECK_EQUAL(MPI_T_pvar_read(session, handle, &value), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_pvar_handle_free(session, &handle), MPI_SUCCESS);
    CHECK_EQUAL(MPI_T_pvar_session_free(&session), MPI_SUCCESS);
    return value;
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
