SUITES += tests/starpu_data_tests
tests_starpu_data_tests_CPPFLAGS = $(SUITE_INCLUDES) $(STARPU_LAYER_CPPFLAGS)
tests_starpu_data_tests_CFLAGS = $(BASE_CFLAGS)
tests_starpu_data_tests_LDFLAGS = $(IN_TREE)
tests_starpu_data_tests_LDADD = frontends/starpu/librigel-starpu.la $(SUITE_LIBS)
tests_starpu_data_tests_SOURCES = \
	tests/frontends/starpu/data/arrays.c \
	tests/frontends/starpu/data/cells.c \
	tests/frontends/starpu/data/cells.h \
	tests/frontends/starpu/data/contents.c \
	tests/frontends/starpu/data/filters.c \
	tests/frontends/starpu/data/limits.c \
	tests/frontends/starpu/data/shadows.c \
	tests/frontends/starpu/scene.c \
	tests/frontends/starpu/scene.h
