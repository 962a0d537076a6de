SUITES += tests/device_tests
tests_device_tests_CPPFLAGS = $(SUITE_INCLUDES) $(FIXTURES_CPPFLAGS) $(JANSSON_CFLAGS)
tests_device_tests_CFLAGS = $(BASE_CFLAGS)
tests_device_tests_LDFLAGS = $(IN_TREE)
tests_device_tests_LDADD = $(FIXTURES_LINKED) $(SUITE_LIBS) $(JANSSON_LIBS)
tests_device_tests_SOURCES = \
	tests/runtime/device/eligibility.c \
	tests/runtime/device/info.c \
	tests/runtime/device/mistakes.c \
	tests/support/fatbins/fixtures.c \
	tests/support/fatbins/fixtures.h
EXTRA_tests_device_tests_DEPENDENCIES = $(FIXTURES_LINKED)
