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
	tests/core/soak.c \
	tests/core/tasks.c
if HAVE_CUDA
tests_core_tests_SOURCES += tests/core/blend_cuda.cu
endif
