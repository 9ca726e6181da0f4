## Tests of the ompi-cuda command.

check_PROGRAMS += test/tools/assign
test_tools_assign_SOURCES = test/tools/assign.c tools/bind/assign.c
test_tools_assign_LDADD = tools/libcommon.la

check_LTLIBRARIES += test/tools/sabotage.la
test_tools_sabotage_la_CPPFLAGS = $(PLUGIN_CPPFLAGS)
test_tools_sabotage_la_LDFLAGS = $(PLUGIN_LDFLAGS) -rpath /nowhere

tool_test_scripts = \
    test/tools/bind.sh \
    test/tools/command.sh \
    test/tools/doctor.sh \
    test/tools/doctor_nodes.sh \
    test/tools/env.sh
TESTS += test/tools/assign $(tool_test_scripts)
EXTRA_DIST += $(tool_test_scripts) test/tools/checks.sh test/tools/topology.sh
