SUITES += tests/hangs_tests
tests_hangs_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_hangs_tests_CFLAGS = $(BASE_CFLAGS)
tests_hangs_tests_LDFLAGS = $(IN_TREE)
tests_hangs_tests_LDADD = $(SUITE_LIBS)
tests_hangs_tests_SOURCES = \
	tests/hangs/cancel.c \
	tests/hangs/events.c \
	tests/hangs/hangs.h \
	tests/hangs/own_holds.c \
	tests/hangs/programs.c \
	tests/hangs/reports.c \
	tests/hangs/threads.c \
	tests/hangs/timeouts.c
