SUITES += tests/sph_tests
tests_sph_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_sph_tests_CFLAGS = $(BASE_CFLAGS)
tests_sph_tests_LDFLAGS = $(IN_TREE)
tests_sph_tests_LDADD = $(SUITE_LIBS) $(SPH_LIBS)
tests_sph_tests_SOURCES = \
	tests/codelets/sph/agreement.c \
	tests/codelets/sph/errors.c \
	tests/codelets/sph/probes.c \
	tests/codelets/sph/reference.c \
	tests/codelets/sph/scenes.c \
	tests/codelets/sph/scenes.h \
	tests/codelets/sph/water.c
