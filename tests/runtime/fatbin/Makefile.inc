SUITES += tests/fatbin_tests
tests_fatbin_tests_CPPFLAGS = $(SUITE_INCLUDES) $(FIXTURES_CPPFLAGS) -I$(srcdir)/runtime
tests_fatbin_tests_CFLAGS = $(BASE_CFLAGS)
tests_fatbin_tests_LDFLAGS = $(IN_TREE)
tests_fatbin_tests_LDADD = $(FIXTURES_LINKED) $(SUITE_INTERNAL_LIBS)
tests_fatbin_tests_SOURCES = \
	tests/runtime/fatbin/inspect.c \
	tests/runtime/fatbin/reader.c \
	tests/support/fatbins/fixtures.c \
	tests/support/fatbins/fixtures.h
EXTRA_tests_fatbin_tests_DEPENDENCIES = $(FIXTURES_LINKED)
