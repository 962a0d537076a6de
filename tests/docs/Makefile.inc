SUITES += tests/manual_tests
tests_manual_tests_CPPFLAGS = $(SUITE_INCLUDES) -DSOURCE_FOLDER='"$(abs_srcdir)"'
tests_manual_tests_CFLAGS = $(BASE_CFLAGS)
tests_manual_tests_LDFLAGS = $(IN_TREE)
tests_manual_tests_LDADD = $(SUITE_LIBS)
tests_manual_tests_SOURCES = \
	tests/docs/blocks.c \
	tests/docs/blocks.h \
	tests/docs/index.c \
	tests/docs/links.c \
	tests/docs/manual.c \
	tests/docs/manual.h \
	tests/docs/samples.c \
	tests/docs/settings.c \
	tests/docs/tools.c
EXTRA_DIST += tests/docs/calls.awk tests/docs/context tests/docs/install.sh

clean-local: clean-manual-install
clean-manual-install:
	rm -rf tests/docs/installed
.PHONY: clean-manual-install
