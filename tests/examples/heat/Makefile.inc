SUITES += tests/heat_tests
tests_heat_tests_CFLAGS = $(BASE_CFLAGS)
tests_heat_tests_LDFLAGS = $(IN_TREE)
tests_heat_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_heat_tests_LDADD = $(SUITE_LIBS)
tests_heat_tests_SOURCES = tests/examples/heat/example.c
