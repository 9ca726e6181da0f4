## The programs that bench.py launches. They are built with the tests, whose support they use.

bench_programs = bench/measure/measure bench/measure/startup bench/measure/decision
check_PROGRAMS += $(bench_programs)

bench_measure_measure_SOURCES = bench/measure/main.c bench/measure/plugins.h \
    bench/measure/trial.c bench/measure/trial.h bench/measure/collectives.c \
    bench/measure/copies.c bench/measure/datatypes.c bench/measure/halo.c \
    bench/measure/halo_layout.h bench/measure/messages.c bench/measure/nccl.c
bench_measure_measure_CPPFLAGS = $(PLUGIN_CPPFLAGS) $(NCCL_CPPFLAGS)
bench_measure_measure_LDADD = $(TEST_LIBS) -lm
bench_measure_measure_DEPENDENCIES = $(TEST_DEPENDENCIES)

bench_measure_startup_SOURCES = bench/measure/startup.c bench/measure/clock.h
bench_measure_startup_CPPFLAGS = $(MPI_CPPFLAGS)
bench_measure_startup_LDADD = $(MPI_LIBS)

bench_measure_decision_SOURCES = bench/measure/decision.c
bench_measure_decision_LDADD = rules/librules.la -lm

check_LTLIBRARIES += test/emulator/libcuemu-kernels-bench.la
test_emulator_libcuemu_kernels_bench_la_SOURCES = bench/measure/emulated_kernels.cpp
test_emulator_libcuemu_kernels_bench_la_CXXFLAGS = $(EMULATED_KERNEL_CXXFLAGS)
test_emulator_libcuemu_kernels_bench_la_LDFLAGS = $(EMULATED_KERNEL_LDFLAGS)

if HAVE_NVCC
bench_kernels = bench/measure/halo_kernels.fatbin test/emulator/libcuemu-kernels-bench.so
check_SCRIPTS += $(bench_kernels)
endif

.PHONY: bench-programs
bench-programs: $(bench_programs) $(bench_kernels)

TESTS += bench/test.sh
EXTRA_DIST += bench/test.sh bench/bench.py bench/groups.py bench/jobs.py bench/results.py \
    bench/rulefile.py bench/targets.py bench/as-separate-hosts.sh bench/bundle \
    bench/measure/halo_kernels.cu
