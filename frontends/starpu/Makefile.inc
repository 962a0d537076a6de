# For programs in this tree. They define STARPU_USE_CUDA themselves if they want it.
STARPU_LAYER_CPPFLAGS = -I$(srcdir)/frontends/starpu/include $(HWLOC_CFLAGS)

# The library finds librigel beside itself. If libtool knew of that dependency, `make install` would
# link it again in the build tree, under any program that is starting.
BESIDE_LIBRIGEL = -Wl,.libs/librigel.so -Wl,-rpath,'$$ORIGIN'
frontends/starpu/.libs/librigel.so.0: librigel.la
	$(AM_V_at)$(MKDIR_P) $(@D) && ln -sf ../../../.libs/$(@F) $@ && touch -c $@

lib_LTLIBRARIES += frontends/starpu/librigel-starpu.la
frontends_starpu_librigel_starpu_la_CPPFLAGS = $(AM_CPPFLAGS) $(STARPU_LAYER_CPPFLAGS) \
	-I$(srcdir)/frontends/starpu
frontends_starpu_librigel_starpu_la_CFLAGS = $(AM_CFLAGS) -fno-semantic-interposition
frontends_starpu_librigel_starpu_la_LIBADD = $(HWLOC_LIBS)
# nodelete: Rigel's codelets and the fork handler point into the library.
frontends_starpu_librigel_starpu_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/frontends/starpu/starpu.map $(BESIDE_LIBRIGEL)
EXTRA_frontends_starpu_librigel_starpu_la_DEPENDENCIES = frontends/starpu/starpu.map \
	frontends/starpu/.libs/librigel.so.0
EXTRA_DIST += frontends/starpu/starpu.map

frontends_starpu_librigel_starpu_la_SOURCES = \
	frontends/starpu/acquire.c \
	frontends/starpu/base/call_site.h \
	frontends/starpu/base/clock.c \
	frontends/starpu/base/contexts.c \
	frontends/starpu/base/contexts.h \
	frontends/starpu/base/cuda.c \
	frontends/starpu/base/cuda.h \
	frontends/starpu/base/descriptor.h \
	frontends/starpu/base/disk.c \
	frontends/starpu/base/environment.c \
	frontends/starpu/base/environment.h \
	frontends/starpu/base/events.c \
	frontends/starpu/base/events.h \
	frontends/starpu/base/frame.c \
	frontends/starpu/base/frame.h \
	frontends/starpu/base/hashes.c \
	frontends/starpu/base/hints.c \
	frontends/starpu/base/internal_task.c \
	frontends/starpu/base/internal_task.h \
	frontends/starpu/base/layer.h \
	frontends/starpu/base/loaded.c \
	frontends/starpu/base/loaded.h \
	frontends/starpu/base/mixing.c \
	frontends/starpu/base/mixing.h \
	frontends/starpu/base/parallel_workers.c \
	frontends/starpu/base/profiling.c \
	frontends/starpu/base/profiling.h \
	frontends/starpu/base/report.c \
	frontends/starpu/base/report.h \
	frontends/starpu/base/sites.c \
	frontends/starpu/base/sites.h \
	frontends/starpu/base/state.c \
	frontends/starpu/base/state.h \
	frontends/starpu/base/table.c \
	frontends/starpu/base/table.h \
	frontends/starpu/base/workers.c \
	frontends/starpu/base/workers.h \
	frontends/starpu/cuda_libraries.c \
	frontends/starpu/cuda_libraries.h \
	frontends/starpu/hooks.c \
	frontends/starpu/hooks.h \
	frontends/starpu/init.c \
	frontends/starpu/settings.c \
	frontends/starpu/settings.h \
	frontends/starpu/tasks/admission.c \
	frontends/starpu/tasks/admission.h \
	frontends/starpu/tasks/body.c \
	frontends/starpu/tasks/body.h \
	frontends/starpu/tasks/bound.c \
	frontends/starpu/tasks/bound.h \
	frontends/starpu/tasks/build.c \
	frontends/starpu/tasks/build.h \
	frontends/starpu/tasks/codelet.c \
	frontends/starpu/tasks/codelet.h \
	frontends/starpu/tasks/codelet_table.c \
	frontends/starpu/tasks/codelet_table.h \
	frontends/starpu/tasks/current_task.c \
	frontends/starpu/tasks/dependencies.c \
	frontends/starpu/tasks/dependencies.h \
	frontends/starpu/tasks/estimates.c \
	frontends/starpu/tasks/estimates.h \
	frontends/starpu/tasks/helper_tasks.c \
	frontends/starpu/tasks/insert.c \
	frontends/starpu/tasks/insert.h \
	frontends/starpu/tasks/job.c \
	frontends/starpu/tasks/job.h \
	frontends/starpu/tasks/packing.c \
	frontends/starpu/tasks/packing.h \
	frontends/starpu/tasks/pause.c \
	frontends/starpu/tasks/pause.h \
	frontends/starpu/tasks/placement.c \
	frontends/starpu/tasks/placement.h \
	frontends/starpu/tasks/postpone.c \
	frontends/starpu/tasks/postpone.h \
	frontends/starpu/tasks/prologue.c \
	frontends/starpu/tasks/prologue.h \
	frontends/starpu/tasks/reduction.c \
	frontends/starpu/tasks/reduction.h \
	frontends/starpu/tasks/submit.c \
	frontends/starpu/tasks/submit.h \
	frontends/starpu/tasks/sync_point.c \
	frontends/starpu/tasks/sync_point.h \
	frontends/starpu/tasks/tag_gate.c \
	frontends/starpu/tasks/tag_gate.h \
	frontends/starpu/tasks/tags.c \
	frontends/starpu/tasks/tags.h \
	frontends/starpu/tasks/task.c \
	frontends/starpu/tasks/task_list.c \
	frontends/starpu/tasks/task_submit.c \
	frontends/starpu/tasks/task_submit.h \
	frontends/starpu/tasks/team.c \
	frontends/starpu/tasks/team.h \
	frontends/starpu/tasks/usage.c \
	frontends/starpu/tasks/usage.h \
	frontends/starpu/tasks/values.c \
	frontends/starpu/tasks/waiting.c \
	frontends/starpu/tasks/worker_order.c \
	frontends/starpu/tasks/worker_order.h \
	frontends/starpu/unload.c \
	frontends/starpu/wrappers.c

starpu_includedir = $(pkgincludedir)/starpu
starpu_include_HEADERS = \
	frontends/starpu/include/starpu.h \
	frontends/starpu/include/starpu_bound.h \
	frontends/starpu/include/starpu_config.h \
	frontends/starpu/include/starpu_cublas.h \
	frontends/starpu/include/starpu_cublasLt.h \
	frontends/starpu/include/starpu_cublas_v2.h \
	frontends/starpu/include/starpu_cuda.h \
	frontends/starpu/include/starpu_cusolver.h \
	frontends/starpu/include/starpu_data.h \
	frontends/starpu/include/starpu_data_filters.h \
	frontends/starpu/include/starpu_data_interfaces.h \
	frontends/starpu/include/starpu_disk.h \
	frontends/starpu/include/starpu_fxt.h \
	frontends/starpu/include/starpu_hash.h \
	frontends/starpu/include/starpu_helper.h \
	frontends/starpu/include/starpu_heteroprio.h \
	frontends/starpu/include/starpu_parallel_worker.h \
	frontends/starpu/include/starpu_perfmodel.h \
	frontends/starpu/include/starpu_profiling.h \
	frontends/starpu/include/starpu_rand.h \
	frontends/starpu/include/starpu_rigel.h \
	frontends/starpu/include/starpu_rigel_missing.h \
	frontends/starpu/include/starpu_rigel_site.h \
	frontends/starpu/include/starpu_rigel_unload.h \
	frontends/starpu/include/starpu_sched_ctx.h \
	frontends/starpu/include/starpu_scheduler.h \
	frontends/starpu/include/starpu_stdlib.h \
	frontends/starpu/include/starpu_task.h \
	frontends/starpu/include/starpu_task_dep.h \
	frontends/starpu/include/starpu_task_list.h \
	frontends/starpu/include/starpu_task_util.h \
	frontends/starpu/include/starpu_thread.h \
	frontends/starpu/include/starpu_thread_util.h \
	frontends/starpu/include/starpu_util.h \
	frontends/starpu/include/starpu_worker.h

starpu_with_cudadir = $(starpu_includedir)/with_cuda
starpu_with_cuda_HEADERS = frontends/starpu/include/with_cuda/starpu_rigel_with_cuda.h

starpu_with_mpidir = $(starpu_includedir)/with_mpi
starpu_with_mpi_HEADERS = frontends/starpu/include/with_mpi/starpu_rigel_with_mpi.h
starpu_schedulersdir = $(starpu_includedir)/schedulers
starpu_schedulers_HEADERS = frontends/starpu/include/schedulers/starpu_heteroprio.h

pkgconfig_DATA += frontends/starpu/rigel-starpu.pc frontends/starpu/rigel-starpu-cpu.pc

# StarPU's own names, in two folders that no build searches unless it is told to.
EXTRA_DIST += frontends/starpu/make_prefix.sh
STARPU_PREFIXES = rigel-starpu rigel-starpu-cpu
install-starpu-prefixes:
	for name in $(STARPU_PREFIXES); do \
		$(srcdir)/frontends/starpu/make_prefix.sh $$name "$(DESTDIR)$(libdir)" \
			"$(DESTDIR)$(starpu_includedir)" "$(DESTDIR)$(pkgconfigdir)" || exit; \
	done
uninstall-starpu-prefixes:
	for name in $(STARPU_PREFIXES); do rm -rf "$(DESTDIR)$(libdir)/$$name"; done
.PHONY: install-starpu-prefixes uninstall-starpu-prefixes
