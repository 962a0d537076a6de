SUITES += tests/cholesky_tests
tests_cholesky_tests_CFLAGS = $(BASE_CFLAGS)
tests_cholesky_tests_LDFLAGS = $(IN_TREE)
tests_cholesky_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_cholesky_tests_LDADD = $(SUITE_LIBS)
if HAVE_BLAS
tests_cholesky_tests_SOURCES = tests/codelets/cholesky/factor.c
tests_cholesky_tests_LDADD += $(CHOLESKY_LIBS)
else
tests_cholesky_tests_SOURCES = tests/codelets/cholesky/absent.c
endif
