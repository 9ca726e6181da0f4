/* ompi-cuda bind and topo: give each local rank its GPU, or show which that is. */
#include "tools/bind/assign.h"
#include "tools/bind/local_ranks.h"
#include "tools/bind/node.h"
#include "tools/commands.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static const char bind_help[] =
    "Usage: mpirun ompi-cuda bind [--topology FILE] PROGRAM [ARGUMENT]...\n"
    "Run PROGRAM with this rank's GPU as device 0. The ranks of a node are spread evenly\n"
    "over its GPUs, each as near to its cores as that allows. The other GPUs stay visible,\n"
    "within CUDA_VISIBLE_DEVICES. PROGRAM must use device 0, not choose by local rank.\n"
    "\n"
    "  -t, --topology FILE  take the machine and its GPUs from this hwloc XML file\n"
    "  -h, --help           print this help\n";

static const char topo_help[] =
    "Usage: [mpirun] ompi-cuda topo [--topology FILE] [--ranks COUNT]\n"
    "Show the GPUs, the CPUs near each, and the GPU that bind gives each rank. Under mpirun\n"
    "the ranks are the job's. Otherwise they are taken to be spread across the machine.\n"
    "\n"
    "  -n, --ranks COUNT    how many ranks to spread (default: one for each GPU)\n"
    "  -t, --topology FILE  take the machine and its GPUs from this hwloc XML file\n"
    "  -h, --help           print this help\n";

/* Each local rank's GPU; that of a rank that takes no part is meaningless. The caller frees it. */
static size_t *choose_gpus(const node_t *node, const local_ranks_t *ranks)
{
    int *distances = new_array(ranks->count * node->gpu_count, sizeof(int));
    size_t present = 0;
    for (size_t rank = 0; rank < ranks->count; rank++) {
        if (NULL == ranks->cpus[rank]) {
            continue;
        }
        for (size_t gpu = 0; gpu < node->gpu_count; gpu++) {
            distances[present * node->gpu_count + gpu] =
                node_distance(node, ranks->cpus[rank], gpu);
        }
        present++;
    }

    size_t *of_present = assign_gpus(present, node->gpu_count, distances);
    size_t *gpus = new_array(ranks->count, sizeof(size_t));
    for (size_t rank = 0, next = 0; rank < ranks->count; rank++) {
        gpus[rank] = NULL != ranks->cpus[rank] ? of_present[next++] : 0;
    }
    free(of_present);
    free(distances);
    return gpus;
}

/* The ranks meet first, so that a driver that starts slowly uses up nobody's patience. */
static bool survey(const char *topology_file, local_ranks_t *ranks, node_t *node)
{
    if (!local_ranks_find(ranks)) {
        return false;
    }
    local_ranks_exchange(ranks);
    if (!node_load(node, topology_file)) {
        local_ranks_free(ranks);
        return false;
    }
    return true;
}

static bool speaks_for_node(const local_ranks_t *ranks)
{
    size_t first = 0;
    while (NULL == ranks->cpus[first]) {
        first++;
    }
    return first == ranks->me;
}

static bool export_gpu(const node_t *node, const local_ranks_t *ranks)
{
    if (0 == node->gpu_count) {
        if (speaks_for_node(ranks)) {
            complain("bind found no GPU (%s), so the program runs without one.",
                     node->no_gpu_reason);
        }
        return true;
    }
    size_t *gpus = choose_gpus(node, ranks);
    char *visible = node_visible_devices(node, gpus[ranks->me]);
    bool exported = 0 == setenv("CUDA_VISIBLE_DEVICES", visible, 1) &&
                    0 == setenv("OMPI_CUDA_DEVICE", "0", 1) &&
                    (!node->in_bus_order || 0 == setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1));
    if (!exported) {
        complain("cannot set CUDA_VISIBLE_DEVICES: %s", strerror(errno));
    }
    free(visible);
    free(gpus);
    return exported;
}

static int bind_and_run(const char *topology_file, char **program)
{
    local_ranks_t ranks;
    node_t node;
    if (!survey(topology_file, &ranks, &node)) {
        return EXIT_FAILURE;
    }
    bool exported = export_gpu(&node, &ranks);
    node_free(&node);
    local_ranks_free(&ranks);
    if (!exported) {
        return EXIT_FAILURE;
    }

    execvp(program[0], program);
    /* mpirun also looks in the current directory, so "mpirun app" must survive our insertion. */
    if (ENOENT == errno && NULL == strchr(program[0], '/')) {
        execv(program[0], program);
    }
    int error = errno;
    complain("cannot run %s: %s", program[0], strerror(error));
    return ENOENT == error ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static void print_cpus(const node_t *node, hwloc_const_cpuset_t cpus)
{
    hwloc_bitmap_t existing = must_have(hwloc_bitmap_alloc());
    hwloc_bitmap_and(existing, cpus, hwloc_topology_get_topology_cpuset(node->topology));
    char *text;
    int length = hwloc_bitmap_list_asprintf(&text, existing);
    puts(must_have(length < 0 ? NULL : text));
    free(text);
    hwloc_bitmap_free(existing);
}

static void print_gpus(const node_t *node)
{
    printf("%-5s %-14s %s\n", "GPU", "PCI address", "Near CPUs");
    for (size_t gpu = 0; gpu < node->gpu_count; gpu++) {
        printf("%-5s %-14s ", node->gpus[gpu].id, node->gpus[gpu].bus_id);
        print_cpus(node, node->gpus[gpu].cpus);
    }
}

static void print_ranks(const node_t *node, const local_ranks_t *ranks)
{
    size_t *gpus = choose_gpus(node, ranks);
    bool any_far = false;
    printf("\n%-11s %-5s %-5s %-21s %s\n", "Local rank", "GPU", "Near", "CUDA_VISIBLE_DEVICES",
           "CPUs");
    for (size_t rank = 0; rank < ranks->count; rank++) {
        if (NULL == ranks->cpus[rank]) {
            continue;
        }
        const gpu_t *gpu = &node->gpus[gpus[rank]];
        bool near = hwloc_bitmap_intersects(ranks->cpus[rank], gpu->cpus);
        char *visible = node_visible_devices(node, gpus[rank]);
        printf("%-11zu %-5s %-5s %-21s ", rank, gpu->id, near ? "yes" : "no", visible);
        print_cpus(node, ranks->cpus[rank]);
        free(visible);
        any_far |= !near;
    }
    if (any_far) {
        puts("\nSome ranks have no free GPU near them. Place ranks as the GPUs are placed, for\n"
             "example with mpirun --map-by package or --map-by numa.");
    }
    free(gpus);
}

static int show_mapping(const char *topology_file, size_t rank_count)
{
    local_ranks_t ranks;
    node_t node;
    if (!survey(topology_file, &ranks, &node)) {
        return EXIT_FAILURE;
    }
    bool speaking = speaks_for_node(&ranks);
    int status = node.gpu_count > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
    if (speaking && 0 == node.gpu_count) {
        complain("no GPU found (%s).", node.no_gpu_reason);
    } else if (speaking) {
        char host[HOST_NAME_MAX + 1] = "";
        if (ranks.launched && 0 == gethostname(host, HOST_NAME_MAX)) {
            printf("Node %s\n", host);
        }
        if (rank_count > 0 || !ranks.launched) {
            local_ranks_free(&ranks);
            local_ranks_imagine(&ranks, node.topology,
                                rank_count > 0 ? rank_count : node.gpu_count);
        }
        print_gpus(&node);
        print_ranks(&node, &ranks);
    }
    node_free(&node);
    local_ranks_free(&ranks);
    /* A rank that failed in silence would have mpirun end the one that is saying why. */
    return speaking ? status : EXIT_SUCCESS;
}

static const struct option options[] = {{"ranks", required_argument, NULL, 'n'},
                                        {"topology", required_argument, NULL, 't'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};

int bind_command(int argc, char **argv)
{
    const struct option *all_but_ranks = options + 1;
    const char *topology_file = NULL;
    int option;
    while (-1 != (option = getopt_long(argc, argv, "+:t:h", all_but_ranks, NULL))) {
        if ('h' == option) {
            fputs(bind_help, stdout);
            return EXIT_SUCCESS;
        }
        if ('t' != option) {
            return option_error(option, argv);
        }
        topology_file = optarg;
    }
    if (optind == argc) {
        return usage_error("bind", "bind needs a program to run");
    }
    return bind_and_run(topology_file, argv + optind);
}

int topo_command(int argc, char **argv)
{
    const char *topology_file = NULL;
    long rank_count = 0;
    int option;
    while (-1 != (option = getopt_long(argc, argv, "+:n:t:h", options, NULL))) {
        switch (option) {
        case 'n':
            if (!parse_number(optarg, 1, LOCAL_RANKS_LIMIT, &rank_count)) {
                return usage_error("topo", "--ranks takes a number from 1 to %d, not %s",
                                   LOCAL_RANKS_LIMIT, optarg);
            }
            break;
        case 't':
            topology_file = optarg;
            break;
        case 'h':
            fputs(topo_help, stdout);
            return EXIT_SUCCESS;
        default:
            return option_error(option, argv);
        }
    }
    if (optind < argc) {
        return usage_error("topo", "unexpected argument %s", argv[optind]);
    }
    return show_mapping(topology_file, (size_t) rank_count);
}
