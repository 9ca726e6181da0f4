## Installing as a user would.

install_tests = test/install/configure_messages.sh
TESTS += $(install_tests)
EXTRA_DIST += $(install_tests) test/install/common.sh
