# `make check` runs everything; `make check ONLY=pattern` runs the tests whose names match.
EXTRA_DIST += tests/run
SUITES =
check_LIBRARIES =
check_DATA =

SUITE_INCLUDES = $(CODELET_CPPFLAGS) -I$(srcdir)/tests $(CMOCKA_CFLAGS)
SUITE_LIBS = tests/libsupport.a librigel.la $(CMOCKA_LIBS) $(CUDART_LIBS)
# For programs that reach inside the library.
SUITE_INTERNAL_LIBS = tests/libsupport.a libinternal.la $(CMOCKA_LIBS) $(CUDART_LIBS)
# For those of them that count or refuse its allocations: see support/allocator.h.
WRAP_ALLOCATOR = \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=posix_memalign \
	-Wl,--wrap=strdup,--wrap=free,--wrap=pthread_create,--wrap=pthread_join

if HAVE_TESTS
check_PROGRAMS += $(SUITES)
check_LIBRARIES += tests/libsupport.a
test-programs: $(bin_PROGRAMS) $(noinst_PROGRAMS) $(check_PROGRAMS) $(check_DATA)
else
test-programs:
	@echo "The tests are off: $(tests_cure), and configure again." >&2; exit 1
endif
check-local: test-programs
	@$(srcdir)/tests/run --only '$(ONLY)' $(SUITES)
list-suites:
	@echo $(SUITES)
.PHONY: test-programs list-suites

tests_libsupport_a_CPPFLAGS = $(SUITE_INCLUDES) $(CUDA_CPPFLAGS)
tests_libsupport_a_CFLAGS = $(BASE_CFLAGS)
tests_libsupport_a_SOURCES = \
	tests/support/allocator.c \
	tests/support/allocator.h \
	tests/support/arithmetic.h \
	tests/support/bodies.h \
	tests/support/card.c \
	tests/support/card.h \
	tests/support/codelets.c \
	tests/support/codelets.h \
	tests/support/flawed.h \
	tests/support/hangs.h \
	tests/support/harness.c \
	tests/support/harness.h \
	tests/support/shell.c \
	tests/support/shell.h \
	tests/support/viewer.c \
	tests/support/viewer.h
if HAVE_CUDA
tests_libsupport_a_SOURCES += \
	tests/support/bodies_cuda.cu \
	tests/support/codelets_cuda.cu \
	tests/support/flawed_cuda.cu
endif

include tests/frontends/fortran/Makefile.inc
include tests/cpp/Makefile.inc
include tests/examples/Makefile.inc
include tests/examples/cg/Makefile.inc
include tests/examples/heat/Makefile.inc
include tests/codelets/cholesky/Makefile.inc
include tests/support/fatbins/Makefile.inc
include tests/runtime/Makefile.inc
include tests/docs/Makefile.inc
include tests/frontends/mpi/Makefile.inc
include tests/frontends/store/Makefile.inc
include tests/drivers/Makefile.inc
include tests/release/Makefile.inc
include tests/tools/sph/Makefile.inc
include tests/codelets/sph/Makefile.inc
include tests/frontends/starpu/portable/Makefile.inc
include tests/frontends/starpu/Makefile.inc
include tests/frontends/starpu_mpi/Makefile.inc
