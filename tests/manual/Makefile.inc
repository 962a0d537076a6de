SUITES += tests/manual_tests
tests_manual_tests_CPPFLAGS = $(SUITE_INCLUDES) -DSOURCE_FOLDER='"$(abs_srcdir)"'
tests_manual_tests_CFLAGS = $(BASE_CFLAGS)
tests_manual_tests_LDFLAGS = $(IN_TREE)
tests_manual_tests_LDADD = $(SUITE_LIBS)
tests_manual_tests_SOURCES = \
	tests/manual/blocks.c \
	tests/manual/blocks.h \
	tests/manual/index.c \
	tests/manual/links.c \
	tests/manual/manual.c \
	tests/manual/manual.h \
	tests/manual/samples.c \
	tests/manual/settings.c \
	tests/manual/tools.c
EXTRA_DIST += tests/manual/calls.awk tests/manual/context tests/manual/install.sh

clean-local: clean-manual-install
clean-manual-install:
	rm -rf tests/manual/installed
.PHONY: clean-manual-install
