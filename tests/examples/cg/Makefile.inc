SUITES += tests/cg_tests
tests_cg_tests_CFLAGS = $(BASE_CFLAGS)
tests_cg_tests_LDFLAGS = $(IN_TREE)
tests_cg_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_cg_tests_LDADD = $(SUITE_LIBS)
tests_cg_tests_SOURCES = tests/examples/cg/example.c
