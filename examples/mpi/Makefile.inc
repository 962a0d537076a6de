if HAVE_MPI
noinst_PROGRAMS += examples/mpi/heat
examples_mpi_heat_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_INCLUDES)
examples_mpi_heat_LDADD = $(RIGEL_MPI_LIBS)
examples_mpi_heat_LDFLAGS = $(IN_TREE)

if HAVE_BLAS
noinst_PROGRAMS += examples/mpi/cholesky
examples_mpi_cholesky_CPPFLAGS = $(CODELET_CPPFLAGS) $(MPI_INCLUDES)
examples_mpi_cholesky_LDADD = $(CHOLESKY_MPI_LIBS)
examples_mpi_cholesky_LDFLAGS = $(IN_TREE)
endif
endif
