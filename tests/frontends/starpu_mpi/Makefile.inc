SUITES += tests/starpu_mpi_tests
tests_starpu_mpi_tests_CPPFLAGS = $(SUITE_INCLUDES) $(MPI_INCLUDES) \
	-DSOURCE_FOLDER='"$(abs_srcdir)"'
tests_starpu_mpi_tests_CFLAGS = $(BASE_CFLAGS)
tests_starpu_mpi_tests_LDFLAGS = $(IN_TREE)
tests_starpu_mpi_tests_LDADD = $(SUITE_LIBS)
tests_starpu_mpi_tests_SOURCES =
if HAVE_MPI
tests_starpu_mpi_tests_LDADD += $(RIGEL_MPI_LIBS)
tests_starpu_mpi_tests_SOURCES += tests/frontends/mpi/launch.c tests/frontends/starpu_mpi/suite.c

# The same StarPU-MPI programs on Rigel and, if it is installed, on StarPU.
STARPU_MPI_PROGRAM_FILES = \
	tests/frontends/mpi/sanitizers.h \
	tests/frontends/starpu_mpi/arrays.c \
	tests/frontends/starpu_mpi/copies.c \
	tests/frontends/starpu_mpi/from_cxx.cpp \
	tests/frontends/starpu_mpi/messages.c \
	tests/frontends/starpu_mpi/own_interface.c \
	tests/frontends/starpu_mpi/program.c \
	tests/frontends/starpu_mpi/program.h \
	tests/frontends/starpu_mpi/tasks.c

check_PROGRAMS += tests/frontends/starpu_mpi/on_rigel
tests_frontends_starpu_mpi_on_rigel_SOURCES = $(STARPU_MPI_PROGRAM_FILES) \
	tests/frontends/starpu_mpi/mistakes.c tests/frontends/starpu_mpi/threads.c
tests_frontends_starpu_mpi_on_rigel_CPPFLAGS = -D_GNU_SOURCE $(STARPU_MPI_CPPFLAGS)
tests_frontends_starpu_mpi_on_rigel_CFLAGS = $(BASE_CFLAGS)
tests_frontends_starpu_mpi_on_rigel_CXXFLAGS = $(STARPU_PROGRAM_CXXFLAGS)
tests_frontends_starpu_mpi_on_rigel_LDFLAGS = $(IN_TREE)
tests_frontends_starpu_mpi_on_rigel_LDADD = $(STARPU_MPI_LIBS)

if HAVE_REFERENCE_STARPU_MPI
check_PROGRAMS += tests/frontends/starpu_mpi/on_starpu
tests_frontends_starpu_mpi_on_starpu_SOURCES = $(STARPU_MPI_PROGRAM_FILES)
tests_frontends_starpu_mpi_on_starpu_CPPFLAGS = -D_GNU_SOURCE -DOMPI_SKIP_MPICXX $(MPI_INCLUDES) \
	$(REFERENCE_STARPU_MPI_CFLAGS:-I%=-isystem %)
tests_frontends_starpu_mpi_on_starpu_CFLAGS = $(BASE_CFLAGS)
tests_frontends_starpu_mpi_on_starpu_CXXFLAGS = $(STARPU_PROGRAM_CXXFLAGS)
tests_frontends_starpu_mpi_on_starpu_LDADD = $(REFERENCE_STARPU_MPI_LIBS) $(MPI_LIBS)
endif
else
tests_starpu_mpi_tests_SOURCES += tests/frontends/mpi/absent.c
endif
