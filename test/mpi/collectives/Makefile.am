## The collectives. Each program has a script of the same name, which launches its jobs.

check_LTLIBRARIES += test/mpi/collectives/libtrials.la
test_mpi_collectives_libtrials_la_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_collectives_libtrials_la_SOURCES = \
    test/mpi/collectives/arguments.c test/mpi/collectives/arguments.h \
    test/mpi/collectives/call.c test/mpi/collectives/call.h \
    test/mpi/collectives/flight.c test/mpi/collectives/flight.h \
    test/mpi/collectives/numbers.c test/mpi/collectives/numbers.h \
    test/mpi/collectives/team.c test/mpi/collectives/team.h \
    test/mpi/collectives/trial.c test/mpi/collectives/trial.h \
    test/mpi/collectives/values.c test/mpi/collectives/values.h
trial_dependencies = test/mpi/collectives/libtrials.la test/mpi/datatypes/libtyped.la \
    $(TEST_DEPENDENCIES)
trial_libs = test/mpi/collectives/libtrials.la test/mpi/datatypes/libtyped.la $(TEST_LIBS)

check_PROGRAMS += test/mpi/collectives/costs
test_mpi_collectives_costs_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_collectives_costs_LDADD = $(trial_libs)
test_mpi_collectives_costs_DEPENDENCIES = $(trial_dependencies)

check_PROGRAMS += test/mpi/collectives/failures
test_mpi_collectives_failures_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_collectives_failures_LDADD = $(trial_libs)
test_mpi_collectives_failures_DEPENDENCIES = $(trial_dependencies)

check_PROGRAMS += test/mpi/collectives/property
test_mpi_collectives_property_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_collectives_property_LDADD = $(trial_libs)
test_mpi_collectives_property_DEPENDENCIES = $(trial_dependencies)

check_PROGRAMS += test/mpi/collectives/semantics
test_mpi_collectives_semantics_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_collectives_semantics_LDADD = $(trial_libs)
test_mpi_collectives_semantics_DEPENDENCIES = $(trial_dependencies)

check_PROGRAMS += test/mpi/collectives/threads
test_mpi_collectives_threads_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_collectives_threads_LDADD = $(trial_libs)
test_mpi_collectives_threads_DEPENDENCIES = $(trial_dependencies)

collective_tests = test/mpi/collectives/costs.sh test/mpi/collectives/failures.sh \
    test/mpi/collectives/nodes.sh test/mpi/collectives/property.sh \
    test/mpi/collectives/semantics.sh test/mpi/collectives/threads.sh
TESTS += $(collective_tests)
EXTRA_DIST += $(collective_tests) test/mpi/collectives/small_limits.sh
