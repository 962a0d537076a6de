SUITES += tests/random_tests
tests_random_tests_CPPFLAGS = $(SUITE_INCLUDES) $(INTERNAL_CPPFLAGS)
tests_random_tests_CFLAGS = $(BASE_CFLAGS)
tests_random_tests_LDFLAGS = $(IN_TREE)
tests_random_tests_LDADD = $(SUITE_INTERNAL_LIBS)
tests_random_tests_SOURCES = \
	tests/runtime/disk.c \
	tests/runtime/disk.h \
	tests/runtime/invariants.c \
	tests/runtime/invariants.h \
	tests/runtime/random/blend.c \
	tests/runtime/random/blend.h \
	tests/runtime/random/checker.c \
	tests/runtime/random/crowd.h \
	tests/runtime/random/datum.c \
	tests/runtime/random/datum.h \
	tests/runtime/random/model.c \
	tests/runtime/random/model.h \
	tests/runtime/random/random.c \
	tests/runtime/random/random_program.c \
	tests/runtime/random/random_program.h \
	tests/runtime/random/recursive.c \
	tests/runtime/random/recursive_cases.c \
	tests/runtime/random/recursive_program.c \
	tests/runtime/random/recursive_program.h
if HAVE_CUDA
tests_random_tests_SOURCES += tests/runtime/random/blend_cuda.cu
endif

SUITES += tests/soak_tests
tests_soak_tests_CPPFLAGS = $(SUITE_INCLUDES) $(INTERNAL_CPPFLAGS)
tests_soak_tests_CFLAGS = $(BASE_CFLAGS)
tests_soak_tests_LDFLAGS = $(IN_TREE) $(WRAP_ALLOCATOR)
tests_soak_tests_LDADD = tests/libsupport.a libinternal.la $(CMOCKA_LIBS)
tests_soak_tests_SOURCES = \
	tests/runtime/invariants.c \
	tests/runtime/random/blend.c \
	tests/runtime/random/model.c \
	tests/runtime/random/random_program.c \
	tests/runtime/random/soak.c
if HAVE_CUDA
tests_soak_tests_SOURCES += tests/runtime/random/blend_cuda.cu
# The shared CUDA runtime, so that its blocks are not counted as Rigel's.
tests_soak_tests_LDADD += $(CUDA_LDFLAGS) -lcudart -lstdc++
endif
