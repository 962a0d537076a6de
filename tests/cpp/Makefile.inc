SUITES += tests/cpp_tests
tests_cpp_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_cpp_tests_CXXFLAGS = $(LAMBDA_CXXFLAGS)
tests_cpp_tests_LDFLAGS = $(IN_TREE)
tests_cpp_tests_LDADD = $(CPP_LOOP_TESTS) $(SUITE_LIBS)
tests_cpp_tests_SOURCES = \
	tests/cpp/common.hpp \
	tests/cpp/tasks.cpp

EXTRA_DIST += tests/cpp/mistakes.cpp
# Optimising its many lambdas takes a minute under a sanitizer.
tests/cpp/%tasks.o: override CXXFLAGS += -O0

# With nvcc, the loops also get their kernels.
if HAVE_CUDA
CPP_LOOP_TESTS = tests/cpp/loops_cuda.o
EXTRA_DIST += tests/cpp/loops.cpp
CLEANFILES += $(CPP_LOOP_TESTS)
EXTRA_tests_cpp_tests_DEPENDENCIES = $(CPP_LOOP_TESTS)
tests/cpp/loops_cuda.o: tests/cpp/loops.cpp
	$(NVCC_COMPILE) $(NVCC_LAMBDAS) -I$(srcdir)/tests $(CMOCKA_CFLAGS) $<
else
tests_cpp_tests_SOURCES += tests/cpp/loops.cpp
endif
