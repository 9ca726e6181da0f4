## The benchmark's programs. They are built with the tests, whose support they use.

bench_programs = bench/measure/measure bench/measure/startup bench/measure/decision \
    bench/calibrate/calibrate bench/predict
check_PROGRAMS += $(bench_programs)

bench_measure_measure_SOURCES = bench/measure/main.c bench/measure/plugins.h \
    bench/measure/trial.c bench/measure/trial.h bench/measure/collectives.c \
    bench/measure/copies.c bench/measure/datatypes.c bench/measure/halo.c \
    bench/measure/halo.h bench/measure/halo_layout.h bench/measure/heap.c bench/measure/heap.h \
    bench/measure/messages.c bench/measure/nccl.c bench/measure/overlap.c bench/measure/timing.c \
    bench/measure/timing.h bench/measure/windows.c
bench_measure_measure_CPPFLAGS = $(PLUGIN_CPPFLAGS) $(NCCL_CPPFLAGS)
bench_measure_measure_LDADD = $(TEST_LIBS) -lm
bench_measure_measure_DEPENDENCIES = $(TEST_DEPENDENCIES)

bench_measure_startup_SOURCES = bench/measure/startup.c bench/measure/clock.h
bench_measure_startup_CPPFLAGS = $(MPI_CPPFLAGS)
bench_measure_startup_LDADD = $(MPI_LIBS)

bench_measure_decision_SOURCES = bench/measure/decision.c
bench_measure_decision_LDADD = rules/librules.la -lm

bench_predict_SOURCES = bench/predict.c $(schedule_sources)
bench_predict_CPPFLAGS = $(AM_CPPFLAGS)

bench_calibrate_calibrate_SOURCES = bench/calibrate/main.c bench/calibrate/constants.c \
    bench/calibrate/copy_arguments.h bench/calibrate/questions.c bench/calibrate/rig.c \
    bench/calibrate/rig.h
bench_calibrate_calibrate_CPPFLAGS = $(TEST_CPPFLAGS)
bench_calibrate_calibrate_LDADD = $(TEST_LIBS) -lm
bench_calibrate_calibrate_DEPENDENCIES = $(TEST_DEPENDENCIES)

check_LTLIBRARIES += test/emulator/libcuemu-kernels-bench.la
test_emulator_libcuemu_kernels_bench_la_SOURCES = bench/measure/emulated_kernels.cpp
test_emulator_libcuemu_kernels_bench_la_CXXFLAGS = $(EMULATED_KERNEL_CXXFLAGS)
test_emulator_libcuemu_kernels_bench_la_LDFLAGS = $(EMULATED_KERNEL_LDFLAGS)

if HAVE_NVCC
bench_kernels = bench/measure/halo_kernels.fatbin bench/calibrate/copy_kernel.fatbin \
    test/emulator/libcuemu-kernels-bench.so
check_SCRIPTS += $(bench_kernels)
endif

.PHONY: bench-programs
bench-programs: $(bench_programs) $(bench_kernels)

TESTS += bench/test.sh bench/calibrate/test.sh
EXTRA_DIST += bench/test.sh bench/bench.py bench/chart.py bench/groups.py bench/jobs.py \
    bench/results.py bench/rulefile.py bench/targets.py bench/as-separate-hosts.sh \
    bench/bundle bench/measure/halo_kernels.cu bench/calibrate/copy_kernel.cu \
    bench/calibrate/run.sh bench/calibrate/test.sh bench/test_verdicts.py
