# One program for the tests of cpu/ and sched/, which are few.
SUITES += tests/sched_tests
tests_sched_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_sched_tests_CFLAGS = $(BASE_CFLAGS)
tests_sched_tests_LDFLAGS = $(IN_TREE)
tests_sched_tests_LDADD = $(SUITE_LIBS) -lm
tests_sched_tests_SOURCES = \
	tests/runtime/cpu/locals.c \
	tests/runtime/cpu/teams.c \
	tests/runtime/cpu/threads.c \
	tests/runtime/sched/queues.c

# These look inside, so they link the library's objects.
SUITES += tests/children_tests
tests_children_tests_CPPFLAGS = $(SUITE_INCLUDES) $(INTERNAL_CPPFLAGS)
tests_children_tests_CFLAGS = $(BASE_CFLAGS)
tests_children_tests_LDFLAGS = $(IN_TREE)
tests_children_tests_LDADD = $(SUITE_INTERNAL_LIBS)
tests_children_tests_SOURCES = \
	tests/runtime/api/shards.c \
	tests/runtime/cpu/children.c \
	tests/runtime/invariants.c
