SUITES += tests/api_tests
tests_api_tests_CPPFLAGS = $(SUITE_INCLUDES) -DSOURCE_FOLDER='"$(abs_srcdir)"'
tests_api_tests_CFLAGS = $(BASE_CFLAGS)
tests_api_tests_LDFLAGS = $(IN_TREE)
tests_api_tests_LDADD = $(SUITE_LIBS)
tests_api_tests_SOURCES = \
	tests/runtime/api/access_checks.c \
	tests/runtime/api/caller.c \
	tests/runtime/api/calls.c \
	tests/runtime/api/handles.c \
	tests/runtime/api/headers.cpp \
	tests/runtime/api/hooks.c \
	tests/runtime/api/install.c \
	tests/runtime/api/plugins.c \
	tests/runtime/api/process.c \
	tests/runtime/api/refusals.c \
	tests/runtime/api/slips.c \
	tests/runtime/api/users.c
EXTRA_DIST += tests/runtime/api/plugin.c
