SUITES += tests/engine_tests
tests_engine_tests_CPPFLAGS = $(SUITE_INCLUDES) $(INTERNAL_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_engine_tests_CFLAGS = $(BASE_CFLAGS)
tests_engine_tests_LDFLAGS = $(IN_TREE) -Wl,--export-dynamic-symbol=rigel_describe_launch
tests_engine_tests_LDADD = $(SUITE_INTERNAL_LIBS)
tests_engine_tests_SOURCES = \
	tests/runtime/engine/capture.c \
	tests/runtime/engine/delivery.c \
	tests/runtime/engine/faults.c \
	tests/runtime/engine/inside.c \
	tests/runtime/engine/inside.h \
	tests/runtime/engine/late_status.c \
	tests/runtime/engine/launches.c \
	tests/runtime/engine/priorities.c \
	tests/runtime/engine/streams.c

if HAVE_CUDA
tests_engine_tests_SOURCES += \
	tests/runtime/engine/described.c \
	tests/runtime/engine/described.h \
	tests/runtime/engine/described_cuda.cu \
	tests/runtime/engine/habits.c \
	tests/runtime/engine/habits.h \
	tests/runtime/engine/habits_cuda.cu
tests_engine_tests_LDADD += tests/runtime/engine/habits_per_thread.o
EXTRA_tests_engine_tests_DEPENDENCIES = tests/runtime/engine/habits_per_thread.o
CLEANFILES += tests/runtime/engine/habits_per_thread.o
tests/runtime/engine/habits_per_thread.o: tests/runtime/engine/habits_cuda.cu
	$(NVCC_COMPILE) $(CUDA_ARCH_FLAGS) --default-stream per-thread $<

tests_engine_tests_LDADD += tests/runtime/engine/described_misfit.o
EXTRA_tests_engine_tests_DEPENDENCIES += tests/runtime/engine/described_misfit.o
CLEANFILES += tests/runtime/engine/described_misfit.o tests/runtime/engine/described.so
check_DATA += tests/runtime/engine/described.so
tests/runtime/engine/described_misfit.o: tests/runtime/engine/described_cuda.cu
	$(NVCC_COMPILE) -DMISFIT -gencode arch=compute_75,code=sm_75 $<
tests/runtime/engine/described.so: tests/runtime/engine/described_cuda.o
	$(AM_V_GEN)$(CC) -shared -pthread -Wl,-Bsymbolic -o $@ $< $(CUDART_LIBS)

# The flawed bodies again, each time with another copy of the CUDA runtime.
FAILURE_PLUGINS = tests/runtime/engine/static_runtime.so tests/runtime/engine/shared_runtime.so
check_DATA += $(FAILURE_PLUGINS)
CLEANFILES += $(FAILURE_PLUGINS)
LINK_FAILURE_PLUGIN = $(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) -shared -pthread -Wl,-Bsymbolic -o $@ \
	tests/support/flawed_cuda.o
tests/runtime/engine/static_runtime.so: tests/support/flawed_cuda.o
	$(LINK_FAILURE_PLUGIN) $(CUDART_LIBS)
tests/runtime/engine/shared_runtime.so: tests/support/flawed_cuda.o
	$(LINK_FAILURE_PLUGIN) $(CUDA_LDFLAGS) -lcudart -lstdc++
endif
