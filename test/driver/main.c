/* Gathers the cases of all files. run_cases.sh starts this once for each. */
#include "test/driver/driver_test.h"

int main(int argc, char **argv)
{
    const test_case_t *const lists[] = {context_cases, memory_cases,     stream_cases, kernel_cases,
                                        ipc_cases,     strictness_cases, control_cases};
    static test_case_t cases[256];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const test_case_t *test = lists[i]; test->name; test++) {
            CHECK(count + 1 < COUNT_OF(cases));
            cases[count++] = *test;
        }
    }
    return test_main_bare(argc, argv, cases);
}
