## The examples. They link with the emulator's libcuda.so.1, so they are built with the tests.

example_programs = examples/jacobi examples/halo3d
check_PROGRAMS += $(example_programs)

examples_jacobi_SOURCES = examples/jacobi.c examples/jacobi.h examples/gpu.h
examples_jacobi_CPPFLAGS = $(MPI_CPPFLAGS) $(CUDA_CPPFLAGS)
examples_jacobi_LDADD = $(CUDA_LIBS) $(MPI_LIBS)
examples_jacobi_DEPENDENCIES = $(CUDA_LIBS)

examples_halo3d_SOURCES = examples/halo3d.c examples/gpu.h
examples_halo3d_CPPFLAGS = $(examples_jacobi_CPPFLAGS)
examples_halo3d_LDADD = $(examples_jacobi_LDADD)
examples_halo3d_DEPENDENCIES = $(CUDA_LIBS)

check_LTLIBRARIES += test/emulator/libcuemu-kernels-examples.la
test_emulator_libcuemu_kernels_examples_la_SOURCES = examples/emulated_kernel.cpp
test_emulator_libcuemu_kernels_examples_la_CXXFLAGS = $(EMULATED_KERNEL_CXXFLAGS)
test_emulator_libcuemu_kernels_examples_la_LDFLAGS = $(EMULATED_KERNEL_LDFLAGS)

if HAVE_NVCC
example_kernels = examples/jacobi_kernel.fatbin test/emulator/libcuemu-kernels-examples.so
check_SCRIPTS += $(example_kernels)
endif

.PHONY: example-programs
example-programs: $(example_programs) $(example_kernels)

TESTS += examples/test.sh
EXTRA_DIST += examples/test.sh examples/demo.sh examples/cupy_arrays.py \
    examples/jacobi_kernel.cu examples/kernel.h
