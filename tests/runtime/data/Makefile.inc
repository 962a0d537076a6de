SUITES += tests/data_tests
tests_data_tests_CPPFLAGS = $(SUITE_INCLUDES) $(CUDA_CPPFLAGS)
tests_data_tests_CFLAGS = $(BASE_CFLAGS)
tests_data_tests_LDFLAGS = $(IN_TREE)
tests_data_tests_LDADD = $(SUITE_LIBS)
tests_data_tests_SOURCES = \
	tests/runtime/data/cells.c \
	tests/runtime/data/contents.c \
	tests/runtime/data/custom.c \
	tests/runtime/data/data.c \
	tests/runtime/data/hints.c \
	tests/runtime/data/lanes.c \
	tests/runtime/data/managed.c \
	tests/runtime/data/memory.c \
	tests/runtime/data/peers.c \
	tests/runtime/data/pinning.c \
	tests/runtime/data/reductions.c \
	tests/runtime/data/resident.c \
	tests/runtime/data/scratch.c \
	tests/runtime/data/views.c

SUITES += tests/spill_tests
tests_spill_tests_CPPFLAGS = $(SUITE_INCLUDES) $(CUDA_CPPFLAGS)
tests_spill_tests_CFLAGS = $(BASE_CFLAGS)
tests_spill_tests_LDFLAGS = $(IN_TREE)
tests_spill_tests_LDADD = $(SUITE_LIBS)
tests_spill_tests_SOURCES = \
	tests/runtime/data/files.c \
	tests/runtime/data/host_limit.c \
	tests/runtime/data/spilling.c \
	tests/runtime/data/spilling.h \
	tests/runtime/disk.c
