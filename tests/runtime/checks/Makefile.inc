SUITES += tests/checks_tests
tests_checks_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_checks_tests_CFLAGS = $(BASE_CFLAGS)
tests_checks_tests_LDFLAGS = $(IN_TREE)
tests_checks_tests_LDADD = $(SUITE_LIBS)
tests_checks_tests_SOURCES = \
	tests/runtime/checks/checks.c \
	tests/runtime/checks/unheld.c
