SUITES += tests/sph_tool_tests
tests_sph_tool_tests_CFLAGS = $(BASE_CFLAGS)
tests_sph_tool_tests_LDFLAGS = $(IN_TREE)
tests_sph_tool_tests_CPPFLAGS = $(SUITE_INCLUDES) $(PNG_CFLAGS)
tests_sph_tool_tests_LDADD = $(SUITE_LIBS)
if HAVE_PNG
tests_sph_tool_tests_SOURCES = \
	tests/tools/sph/files.c \
	tests/tools/sph/measurements.c \
	tests/tools/sph/options.c \
	tests/tools/sph/program.c \
	tests/tools/sph/program.h \
	tests/tools/sph/ranks.c \
	tests/tools/sph/resume.c \
	tests/tools/sph/runs.c \
	tests/tools/sph/scores.c \
	tests/tools/sph/spacing.c
tests_sph_tool_tests_LDADD += $(SPH_TOOL_LIBS)
else
tests_sph_tool_tests_SOURCES = tests/tools/sph/absent.c
endif
