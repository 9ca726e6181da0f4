/* The accelerator's kernels, for the CPU. */
#include "opal/mca/accelerator/cuda/kernels/kernels.cu" // NOLINT(bugprone-suspicious-include)
