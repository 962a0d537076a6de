SUITES += tests/bindings_tests
tests_bindings_tests_CPPFLAGS = $(SUITE_INCLUDES) -DSOURCE_FOLDER='"$(abs_srcdir)"' \
	-DNVCC_PATH='"$(NVCC)"'
tests_bindings_tests_CFLAGS = $(BASE_CFLAGS)
tests_bindings_tests_LDFLAGS = $(IN_TREE)
tests_bindings_tests_LDADD = $(SUITE_LIBS)
tests_bindings_tests_SOURCES = \
	tests/bindings/fortran.c \
	tests/bindings/install.c \
	tests/bindings/layout.inc

FORTRAN_CASES = tests/bindings/bodies.f90 tests/bindings/layout.F90 tests/bindings/cases.F90
EXTRA_DIST += $(FORTRAN_CASES) tests/bindings/gpu.f90 tests/bindings/launcher.cu

# The Fortran programs that the suite runs.
if HAVE_FORTRAN
FORTRAN_TEST_COMPILE = $(FORTRAN_COMPILE) -O0 $(FORTRAN_INCLUDES)
FORTRAN_TESTERS = tests/bindings/cases
check_DATA += $(FORTRAN_TESTERS) examples/fortran/heat
CLEANFILES += $(FORTRAN_TESTERS) tests/bindings/*.mod
tests/bindings/cases: $(FORTRAN_CASES) tests/bindings/layout.inc $(FORTRAN_NEEDS)
	$(FORTRAN_TEST_COMPILE) $(FORTRAN_CASES:%=$(abs_srcdir)/%) $(FORTRAN_LIBS)
if HAVE_CUDA
FORTRAN_TESTERS += tests/bindings/gpu
tests/bindings/gpu: tests/bindings/gpu.f90 tests/bindings/launcher.o $(FORTRAN_NEEDS)
	$(FORTRAN_TEST_COMPILE) $(abs_srcdir)/$@.f90 launcher.o $(FORTRAN_LIBS) $(CUDART_LIBS)
endif
endif
