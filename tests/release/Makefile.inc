SUITES += tests/release_tests
tests_release_tests_CPPFLAGS = $(SUITE_INCLUDES) -DSOURCE_FOLDER='"$(abs_srcdir)"' \
	-DOTHERS_INCLUDES='"$(HWLOC_CFLAGS:-I%=-isystem %) $(MPI_INCLUDES) $(CUDA_CPPFLAGS)"'
tests_release_tests_CFLAGS = $(BASE_CFLAGS)
tests_release_tests_LDFLAGS = $(IN_TREE)
tests_release_tests_LDADD = $(SUITE_LIBS)
tests_release_tests_SOURCES = \
	tests/release/headers.c \
	tests/release/stage.c \
	tests/release/stage.h \
	tests/release/symbols.c
EXTRA_DIST += tests/release/declared.awk
