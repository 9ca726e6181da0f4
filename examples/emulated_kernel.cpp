/* The Jacobi kernel, compiled for the driver emulator. */
#include "jacobi_kernel.cu" // NOLINT(bugprone-suspicious-include)
