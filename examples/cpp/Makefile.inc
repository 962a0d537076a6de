noinst_PROGRAMS += examples/cpp/solvers
examples_cpp_solvers_SOURCES = examples/cpp/main.cpp examples/cpp/solvers.hpp
examples_cpp_solvers_CXXFLAGS = $(LAMBDA_CXXFLAGS)
examples_cpp_solvers_LDADD = $(CPP_SOLVERS) librigel.la $(CUDART_LIBS)
examples_cpp_solvers_LDFLAGS = $(IN_TREE)

# With nvcc, the same two files also run on GPUs.
if HAVE_CUDA
CPP_SOLVERS = examples/cpp/cg_cuda.o examples/cpp/heat_cuda.o
EXTRA_DIST += examples/cpp/cg.cpp examples/cpp/heat.cpp
CLEANFILES += $(CPP_SOLVERS)
EXTRA_examples_cpp_solvers_DEPENDENCIES = $(CPP_SOLVERS)
$(CPP_SOLVERS): examples/cpp/%_cuda.o: examples/cpp/%.cpp
	$(NVCC_COMPILE) $(NVCC_LAMBDAS) $<
else
examples_cpp_solvers_SOURCES += examples/cpp/cg.cpp examples/cpp/heat.cpp
endif
