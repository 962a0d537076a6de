SUITES += tests/watch_tests
tests_watch_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_watch_tests_CFLAGS = $(BASE_CFLAGS)
tests_watch_tests_LDFLAGS = $(IN_TREE)
tests_watch_tests_LDADD = $(SUITE_LIBS)
tests_watch_tests_SOURCES = \
	tests/runtime/watch/endings.c \
	tests/runtime/watch/polling.c \
	tests/runtime/watch/reports.c \
	tests/runtime/watch/timeouts.c
