SUITES += tests/bindings_tests
tests_bindings_tests_CPPFLAGS = $(SUITE_INCLUDES) -DSOURCE_FOLDER='"$(abs_srcdir)"' \
	-DNVCC_PATH='"$(NVCC)"'
tests_bindings_tests_CFLAGS = $(BASE_CFLAGS)
tests_bindings_tests_LDFLAGS = $(IN_TREE)
tests_bindings_tests_LDADD = $(SUITE_LIBS)
tests_bindings_tests_SOURCES = \
	tests/frontends/fortran/fortran.c \
	tests/frontends/fortran/install.c \
	tests/frontends/fortran/layout.inc

FORTRAN_CASES = \
	tests/frontends/fortran/bodies.f90 \
	tests/frontends/fortran/parents.f90 \
	tests/frontends/fortran/layout.F90 \
	tests/frontends/fortran/cases.F90
EXTRA_DIST += $(FORTRAN_CASES) tests/frontends/fortran/gpu.f90 tests/frontends/fortran/launcher.cu
EXTRA_DIST += tests/frontends/fortran/checkpoints.f90

# The Fortran programs that the suite runs.
if HAVE_FORTRAN
FORTRAN_TEST_COMPILE = $(FORTRAN_COMPILE) -O0 $(FORTRAN_INCLUDES)
FORTRAN_TESTERS = tests/frontends/fortran/cases
check_DATA += $(FORTRAN_TESTERS) examples/fortran/heat
CLEANFILES += $(FORTRAN_TESTERS) tests/frontends/fortran/*.mod
tests/frontends/fortran/cases: $(FORTRAN_CASES) tests/frontends/fortran/layout.inc $(FORTRAN_NEEDS)
	$(FORTRAN_TEST_COMPILE) $(FORTRAN_CASES:%=$(abs_srcdir)/%) $(FORTRAN_LIBS)
if HAVE_HDF5
FORTRAN_TESTERS += tests/frontends/fortran/checkpoints
tests/frontends/fortran/checkpoints: tests/frontends/fortran/checkpoints.f90 $(FORTRAN_NEEDS) librigel-store.la
	$(FORTRAN_TEST_COMPILE) $(abs_srcdir)/$@.f90 $(FORTRAN_LIBS) -lrigel-store
endif
if HAVE_CUDA
FORTRAN_TESTERS += tests/frontends/fortran/gpu
tests/frontends/fortran/gpu: tests/frontends/fortran/gpu.f90 tests/frontends/fortran/launcher.o $(FORTRAN_NEEDS)
	$(FORTRAN_TEST_COMPILE) $(abs_srcdir)/$@.f90 launcher.o $(FORTRAN_LIBS) $(CUDART_LIBS)
endif
endif
