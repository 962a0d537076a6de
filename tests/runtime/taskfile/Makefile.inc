SUITES += tests/taskfile_tests
tests_taskfile_tests_CPPFLAGS = $(SUITE_INCLUDES) $(INTERNAL_CPPFLAGS) -DSOURCE_FOLDER='"$(abs_srcdir)"'
tests_taskfile_tests_CFLAGS = $(BASE_CFLAGS)
tests_taskfile_tests_LDFLAGS = $(IN_TREE)
tests_taskfile_tests_LDADD = $(SUITE_INTERNAL_LIBS)
tests_taskfile_tests_SOURCES = \
	tests/runtime/taskfile/files.c \
	tests/runtime/taskfile/hints.c \
	tests/runtime/taskfile/hints.h \
	tests/runtime/taskfile/tasks.c

# The programs whose tasks those tests save and run.
check_PROGRAMS += tests/runtime/taskfile/program tests/runtime/taskfile/starpu \
	tests/runtime/taskfile/lambdas
tests_runtime_taskfile_program_CFLAGS = $(BASE_CFLAGS)
tests_runtime_taskfile_program_LDFLAGS = $(IN_TREE)
tests_runtime_taskfile_program_LDADD = librigel.la -lm

tests_runtime_taskfile_starpu_CPPFLAGS = -D_GNU_SOURCE $(STARPU_LAYER_CPPFLAGS)
tests_runtime_taskfile_starpu_CFLAGS = $(BASE_CFLAGS)
tests_runtime_taskfile_starpu_LDFLAGS = $(IN_TREE)
tests_runtime_taskfile_starpu_LDADD = frontends/starpu/librigel-starpu.la

tests_runtime_taskfile_lambdas_CXXFLAGS = $(LAMBDA_CXXFLAGS)
tests_runtime_taskfile_lambdas_LDFLAGS = $(IN_TREE)
tests/runtime/taskfile/%lambdas.o: override CXXFLAGS += -O0

if HAVE_CUDA
EXTRA_tests_taskfile_tests_DEPENDENCIES = $(MOCK_CUDA)

EXTRA_DIST += tests/runtime/taskfile/lambdas.cpp
CLEANFILES += tests/runtime/taskfile/lambdas_cuda.o
tests_runtime_taskfile_lambdas_SOURCES =
tests_runtime_taskfile_lambdas_LDADD = tests/runtime/taskfile/lambdas_cuda.o librigel.la $(CUDART_LIBS)
tests/runtime/taskfile/lambdas_cuda.o: tests/runtime/taskfile/lambdas.cpp
	$(NVCC_COMPILE) $(NVCC_LAMBDAS) $<

check_PROGRAMS += tests/runtime/taskfile/late_fault
tests_runtime_taskfile_late_fault_SOURCES = tests/runtime/taskfile/late_fault.cu
tests_runtime_taskfile_late_fault_LDFLAGS = $(IN_TREE)
tests_runtime_taskfile_late_fault_LDADD = librigel.la $(CUDART_LIBS)
tests/runtime/taskfile/late_fault%o: CUDA_ARCH_FLAGS += -lineinfo
else
tests_runtime_taskfile_lambdas_SOURCES = tests/runtime/taskfile/lambdas.cpp
tests_runtime_taskfile_lambdas_LDADD = librigel.la
endif
