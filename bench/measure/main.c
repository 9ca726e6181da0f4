/* measure SECONDS CASE:MEMORY:BYTES...: checks, counts and times each point; a line for each. */
#include "bench/measure/plugins.h"
#include "bench/measure/trial.h"

#include <math.h>
#include <stdio.h>

#define BATCH_SECONDS 1e-3
#define LEAST_BATCHES 3
#define WARM_UP_RUNS 2
#define MOST_COUNTED_RUNS 16

/* The plug-ins' own counters that a result carries. */
static const char *const counters[] = {"bytes_direct",         "bytes_scratch",
                                       "bytes_staged",         "bytes_reduced_direct",
                                       "bytes_reduced_staged", "bytes_nccl"};

typedef struct {
    unsigned long long calls, host_bytes, counters[COUNT_OF(counters)];
} counts_t;

static bool ours;

static void print_figure(const char *name, double value)
{
    if (0 == test_rank) {
        printf("\t%s=%.12g", name, value);
    }
}

static double largest(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

/* The time of the slowest rank. */
static double time_runs(trial_t *trial, long runs)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (long i = 0; i < runs; i++) {
        trial->what->run(trial);
    }
    return largest(MPI_Wtime() - start);
}

/* Batches are short, so that some escape every interruption. */
static double best_seconds_per_run(trial_t *trial, double seconds)
{
    double best = INFINITY, spent = 0;
    long runs = 1;
    for (int batches = 0; spent < seconds || batches < LEAST_BATCHES;) {
        const double took = time_runs(trial, runs);
        spent += took;
        if (took < BATCH_SECONDS) {
            runs *= 2;
        } else {
            best = fmin(best, took / (double) runs);
            batches++;
        }
    }
    return best;
}

static counts_t read_counts(void)
{
    counts_t counts = {.calls = test_driver_calls(), .host_bytes = test_host_bytes()};
    for (size_t i = 0; ours && i < COUNT_OF(counters); i++) {
        counts.counters[i] = test_counter(counters[i]);
    }
    return counts;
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
        print_figure("calls", (double) test_sum(after.calls - before.calls) / operations);
        print_figure("host_bytes",
                     (double) test_sum(after.host_bytes - before.host_bytes) / operations);
    }
    for (size_t i = 0; ours && i < COUNT_OF(counters); i++) {
        print_figure(counters[i],
                     (double) test_sum(after.counters[i] - before.counters[i]) / operations);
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
                                         halo_cases,    copy_cases,       nccl_cases};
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
    CHECK(bytes >= sizeof(double));
    const unsigned long long temporaries = ours ? test_counter("temporary_allocations") : 0;

    trial_start(&trial, find_case(name), memory, bytes, stack);
    trial_check(&trial);
    const bool is_slow = time_runs(&trial, WARM_UP_RUNS) > 10 * BATCH_SECONDS;
    if (0 == test_rank) {
        printf("result\tplugins=%d", ours);
    }
    print_counts(&trial, is_slow ? 1 : MOST_COUNTED_RUNS);
    /* The time that the emulator takes over device memory says nothing about a GPU. */
    if (trial_is_on_host(&trial) || !test_emulated()) {
        print_figure("seconds", best_seconds_per_run(&trial, seconds) / trial.operations);
    }
    trial_check(&trial);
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
    printf("machine\tdriver=%s\tcard=%s\tgpus=%d\tcuda=%d.%d\n",
           test_emulated() ? "emulator" : "real", card, test_gpu_count(), version / 1000,
           version % 1000 / 10);
}

int main(int argc, char **argv)
{
    /* Open MPI's own CUDA support needs a context at MPI_Init. Host cases get one too. */
    const char *local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    if (local_rank && !getenv("BENCH_GPU_AFTER_INIT")) {
        test_use_gpu((int) strtol(local_rank, NULL, 10));
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &test_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &test_ranks);
    test_use_gpu(test_rank);
    ours = plugins_are_ready();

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
