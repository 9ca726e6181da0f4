## Point-to-point messages. The scripts are the tests; they launch the programs.

MESSAGES_PREREQUISITES = test/mpi/libmessages.la $(TEST_DEPENDENCIES)
MESSAGES_LIBS = test/mpi/libmessages.la $(TEST_LIBS)

check_LTLIBRARIES += test/mpi/libmessages.la
test_mpi_libmessages_la_SOURCES = test/mpi/cost.c test/mpi/cost.h test/mpi/ring.c test/mpi/ring.h
test_mpi_libmessages_la_CPPFLAGS = $(TEST_CPPFLAGS)

check_PROGRAMS += test/mpi/host_only
test_mpi_host_only_SOURCES = test/mpi/host_only.c test/mpi/other_ompi.c
test_mpi_host_only_CPPFLAGS = $(MPI_CPPFLAGS)
test_mpi_host_only_LDADD = $(MPI_LIBS) -ldl

check_PROGRAMS += test/mpi/faults
test_mpi_faults_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_faults_LDADD = $(MESSAGES_LIBS)
test_mpi_faults_DEPENDENCIES = $(MESSAGES_PREREQUISITES)

check_PROGRAMS += test/mpi/jobs
test_mpi_jobs_SOURCES = test/mpi/jobs.c test/mpi/other_ompi.c
test_mpi_jobs_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_jobs_LDADD = $(MESSAGES_LIBS)
test_mpi_jobs_DEPENDENCIES = $(MESSAGES_PREREQUISITES)

check_PROGRAMS += test/mpi/lifecycle
test_mpi_lifecycle_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_lifecycle_LDADD = $(MESSAGES_LIBS)
test_mpi_lifecycle_DEPENDENCIES = $(MESSAGES_PREREQUISITES)

check_PROGRAMS += test/mpi/messages
test_mpi_messages_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_messages_LDADD = $(MESSAGES_LIBS)
test_mpi_messages_DEPENDENCIES = $(MESSAGES_PREREQUISITES)

check_PROGRAMS += test/mpi/order
test_mpi_order_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_order_LDADD = $(MESSAGES_LIBS)
test_mpi_order_DEPENDENCIES = $(MESSAGES_PREREQUISITES)

check_PROGRAMS += test/mpi/paths
test_mpi_paths_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_paths_LDADD = $(MESSAGES_LIBS)
test_mpi_paths_DEPENDENCIES = $(MESSAGES_PREREQUISITES)

check_PROGRAMS += test/mpi/requests
test_mpi_requests_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_requests_LDADD = $(MESSAGES_LIBS)
test_mpi_requests_DEPENDENCIES = $(MESSAGES_PREREQUISITES)

check_PROGRAMS += test/mpi/threads
test_mpi_threads_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_threads_LDADD = $(MESSAGES_LIBS)
test_mpi_threads_DEPENDENCIES = $(MESSAGES_PREREQUISITES)

check_PROGRAMS += test/mpi/traffic
test_mpi_traffic_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_traffic_LDADD = $(MESSAGES_LIBS)
test_mpi_traffic_DEPENDENCIES = $(MESSAGES_PREREQUISITES)

MESSAGES_TESTS = test/mpi/component.sh test/mpi/messages.sh test/mpi/paths.sh test/mpi/order.sh \
    test/mpi/lifecycle.sh test/mpi/threads.sh test/mpi/faults.sh test/mpi/nodes.sh \
    test/mpi/odd_jobs.sh
TESTS += $(MESSAGES_TESTS)
EXTRA_DIST += $(MESSAGES_TESTS)
