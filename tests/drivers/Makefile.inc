SUITES += tests/driver_tests
tests_driver_tests_CPPFLAGS = $(SUITE_INCLUDES) -I$(srcdir)/drivers $(HWLOC_CFLAGS) $(CUDA_CPPFLAGS)
tests_driver_tests_CFLAGS = $(BASE_CFLAGS)
tests_driver_tests_LDFLAGS = $(IN_TREE) -Wl,--wrap=hwloc_topology_init,--wrap=hwloc_topology_load \
	-Wl,--wrap=sched_getaffinity,--wrap=sched_setaffinity
tests_driver_tests_LDADD = $(SUITE_INTERNAL_LIBS)
tests_driver_tests_SOURCES = tests/drivers/cpu/cpus.c tests/drivers/cpu/quota.c

if HAVE_CUDA
tests_driver_tests_SOURCES += \
	tests/drivers/cuda/cuda_calls.c \
	tests/drivers/cuda/cuda_chains.c \
	tests/drivers/cuda/cuda_start.c \
	tests/drivers/cuda/mock.h \
	tests/drivers/cuda/mock_program.c \
	tests/drivers/cuda/mock_program.h

MOCK_CUDA = tests/drivers/cuda/libcuda.so.1
MOCK_CUDA_FILES = $(srcdir)/tests/drivers/cuda/mock_calls.c \
	$(srcdir)/tests/drivers/cuda/mock_state.c \
	$(srcdir)/tests/drivers/cuda/mock.h $(srcdir)/tests/drivers/cuda/mock_state.h
EXTRA_tests_driver_tests_DEPENDENCIES = $(MOCK_CUDA)
CLEANFILES += $(MOCK_CUDA)
$(MOCK_CUDA): $(MOCK_CUDA_FILES)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -D_GNU_SOURCE $(CUDA_CPPFLAGS) $(BASE_CFLAGS) $(CFLAGS) \
		-Wno-unused-parameter -fPIC -fvisibility=hidden -shared -Wl,-soname,libcuda.so.1 \
		-o $@ $(filter %.c,$^)
endif
EXTRA_DIST += tests/drivers/cuda/mock_calls.c tests/drivers/cuda/mock_state.c \
	tests/drivers/cuda/mock_state.h
