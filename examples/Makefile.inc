# Programs that are not installed run straight from the build tree, with no libtool wrapper.
IN_TREE = $(AM_LDFLAGS) -no-install

noinst_PROGRAMS += examples/minimal examples/demo

examples_minimal_LDADD = librigel.la
examples_minimal_LDFLAGS = $(IN_TREE)

examples_demo_CPPFLAGS = $(CODELET_CPPFLAGS)
examples_demo_LDADD = $(VECTOR_SCALE_LIBS)
examples_demo_LDFLAGS = $(IN_TREE)

include examples/mistakes/Makefile.inc
