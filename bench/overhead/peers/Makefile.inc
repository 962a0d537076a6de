# Only scripts/bench asks for these programs, so that no peer is a dependency of the build.
PEERS = bench/overhead/peers
PEER_FILES = bench/overhead/starpu bench/overhead/libgomp bench/overhead/libomp \
	bench/overhead/taskflow bench/overhead/taskflow_pooled bench/overhead/cudastf \
	bench/overhead/insert_starpu bench/overhead/recursion_tbb bench/overhead/recursion_libomp \
	bench/overhead/recursion_taskflow bench/overhead/recursion_taskflow_pooled
EXTRA_DIST += $(PEERS)/starpu.c $(PEERS)/openmp.c $(PEERS)/taskflow.cpp $(PEERS)/cudastf.cu \
	$(PEERS)/recursion_tbb.cpp $(PEERS)/recursion_openmp.c $(PEERS)/recursion_taskflow.cpp
CLEANFILES += $(PEER_FILES)

# The same object times and checks every runtime. It is rebuilt when the shared headers change.
SHAPES = bench/overhead/shapes.$(OBJEXT)
RECURSION = bench/overhead/recursion.$(OBJEXT)
PEER_BUILD = -O3 -DNDEBUG -pthread -o $@ $^
TASKFLOW_BUILD = g++ -std=c++20 -Iconda/include $(PEER_BUILD)

bench/overhead/starpu: $(PEERS)/starpu.c $(SHAPES)
	$(AM_V_GEN)gcc $(PEER_BUILD) `pkg-config --cflags --libs $(STARPU_PACKAGE)`
bench/overhead/insert_starpu: bench/insert_starpu.c
	$(AM_V_GEN)gcc -O2 -o $@ $< `pkg-config --cflags --libs $(STARPU_PACKAGE)`
bench/overhead/libgomp: $(PEERS)/openmp.c $(SHAPES)
	$(AM_V_GEN)gcc -fopenmp $(PEER_BUILD)
bench/overhead/libomp: $(PEERS)/openmp.c $(SHAPES)
	$(AM_V_GEN)clang -fopenmp=libomp $(PEER_BUILD)
bench/overhead/taskflow: $(PEERS)/taskflow.cpp $(SHAPES)
	$(AM_V_GEN)$(TASKFLOW_BUILD)
bench/overhead/taskflow_pooled: $(PEERS)/taskflow.cpp $(SHAPES)
	$(AM_V_GEN)$(TASKFLOW_BUILD) -DTF_ENABLE_TASK_POOL
# oneTBB opens its allocator at run time. Linking it too makes scripts/bench collect it.
bench/overhead/recursion_tbb: $(PEERS)/recursion_tbb.cpp $(RECURSION)
	$(AM_V_GEN)g++ -std=c++20 $(PEER_BUILD) -ltbb -Wl,--no-as-needed -ltbbmalloc
bench/overhead/recursion_libomp: $(PEERS)/recursion_openmp.c $(RECURSION)
	$(AM_V_GEN)clang -fopenmp=libomp $(PEER_BUILD)
bench/overhead/recursion_taskflow: $(PEERS)/recursion_taskflow.cpp $(RECURSION)
	$(AM_V_GEN)$(TASKFLOW_BUILD)
bench/overhead/recursion_taskflow_pooled: $(PEERS)/recursion_taskflow.cpp $(RECURSION)
	$(AM_V_GEN)$(TASKFLOW_BUILD) -DTF_ENABLE_TASK_POOL
bench/overhead/cudastf: $(PEERS)/cudastf.cu bench/overhead/gpu.$(OBJEXT)
	$(AM_V_GEN)$(NVCC) -std=c++17 -O3 -DNDEBUG --expt-relaxed-constexpr --extended-lambda \
		-Iconda/include/cccl $(NVCCFLAGS) $(CUDA_ARCH_FLAGS) -o $@ $^ -lcuda
