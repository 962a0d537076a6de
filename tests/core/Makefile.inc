SUITES += tests/core_tests
tests_core_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_core_tests_CFLAGS = $(BASE_CFLAGS)
tests_core_tests_LDFLAGS = $(IN_TREE)
tests_core_tests_LDADD = $(SUITE_LIBS)
tests_core_tests_SOURCES = \
	tests/core/tasks.c
