# One program for the tests of profile/ and trace/, which read the same traces.
SUITES += tests/trace_tests
tests_trace_tests_CPPFLAGS = $(SUITE_INCLUDES) -DSOURCE_FOLDER='"$(abs_srcdir)"'
tests_trace_tests_CFLAGS = $(BASE_CFLAGS)
tests_trace_tests_LDFLAGS = $(IN_TREE)
tests_trace_tests_LDADD = $(SUITE_LIBS)
tests_trace_tests_SOURCES = \
	tests/runtime/profile/arrows.c \
	tests/runtime/profile/children.c \
	tests/runtime/profile/reports.c \
	tests/runtime/profile/slices.c \
	tests/runtime/trace/files.c \
	tests/runtime/trace/slow_files.c \
	tests/runtime/trace/timeline.c
EXTRA_DIST += tests/runtime/profile/profiler.c tests/runtime/trace/format1.pftrace

if HAVE_CUDA
check_DATA += tests/runtime/profile/profiler.so
CLEANFILES += tests/runtime/profile/profiler.so
tests/runtime/profile/profiler.so: tests/runtime/profile/profiler.c
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -shared -fPIC $(CUDA_CPPFLAGS) -o $@ $<
endif
