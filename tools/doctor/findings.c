/* What the doctor can find wrong, each with its cure. */
#include "tools/doctor/findings.h"

#include "ompi_cuda_config.h"

#include "tools/component_path.h"

#include <stdlib.h>
#include <string.h>

#define SET_UP "Run eval \"$(ompi-cuda env)\", or load the ompi-cuda module"
#define REBUILD "build ompi-cuda again with ./configure --with-ompi=PREFIX"
#define USE_OURS "Put " OMPI_CUDA_OMPI_BINDIR " first on PATH"

static const problem_info_t problems[] = {
    [NO_OPEN_MPI] = {"no-open-mpi", USE_OURS ", or load Open MPI's module."},
    [OPEN_MPI_TOO_OLD] = {"open-mpi-too-old",
                          USE_OURS ", or install Open MPI 5.0 or 6.0 and " REBUILD "."},
    [WRONG_OPEN_MPI] = {"wrong-open-mpi", USE_OURS ", or " REBUILD "."},
    [WRONG_MPIRUN] = {"wrong-mpirun", USE_OURS ", and unload any other MPI's module."},
    [NO_DLOPEN] = {"no-dlopen", "Use an Open MPI built without --disable-dlopen, and " REBUILD "."},
    [BUILT_IN_ACCELERATOR] = {"built-in-accelerator",
                              "Use an Open MPI built without CUDA, or with "
                              "--enable-mca-dso=accelerator-cuda, and " REBUILD "."},
    [NO_PROBE] = {"no-probe", "Install ompi-cuda again, and keep its two programs together."},
    [RUN_AS_ROOT] = {"run-as-root", "Run as another user. In a container, set "
                                    "OMPI_ALLOW_RUN_AS_ROOT=1 and "
                                    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1."},
    [JOB_SIZE] = {"job-size", "Choose the number of ranks with --ranks."},
    [JOB_FAILED] = {"job-failed",
                    "Act on the job's output. Check that 'mpirun -n 2 hostname' works with the "
                    "same options, and that ompi-cuda has the same path on every node."},
    [JOB_HUNG] = {"job-hung", "On a slow machine raise --timeout. Across nodes, name a network "
                              "that joins them: -- --mca btl_tcp_if_include INTERFACE."},
    [WRONG_LIBRARY] = {"wrong-library", "Take the other Open MPI off LD_LIBRARY_PATH, and install "
                                        "the same version on every node."},
    [NO_DRIVER] = {"no-driver", "Run on a node with NVIDIA's driver, or put the directory of "
                                "libcuda.so.1 on LD_LIBRARY_PATH. Start a container with "
                                "--gpus all (Docker) or --nv (Apptainer)."},
    [STUB_DRIVER] = {"stub-driver", "Take the CUDA toolkit's stubs directory off LD_LIBRARY_PATH."},
    [BROKEN_DRIVER] = {"broken-driver",
                       "Check with nvidia-smi that the GPU works, has free memory and is not "
                       "reserved for one process. After a driver upgrade, reboot."},
    [NO_GPU] = {"no-gpu", "Check CUDA_VISIBLE_DEVICES, and that 'nvidia-smi -L' lists a GPU. Ask "
                          "a scheduler for one, as with --gpus-per-node in Slurm."},
    [NOT_ON_PATH] = {"not-on-path", SET_UP ". Every node needs the plug-ins at the same path."},
    [PATH_OVERRIDDEN] = {"path-overridden",
                         SET_UP ". That sets " COMPONENT_PATH_VARIABLE ", which mpirun leaves "
                                "alone."},
    [SEARCH_BLOCKED] = {"search-blocked", "Remove or repair that entry, or take its directory off "
                                          "the search path."},
    [SHADOWED] = {"shadowed", SET_UP ". That puts our directory first."},
    [EXCLUDED] = {"excluded", "Remove that setting from mpirun's options, the OMPI_MCA_ variables "
                              "or the mca-params.conf files, or make it allow the accelerator "
                              "cuda and the coll gpu."},
    [CANNOT_LOAD] = {"cannot-load",
                     "Install ompi-cuda again. If Open MPI has changed, " REBUILD "."},
    [OTHER_RELEASE] = {"other-release", "Install one release of ompi-cuda on every node, and take "
                                        "older ones off the search path."},
    [LAYOUT_MISMATCH] = {"layout-mismatch",
                         "Open MPI is not the build that the plug-ins were compiled for: " REBUILD
                         "."},
    [NOT_READY] = {"not-ready", "Remove the cause given here or in the job's output. For more, add "
                                "-- --mca accelerator_base_verbose 10 --mca coll_base_verbose 10."},
    [WRONG_DATA] = {"wrong-data",
                    "Do not trust this set-up. Try again with -- --mca coll_gpu_direct 0 --mca "
                    "coll_gpu_direct_reduce 0: if the data is then right, check that ACS and the "
                    "IOMMU allow copies between GPUs. Report it with the output of --json."},
    [IPC_REFUSED] = {"ipc-refused",
                     "Let the ranks see all GPUs of the job (in Slurm, --gpus-per-node and not "
                     "--gpus-per-task). Ranks in separate containers need --ipc=host and "
                     "--pid=host. To accept the slower path, set OMPI_MCA_coll_gpu_direct=0."},
    [PEER_UNREACHABLE] = {"peer-unreachable",
                          "Let the ranks see all GPUs of the job, and choose with 'ompi-cuda "
                          "bind'. Check 'nvidia-smi topo -p2p r'. To accept the slower path, set "
                          "OMPI_MCA_coll_gpu_direct=0."},
    [NO_MEMORY] = {"no-memory", "Free memory on the GPU, or raise accelerator_cuda_scratch_limit "
                                "and accelerator_cuda_pinned_limit."},
    [NOT_DIRECT] = {"not-direct", "The direct path needs the pml ob1 and the btl sm. Run with "
                                  "--mca pml ob1, and keep sm in any list of btls."},
    [SWITCHED_OFF] = {"switched-off", "Remove coll_gpu_direct=0 from the settings.", true},
    [NO_KERNELS] = {"no-kernels",
                    "Remove accelerator_cuda_kernels=0 from the settings, or build ompi-cuda with "
                    "nvcc and with this GPU in --with-cuda-arch.",
                    true},
};

void findings_add(findings_t *findings, problem_t problem, ranks_t ranks, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    finding_t finding = {&problems[problem], format_list(pattern, arguments), ranks};
    va_end(arguments);

    for (size_t i = 0; i < findings->count; i++) {
        finding_t *known = &findings->items[i];
        if (known->problem == finding.problem && 0 == strcmp(known->cause, finding.cause)) {
            known->ranks |= ranks;
            free(finding.cause);
            return;
        }
    }
    findings->items =
        must_have(reallocarray(findings->items, findings->count + 1, sizeof(finding)));
    findings->items[findings->count++] = finding;
}

const char *problem_id(problem_t problem)
{
    return problems[problem].id;
}

bool findings_have(const findings_t *findings, problem_t problem)
{
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->items[i].problem == &problems[problem]) {
            return true;
        }
    }
    return false;
}

size_t findings_fault_count(const findings_t *findings)
{
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++) {
        count += !findings->items[i].problem->is_note;
    }
    return count;
}

void findings_free(findings_t *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        free(findings->items[i].cause);
    }
    free(findings->items);
}
