# The same StarPU programs on Rigel and, if it is installed, on StarPU.
STARPU_PROGRAM_FILES = \
	tests/frontends/starpu/portable/acquire.c \
	tests/frontends/starpu/portable/dependencies.c \
	tests/frontends/starpu/portable/designated.cpp \
	tests/frontends/starpu/portable/filters.c \
	tests/frontends/starpu/portable/inconsistent.c \
	tests/frontends/starpu/portable/insert.c \
	tests/frontends/starpu/portable/interfaces.c \
	tests/frontends/starpu/portable/memory.c \
	tests/frontends/starpu/portable/modes.c \
	tests/frontends/starpu/portable/own_interface.c \
	tests/frontends/starpu/portable/program.c \
	tests/frontends/starpu/portable/program.h \
	tests/frontends/starpu/portable/relatives.c \
	tests/frontends/starpu/portable/since_1_4.c \
	tests/frontends/starpu/portable/startup.c \
	tests/frontends/starpu/portable/tasks.c
STARPU_PROGRAM_CXXFLAGS = -std=c++20 -pthread -Wall $(SANITIZER_FLAGS)

check_PROGRAMS += tests/frontends/starpu/portable/on_rigel
tests_frontends_starpu_portable_on_rigel_SOURCES = $(STARPU_PROGRAM_FILES)
tests_frontends_starpu_portable_on_rigel_CPPFLAGS = -D_GNU_SOURCE $(STARPU_LAYER_CPPFLAGS)
tests_frontends_starpu_portable_on_rigel_CFLAGS = $(BASE_CFLAGS)
tests_frontends_starpu_portable_on_rigel_CXXFLAGS = $(STARPU_PROGRAM_CXXFLAGS)
tests_frontends_starpu_portable_on_rigel_LDFLAGS = $(IN_TREE)
tests_frontends_starpu_portable_on_rigel_LDADD = frontends/starpu/librigel-starpu.la $(HWLOC_LIBS)

if HAVE_REFERENCE_STARPU
check_PROGRAMS += tests/frontends/starpu/portable/on_starpu
tests_frontends_starpu_portable_on_starpu_SOURCES = $(STARPU_PROGRAM_FILES)
tests_frontends_starpu_portable_on_starpu_CPPFLAGS = -D_GNU_SOURCE $(REFERENCE_STARPU_CFLAGS:-I%=-isystem %)
tests_frontends_starpu_portable_on_starpu_CFLAGS = $(BASE_CFLAGS)
tests_frontends_starpu_portable_on_starpu_CXXFLAGS = $(STARPU_PROGRAM_CXXFLAGS)
tests_frontends_starpu_portable_on_starpu_LDADD = $(REFERENCE_STARPU_LIBS)
endif

SUITES += tests/starpu_tests
tests_starpu_tests_CPPFLAGS = $(SUITE_INCLUDES)
tests_starpu_tests_CFLAGS = $(BASE_CFLAGS)
tests_starpu_tests_LDFLAGS = $(IN_TREE)
tests_starpu_tests_LDADD = $(SUITE_LIBS)
tests_starpu_tests_SOURCES = tests/frontends/starpu/portable/suite.c

clean-local: clean-starpu-home
clean-starpu-home:
	rm -rf tests/frontends/starpu/portable/home
.PHONY: clean-starpu-home

include tests/frontends/starpu/data/Makefile.inc
