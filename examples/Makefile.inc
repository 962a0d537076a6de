# Programs that are not installed run straight from the build tree, with no libtool wrapper.
IN_TREE = $(AM_LDFLAGS) -no-install

noinst_PROGRAMS += examples/minimal examples/demo examples/merge_sort

examples_minimal_LDADD = librigel.la
examples_minimal_LDFLAGS = $(IN_TREE)

examples_demo_CPPFLAGS = $(CODELET_CPPFLAGS)
examples_demo_LDADD = $(VECTOR_SCALE_LIBS)
examples_demo_LDFLAGS = $(IN_TREE)

examples_merge_sort_LDADD = librigel.la
examples_merge_sort_LDFLAGS = $(IN_TREE)

if HAVE_BLAS
noinst_PROGRAMS += examples/cholesky examples/recursive_cholesky
examples_cholesky_CPPFLAGS = $(CODELET_CPPFLAGS)
examples_cholesky_LDADD = $(CHOLESKY_LIBS)
examples_cholesky_LDFLAGS = $(IN_TREE)

examples_recursive_cholesky_CPPFLAGS = $(CHOLESKY_INCLUDES)
examples_recursive_cholesky_LDADD = $(CHOLESKY_LIBS)
examples_recursive_cholesky_LDFLAGS = $(IN_TREE)
endif

include examples/mistakes/Makefile.inc
