if HAVE_MPI
noinst_PROGRAMS += bench/mpi/costs
bench_mpi_costs_SOURCES = bench/mpi/costs.c bench/bench.h
bench_mpi_costs_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_INCLUDES)
bench_mpi_costs_LDADD = $(RIGEL_MPI_LIBS)
bench_mpi_costs_LDFLAGS = $(IN_TREE)

if HAVE_BLAS
noinst_PROGRAMS += bench/mpi/cholesky
bench_mpi_cholesky_SOURCES = bench/mpi/cholesky.c bench/bench.h
bench_mpi_cholesky_CPPFLAGS = $(CODELET_CPPFLAGS) $(MPI_INCLUDES)
bench_mpi_cholesky_LDADD = $(CHOLESKY_MPI_LIBS)
bench_mpi_cholesky_LDFLAGS = $(IN_TREE)
endif
endif

# Only scripts/bench asks for this, so StarPU is no dependency of the build.
EXTRA_DIST += bench/mpi/hop_starpu.c
CLEANFILES += bench/mpi/hop_starpu
bench/mpi/hop_starpu: bench/mpi/hop_starpu.c bench/bench.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -O2 $(MPI_CFLAGS) -o $@ $< \
	`$(PKG_CONFIG) --cflags --libs $(subst starpu-,starpumpi-,$(STARPU_PACKAGE))` $(MPI_LIBS)
