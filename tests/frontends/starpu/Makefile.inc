SUITES += tests/starpu_layer_tests
tests_starpu_layer_tests_CPPFLAGS = $(SUITE_INCLUDES) $(STARPU_LAYER_CPPFLAGS) \
	-DSOURCE_FOLDER='"$(abs_srcdir)"'
tests_starpu_layer_tests_CFLAGS = $(BASE_CFLAGS)
tests_starpu_layer_tests_LDFLAGS = $(IN_TREE) -export-dynamic
tests_starpu_layer_tests_LDADD = frontends/starpu/librigel-starpu.la $(SUITE_LIBS) $(HWLOC_LIBS)
tests_starpu_layer_tests_SOURCES = \
	tests/frontends/starpu/admission.c \
	tests/frontends/starpu/contexts.c \
	tests/frontends/starpu/disk.c \
	tests/frontends/starpu/errors.c \
	tests/frontends/starpu/estimates.c \
	tests/frontends/starpu/gpu.c \
	tests/frontends/starpu/habits.c \
	tests/frontends/starpu/hangs.c \
	tests/frontends/starpu/install.c \
	tests/frontends/starpu/libraries.c \
	tests/frontends/starpu/names.c \
	tests/frontends/starpu/overlap.c \
	tests/frontends/starpu/parallel.c \
	tests/frontends/starpu/paths.c \
	tests/frontends/starpu/races.c \
	tests/frontends/starpu/scene.c \
	tests/frontends/starpu/scene.h \
	tests/frontends/starpu/settings.c \
	tests/frontends/starpu/traffic.c \
	tests/frontends/starpu/two_ints.h \
	tests/frontends/starpu/unloading.c

check_PROGRAMS += tests/frontends/starpu/loader
tests_frontends_starpu_loader_SOURCES = tests/frontends/starpu/loader.c tests/frontends/starpu/plugin.h
tests_frontends_starpu_loader_CPPFLAGS = -D_GNU_SOURCE $(STARPU_LAYER_CPPFLAGS)
tests_frontends_starpu_loader_CFLAGS = $(BASE_CFLAGS)

STARPU_PLUGINS = tests/frontends/starpu/plugin_before.so tests/frontends/starpu/plugin_edited.so
check_DATA += $(STARPU_PLUGINS)
CLEANFILES += $(STARPU_PLUGINS)
EXTRA_DIST += tests/frontends/starpu/plugin.c
$(STARPU_PLUGINS): tests/frontends/starpu/plugin_%.so: tests/frontends/starpu/plugin.c \
		tests/frontends/starpu/plugin.h frontends/starpu/librigel-starpu.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -D_GNU_SOURCE $(STARPU_LAYER_CPPFLAGS) $(BASE_CFLAGS) \
		$(CFLAGS) -DFAILING=fails_$* -shared -fPIC -o $@ $< \
		frontends/starpu/.libs/librigel-starpu.so -Wl,-rpath,'$$ORIGIN/../../../frontends/starpu/.libs'

EXTRA_DIST += tests/frontends/starpu/kernels.cu
if HAVE_CUDA
STARPU_KERNELS_fitting = -gencode arch=compute_75,code=compute_75
STARPU_KERNELS_unfitting = -gencode arch=compute_80,code=sm_80
STARPU_KERNELS = tests/frontends/starpu/fitting.o tests/frontends/starpu/unfitting.o
CLEANFILES += $(STARPU_KERNELS)
$(STARPU_KERNELS): tests/frontends/starpu/%.o: tests/frontends/starpu/kernels.cu
	$(NVCC_COMPILE) $(STARPU_LAYER_CPPFLAGS) -DSTARPU_USE_CUDA -DNAME=$* $(STARPU_KERNELS_$*) $<

check_LIBRARIES += tests/frontends/starpu/libprogram.a
tests_frontends_starpu_libprogram_a_SOURCES = tests/frontends/starpu/kernels.h tests/frontends/starpu/program.c
tests_frontends_starpu_libprogram_a_CPPFLAGS = -D_GNU_SOURCE $(STARPU_LAYER_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_frontends_starpu_libprogram_a_CFLAGS = $(BASE_CFLAGS)
STARPU_PROGRAM_LIBS = tests/frontends/starpu/libprogram.a frontends/starpu/librigel-starpu.la

check_PROGRAMS += tests/frontends/starpu/fitting tests/frontends/starpu/shared \
	tests/frontends/starpu/unfitting tests/frontends/starpu/mixed
tests_frontends_starpu_fitting_SOURCES =
tests_frontends_starpu_fitting_LDFLAGS = $(IN_TREE)
tests_frontends_starpu_fitting_LDADD = tests/frontends/starpu/fitting.o $(STARPU_PROGRAM_LIBS) \
	$(CUDART_LIBS)
tests_frontends_starpu_shared_SOURCES =
tests_frontends_starpu_shared_LDFLAGS = $(IN_TREE)
tests_frontends_starpu_shared_LDADD = tests/frontends/starpu/fitting.o $(STARPU_PROGRAM_LIBS) \
	$(CUDA_LDFLAGS) -lcudart -lstdc++ -ldl
tests_frontends_starpu_unfitting_SOURCES =
tests_frontends_starpu_unfitting_LDFLAGS = $(IN_TREE)
tests_frontends_starpu_unfitting_LDADD = tests/frontends/starpu/unfitting.o $(STARPU_PROGRAM_LIBS) \
	$(CUDART_LIBS)
tests_frontends_starpu_mixed_SOURCES =
tests_frontends_starpu_mixed_LDFLAGS = $(IN_TREE)
tests_frontends_starpu_mixed_LDADD = $(STARPU_KERNELS) $(STARPU_PROGRAM_LIBS) \
	$(CUDART_LIBS)
endif
