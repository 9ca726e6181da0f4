/* With these macros a kernel also compiles for the driver emulator. Your own need none. */
#ifndef KERNEL
#define KERNEL(name, type, argument) extern "C" __global__ void name(const type argument)
#define KERNEL_READ(type, address) (*reinterpret_cast<const type *>(address))
#define KERNEL_WRITE(type, address) (*reinterpret_cast<type *>(address))
#endif
