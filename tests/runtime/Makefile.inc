include tests/runtime/api/Makefile.inc
include tests/runtime/replay/Makefile.inc
include tests/runtime/watch/Makefile.inc
include tests/runtime/sched/Makefile.inc
include tests/runtime/policy/Makefile.inc
include tests/runtime/engine/Makefile.inc
include tests/runtime/checks/Makefile.inc
include tests/runtime/taskfile/Makefile.inc
include tests/runtime/trace/Makefile.inc
include tests/runtime/graph/Makefile.inc
include tests/runtime/data/Makefile.inc
include tests/runtime/device/Makefile.inc
include tests/runtime/fatbin/Makefile.inc
include tests/runtime/random/Makefile.inc

SUITES += tests/sweep_tests
tests_sweep_tests_CPPFLAGS = $(SUITE_INCLUDES) $(INTERNAL_CPPFLAGS)
tests_sweep_tests_CFLAGS = $(BASE_CFLAGS)
tests_sweep_tests_LDFLAGS = $(IN_TREE) $(WRAP_ALLOCATOR)
tests_sweep_tests_LDADD = $(SUITE_INTERNAL_LIBS)
tests_sweep_tests_SOURCES = \
	tests/runtime/invariants.c \
	tests/runtime/sample.c \
	tests/runtime/sample.h \
	tests/runtime/sweeps.c
