SUITES += tests/core_tests
tests_core_tests_CPPFLAGS = $(SUITE_INCLUDES) -I$(srcdir)/drivers -DSOURCE_FOLDER='"$(abs_srcdir)"'
tests_core_tests_CFLAGS = $(BASE_CFLAGS)
tests_core_tests_LDFLAGS = $(IN_TREE)
tests_core_tests_LDADD = $(SUITE_LIBS)
tests_core_tests_SOURCES = \
	drivers/cpu/quota.c \
	tests/core/blend.h \
	tests/core/calls.c \
	tests/core/data.c \
	tests/core/headers.cpp \
	tests/core/install.c \
	tests/core/model.c \
	tests/core/model.h \
	tests/core/process.c \
	tests/core/queues.c \
	tests/core/quota.c \
	tests/core/random.c \
	tests/core/random_program.c \
	tests/core/random_program.h \
	tests/core/slips.c \
	tests/core/tasks.c
if HAVE_CUDA
tests_core_tests_SOURCES += tests/core/blend_cuda.cu
endif

SUITES += tests/soak_tests
tests_soak_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_soak_tests_CFLAGS = $(BASE_CFLAGS)
tests_soak_tests_LDFLAGS = $(IN_TREE) $(WRAP_ALLOCATOR)
tests_soak_tests_LDADD = tests/libsupport.a libinternal.la $(CMOCKA_LIBS)
tests_soak_tests_SOURCES = \
	tests/core/model.c \
	tests/core/random_program.c \
	tests/core/soak.c
if HAVE_CUDA
tests_soak_tests_SOURCES += tests/core/blend_cuda.cu
# The shared CUDA runtime, so that its blocks are not counted as Rigel's.
tests_soak_tests_LDADD += $(CUDA_LDFLAGS) -lcudart -lstdc++
endif
