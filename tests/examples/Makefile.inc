SUITES += tests/recursion_tests
tests_recursion_tests_CFLAGS = $(BASE_CFLAGS)
tests_recursion_tests_LDFLAGS = $(IN_TREE)
tests_recursion_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_recursion_tests_LDADD = $(SUITE_LIBS)
tests_recursion_tests_SOURCES = \
	tests/examples/merge_sort.c \
	tests/examples/recursive_cholesky.c
