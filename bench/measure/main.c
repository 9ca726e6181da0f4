/* measure SECONDS CASE:MEMORY:BYTES...: checks, counts and times each point; a line for each. */
#include "bench/measure/heap.h"
#include "bench/measure/plugins.h"
#include "bench/measure/timing.h"

#include <stdio.h>

#define WARM_UP_RUNS 2
#define MOST_COUNTED_RUNS 16

/* The plug-ins' own counters that a result carries. */
static const char *const counters[] = {"bytes_direct",         "bytes_scratch",
                                       "bytes_staged",         "bytes_reduced_direct",
                                       "bytes_reduced_staged", "bytes_nccl"};

typedef struct {
    unsigned long long calls, calls_and_queries, opened_handles, host_bytes;
    unsigned long long counters[COUNT_OF(counters)];
} counts_t;

static bool ours;

static void print_figure(const char *name, double value)
{
    if (0 == test_rank) {
        printf("\t%s=%.12g", name, value);
    }
}

static counts_t read_counts(void)
{
    counts_t counts = {.calls = test_driver_calls(),
                       .calls_and_queries = test_driver_calls_and_queries(),
                       .opened_handles = test_driver_calls_to("cuIpcOpenMemHandle"),
                       .host_bytes = test_host_bytes()};
    for (size_t i = 0; ours && i < COUNT_OF(counters); i++) {
        counts.counters[i] = test_counter(counters[i]);
    }
    return counts;
}

static void print_count(const char *name, unsigned long long own, double operations)
{
    print_figure(name, (double) test_sum(own) / operations);
}

static void print_counts(trial_t *trial, int runs)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const counts_t before = read_counts();
    for (int i = 0; i < runs; i++) {
        trial->what->run(trial);
    }
    const counts_t after = read_counts();

    const double operations = (double) runs * trial->operations;
    if (test_emulated()) {
        print_count("calls", after.calls - before.calls, operations);
        print_count("calls_and_queries", after.calls_and_queries - before.calls_and_queries,
                    operations);
        print_count("opened_handles", after.opened_handles - before.opened_handles, operations);
        print_count("host_bytes", after.host_bytes - before.host_bytes, operations);
    }
    for (size_t i = 0; ours && i < COUNT_OF(counters); i++) {
        print_count(counters[i], after.counters[i] - before.counters[i], operations);
    }
}

/* The emulator sees all that a process holds. On a GPU there are only the plug-ins' levels. */
static void print_kept_memory(void)
{
    const bool emulated = test_emulated();
    const double pinned =
        (double) (emulated ? test_live("pinned_bytes") : test_counter("pinned_bytes"));
    const double device =
        (double) (emulated ? test_live("device_bytes") : test_counter("scratch_bytes"));
    print_figure("kept_pinned", largest(pinned));
    print_figure("kept_device", largest(device));
}

static const bench_case_t *find_case(const char *name)
{
    const bench_case_t *const lists[] = {message_cases, collective_cases, datatype_cases,
                                         halo_cases,    overlap_cases,    copy_cases,
                                         nccl_cases,    window_cases};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const bench_case_t *what = lists[i]; what->name; what++) {
            if (0 == strcmp(what->name, name)) {
                return what;
            }
        }
    }
    FAIL("this build has no such case");
}

static void measure(char *point, double seconds)
{
    _Alignas(64) char stack[TRIAL_STACK_BYTES];
    trial_t trial;

    test_describe("%s", point);
    const char *name = strsep(&point, ":"), *memory = strsep(&point, ":");
    CHECK(NULL != point);
    const size_t bytes = strtoull(point, NULL, 10);
    CHECK(bytes > 0);
    const unsigned long long temporaries = ours ? test_counter("temporary_allocations") : 0;

    heap_shuffle();
    trial_start(&trial, find_case(name), memory, bytes, stack);
    trial_check(&trial);
    const bool is_slow = time_runs(&trial, trial.what->run, WARM_UP_RUNS) > 10 * BATCH_SECONDS;
    if (0 == test_rank) {
        printf("result\tplugins=%d", ours);
    }
    print_counts(&trial, is_slow ? 1 : MOST_COUNTED_RUNS);
    if (devices_take_time() || trial_is_on_host(&trial) || trial.times_the_cpu) {
        print_figure(test_modelled() ? "modelled_seconds" : "seconds",
                     best_seconds_per_run(&trial, trial.what->run, seconds) / trial.operations);
    }
    trial_check(&trial);
    if (trial.resident_before) {
        const long long growth = test_memory_status("VmHWM:") - trial.resident_before;
        print_figure("peak_growth", largest((double) growth));
    }
    trial_end(&trial);

    if (ours) {
        const unsigned long long more = test_counter("temporary_allocations") - temporaries;
        print_figure("temporary_allocations", (double) test_sum(more));
        print_kept_memory();
    }
    /* Only a finished line counts, and by now every rank has found its data right. */
    MPI_Barrier(MPI_COMM_WORLD);
    if (0 == test_rank) {
        printf("\tchecked=1\n");
        (void) fflush(stdout);
    }
}

static void describe_machine(void)
{
    char card[256];
    int version;
    CUdevice device;
    CHECK_CUDA(cuCtxGetDevice(&device));
    CHECK_CUDA(cuDeviceGetName(card, sizeof(card), device));
    CHECK_CUDA(cuDriverGetVersion(&version));
    printf("machine\tdriver=%s\tcard=%s\tgpus=%d\tcuda=%d.%d\tplugins=%d\n",
           test_modelled()   ? "model"
           : test_emulated() ? "emulator"
                             : "real",
           card, test_gpu_count(), version / 1000, version % 1000 / 10, ours);
}

int main(int argc, char **argv)
{
    heap_prepare();
    /* Open MPI's own CUDA support needs a context at MPI_Init. Host cases get one too. */
    const char *local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    if (local_rank && !getenv("BENCH_GPU_AFTER_INIT")) {
        test_use_gpu((int) strtol(local_rank, NULL, 10));
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &test_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &test_ranks);
    test_check_pml();
    test_use_gpu(test_rank);
    ours = plugins_are_ready();
    test_skip_repeats(false);

    if (argc < 3 && 0 == test_rank) {
        describe_machine();
    }
    for (int i = 2; i < argc; i++) {
        measure(argv[i], strtod(argv[1], NULL));
    }
    test_variables_close();
    MPI_Finalize();
    return EXIT_SUCCESS;
}
