SUITES += tests/mpi_tests
tests_mpi_tests_CFLAGS = $(BASE_CFLAGS)
tests_mpi_tests_LDFLAGS = $(IN_TREE)
tests_mpi_tests_CPPFLAGS = $(SUITE_INCLUDES) $(MPI_INCLUDES) -DSOURCE_FOLDER='"$(abs_srcdir)"'
tests_mpi_tests_LDADD = $(SUITE_LIBS)
tests_mpi_tests_SOURCES =
if HAVE_MPI
tests_mpi_tests_LDADD += $(RIGEL_MPI_LIBS)
tests_mpi_tests_SOURCES += \
	tests/frontends/mpi/children.c \
	tests/frontends/mpi/data.c \
	tests/frontends/mpi/divergence.c \
	tests/frontends/mpi/failures.c \
	tests/frontends/mpi/halos.c \
	tests/frontends/mpi/launch.c \
	tests/frontends/mpi/launch.h \
	tests/frontends/mpi/lists.h \
	tests/frontends/mpi/machine.c \
	tests/frontends/mpi/overlaps.c \
	tests/frontends/mpi/plain_calls.c \
	tests/frontends/mpi/programs.c \
	tests/frontends/mpi/random.c \
	tests/frontends/mpi/reductions.c \
	tests/frontends/mpi/sanitizers.h
EXTRA_tests_mpi_tests_DEPENDENCIES = $(MOCK_CUDA)
if HAVE_HDF5
tests_mpi_tests_SOURCES += tests/frontends/mpi/checkpoints.c
tests_mpi_tests_LDADD += $(RIGEL_STORE_LIBS)
endif
if HAVE_BLAS
tests_mpi_tests_SOURCES += tests/frontends/mpi/cholesky.c
tests_mpi_tests_LDADD += $(CHOLESKY_MPI_LIBS)
endif
else
tests_mpi_tests_SOURCES += tests/frontends/mpi/absent.c
endif
