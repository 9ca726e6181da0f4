/* The halo kernels, compiled for the driver emulator. */
#include "bench/measure/halo_kernels.cu" // NOLINT(bugprone-suspicious-include)
