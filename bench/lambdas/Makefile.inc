noinst_PROGRAMS += bench/overhead/lambdas
bench_overhead_lambdas_SOURCES = bench/overhead/lambdas.cpp bench/overhead/shapes.c \
	bench/overhead/shapes.h
bench_overhead_lambdas_CXXFLAGS = $(LAMBDA_CXXFLAGS)
bench_overhead_lambdas_LDADD = librigel.la
bench_overhead_lambdas_LDFLAGS = $(IN_TREE)

EXTRA_DIST += bench/lambdas/cg_cudastf.cu bench/lambdas/heat_cudastf.cu

if HAVE_CUDA
noinst_PROGRAMS += bench/lambdas/rigel
bench_lambdas_rigel_SOURCES = bench/lambdas/main.cpp bench/lambdas/plain.cu \
	bench/lambdas/plain.hpp bench/bench.h
bench_lambdas_rigel_CXXFLAGS = $(LAMBDA_CXXFLAGS)
bench_lambdas_rigel_LDADD = $(CPP_SOLVERS) librigel.la $(CUDART_LIBS)
bench_lambdas_rigel_LDFLAGS = $(IN_TREE)
EXTRA_bench_lambdas_rigel_DEPENDENCIES = $(CPP_SOLVERS)

# The same driver and plain solvers, with CUDASTF's. Only scripts/bench asks for it.
CUDASTF_SOLVERS = bench/lambdas/cg_cudastf.o bench/lambdas/heat_cudastf.o
CLEANFILES += $(CUDASTF_SOLVERS) bench/lambdas/cudastf
$(CUDASTF_SOLVERS): %.o: %.cu
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(NVCC) -std=c++17 -O3 -DNDEBUG --expt-relaxed-constexpr \
		--extended-lambda -Iconda/include/cccl $(NVCCFLAGS) $(CUDA_ARCH_FLAGS) -c -o $@ $<
bench/lambdas/cudastf: $(CUDASTF_SOLVERS) $(bench_lambdas_rigel_OBJECTS)
	$(AM_V_GEN)$(NVCC) $(NVCCFLAGS) $(CUDA_ARCH_FLAGS) -o $@ $^ -lcuda
endif
