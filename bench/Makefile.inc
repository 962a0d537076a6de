noinst_PROGRAMS += bench/overhead/rigel
bench_overhead_rigel_SOURCES = bench/overhead/rigel.c bench/overhead/shapes.c \
	bench/overhead/shapes.h bench/bench.h
bench_overhead_rigel_LDADD = librigel.la
bench_overhead_rigel_LDFLAGS = $(IN_TREE)

RECURSION_DRIVER = bench/overhead/recursion.c bench/overhead/recursion.h bench/bench.h
noinst_PROGRAMS += bench/overhead/recursion_rigel
bench_overhead_recursion_rigel_SOURCES = bench/overhead/recursion_rigel.c $(RECURSION_DRIVER)
bench_overhead_recursion_rigel_LDADD = librigel.la
bench_overhead_recursion_rigel_LDFLAGS = $(IN_TREE)

noinst_PROGRAMS += bench/overhead/recursion_sequential
bench_overhead_recursion_sequential_SOURCES = bench/overhead/recursion_sequential.c \
	$(RECURSION_DRIVER)

noinst_PROGRAMS += bench/overhead/footprint
bench_overhead_footprint_SOURCES = bench/overhead/footprint.c bench/bench.h
bench_overhead_footprint_LDADD = librigel.la
bench_overhead_footprint_LDFLAGS = $(IN_TREE)

noinst_PROGRAMS += bench/growth
bench_growth_SOURCES = bench/growth.c bench/bench.h
bench_growth_LDADD = librigel.la
bench_growth_LDFLAGS = $(IN_TREE)

noinst_PROGRAMS += bench/deadlock
bench_deadlock_SOURCES = bench/deadlock.c bench/bench.h
bench_deadlock_LDADD = librigel.la
bench_deadlock_LDFLAGS = $(IN_TREE)

noinst_PROGRAMS += bench/overhead/insert_rigel
bench_overhead_insert_rigel_SOURCES = bench/insert_starpu.c bench/bench.h
bench_overhead_insert_rigel_CPPFLAGS = $(AM_CPPFLAGS) $(STARPU_LAYER_CPPFLAGS)
bench_overhead_insert_rigel_LDADD = frontends/starpu/librigel-starpu.la
bench_overhead_insert_rigel_LDFLAGS = $(IN_TREE)

include bench/overhead/peers/Makefile.inc

if HAVE_CUDA
GPU_OVERHEAD = bench/overhead/gpu.c bench/overhead/gpu.h bench/bench.h
noinst_PROGRAMS += bench/pageable
bench_pageable_SOURCES = bench/pageable.c bench/bench.h
bench_pageable_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
bench_pageable_LDADD = librigel.la $(CUDART_LIBS)
bench_pageable_LDFLAGS = $(IN_TREE)

noinst_PROGRAMS += bench/overhead/gpu_rigel
bench_overhead_gpu_rigel_SOURCES = bench/overhead/gpu_rigel.cu $(GPU_OVERHEAD)
bench_overhead_gpu_rigel_LDADD = librigel.la $(CUDART_LIBS)
bench_overhead_gpu_rigel_LDFLAGS = $(IN_TREE)

noinst_PROGRAMS += bench/overhead/gpu_bare
bench_overhead_gpu_bare_SOURCES = bench/overhead/gpu_bare.cu $(GPU_OVERHEAD)
bench_overhead_gpu_bare_LDADD = $(CUDART_LIBS)
bench_overhead_gpu_bare_LDFLAGS = $(IN_TREE)

noinst_PROGRAMS += bench/bandwidth
bench_bandwidth_SOURCES = bench/bandwidth.c bench/bench.h
bench_bandwidth_CPPFLAGS = $(CODELET_CPPFLAGS)
bench_bandwidth_LDADD = $(VECTOR_SCALE_LIBS)
bench_bandwidth_LDFLAGS = $(IN_TREE)

noinst_PROGRAMS += bench/placement
bench_placement_SOURCES = bench/placement.c bench/bench.h bench/mixed.cu bench/mixed.h
bench_placement_CPPFLAGS = $(CODELET_CPPFLAGS)
bench_placement_LDADD = $(VECTOR_SCALE_LIBS)
bench_placement_LDFLAGS = $(IN_TREE)

noinst_PROGRAMS += bench/transfers
bench_transfers_SOURCES = bench/transfers.c bench/bench.h
bench_transfers_CPPFLAGS = $(CODELET_CPPFLAGS)
bench_transfers_LDADD = $(VECTOR_SCALE_LIBS)
bench_transfers_LDFLAGS = $(IN_TREE)

noinst_PROGRAMS += bench/solvers/solvers
bench_solvers_solvers_SOURCES = bench/solvers/arrays.cu bench/solvers/arrays.cuh \
	bench/solvers/cells.cuh bench/solvers/cg.cu bench/solvers/heat.cu bench/solvers/main.cu \
	bench/solvers/patterns.cu bench/solvers/twins.cuh bench/bench.h
bench_solvers_solvers_LDADD = librigel.la $(CUDART_LIBS) -lm
bench_solvers_solvers_LDFLAGS = $(IN_TREE)
endif

if HAVE_BLAS
noinst_PROGRAMS += bench/cholesky
bench_cholesky_SOURCES = bench/cholesky.c bench/bench.h
bench_cholesky_CPPFLAGS = $(CHOLESKY_INCLUDES)
bench_cholesky_LDADD = $(CHOLESKY_LIBS)
bench_cholesky_LDFLAGS = $(IN_TREE)

# It measures the peak of the whole process, to which loading cuBLAS would add 100 MiB.
noinst_PROGRAMS += bench/spill
bench_spill_SOURCES = bench/spill.c bench/bench.h codelets/cholesky/sample.c codelets/cholesky/tiles.c
bench_spill_CPPFLAGS = $(CHOLESKY_INCLUDES) -DCHOLESKY_ON_CPUS_ONLY
bench_spill_LDADD = librigel.la $(BLAS_LIBS) -lm
bench_spill_LDFLAGS = $(IN_TREE)
endif

if HAVE_HDF5
noinst_PROGRAMS += bench/checkpoint
bench_checkpoint_SOURCES = bench/checkpoint.c bench/bench.h
bench_checkpoint_LDADD = $(RIGEL_STORE_LIBS)
bench_checkpoint_LDFLAGS = $(IN_TREE)
endif

noinst_PROGRAMS += bench/sph
bench_sph_SOURCES = bench/sph.c bench/bench.h bench/spheric2.h
bench_sph_CPPFLAGS = $(CODELET_CPPFLAGS)
bench_sph_LDADD = $(SPH_LIBS)
bench_sph_LDFLAGS = $(IN_TREE)

if HAVE_MPI
noinst_PROGRAMS += bench/mpi/sph
bench_mpi_sph_SOURCES = bench/mpi/sph.c bench/bench.h bench/spheric2.h
bench_mpi_sph_CPPFLAGS = $(CODELET_CPPFLAGS) $(MPI_INCLUDES)
bench_mpi_sph_LDADD = $(SPH_LIBS) $(RIGEL_MPI_LIBS)
bench_mpi_sph_LDFLAGS = $(IN_TREE)
endif
