## Derived datatypes, and the calls that take device memory only with our help.

check_LTLIBRARIES += test/mpi/datatypes/libtyped.la
test_mpi_datatypes_libtyped_la_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_datatypes_libtyped_la_SOURCES = \
    test/mpi/datatypes/draw.c test/mpi/datatypes/draw.h \
    test/mpi/datatypes/operand.c test/mpi/datatypes/operand.h \
    test/mpi/datatypes/random_type.c test/mpi/datatypes/random_type.h \
    test/mpi/datatypes/shapes.c test/mpi/datatypes/shapes.h \
    test/mpi/datatypes/twin.c test/mpi/datatypes/twin.h \
    test/mpi/datatypes/window.c test/mpi/datatypes/window.h
typed_libs = test/mpi/datatypes/libtyped.la $(TEST_LIBS)
typed_dependencies = test/mpi/datatypes/libtyped.la $(TEST_DEPENDENCIES)

check_PROGRAMS += test/mpi/datatypes/addresses
test_mpi_datatypes_addresses_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_datatypes_addresses_LDADD = $(typed_libs)
test_mpi_datatypes_addresses_DEPENDENCIES = $(typed_dependencies)

check_PROGRAMS += test/mpi/datatypes/costs
test_mpi_datatypes_costs_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_datatypes_costs_LDADD = $(typed_libs)
test_mpi_datatypes_costs_DEPENDENCIES = $(typed_dependencies)

check_PROGRAMS += test/mpi/datatypes/files
test_mpi_datatypes_files_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_datatypes_files_LDADD = $(typed_libs)
test_mpi_datatypes_files_DEPENDENCIES = $(typed_dependencies)

check_PROGRAMS += test/mpi/datatypes/one_sided
test_mpi_datatypes_one_sided_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_datatypes_one_sided_LDADD = $(typed_libs)
test_mpi_datatypes_one_sided_DEPENDENCIES = $(typed_dependencies)

check_PROGRAMS += test/mpi/datatypes/property
test_mpi_datatypes_property_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_datatypes_property_LDADD = $(typed_libs)
test_mpi_datatypes_property_DEPENDENCIES = $(typed_dependencies)

check_PROGRAMS += test/mpi/datatypes/semantics
test_mpi_datatypes_semantics_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_datatypes_semantics_LDADD = $(typed_libs)
test_mpi_datatypes_semantics_DEPENDENCIES = $(typed_dependencies)

check_PROGRAMS += test/mpi/datatypes/threads
test_mpi_datatypes_threads_CPPFLAGS = $(TEST_CPPFLAGS)
test_mpi_datatypes_threads_LDADD = $(typed_libs)
test_mpi_datatypes_threads_DEPENDENCIES = $(typed_dependencies)

typed_scripts = test/mpi/datatypes/addresses.sh test/mpi/datatypes/costs.sh \
    test/mpi/datatypes/files.sh test/mpi/datatypes/mpi4py.sh test/mpi/datatypes/one_sided.sh \
    test/mpi/datatypes/property.sh test/mpi/datatypes/semantics.sh test/mpi/datatypes/threads.sh \
    test/mpi/datatypes/two_nodes.sh test/mpi/datatypes/ucx.sh
TESTS += $(typed_scripts)
EXTRA_DIST += $(typed_scripts) test/mpi/datatypes/client.py
