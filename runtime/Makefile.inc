# The tests link the same objects without the version script, to reach inside and to fail mallocs.
noinst_LTLIBRARIES += libinternal.la
INTERNAL_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/runtime -I$(srcdir)/drivers
libinternal_la_CPPFLAGS = $(INTERNAL_CPPFLAGS) $(HWLOC_CFLAGS) $(CUDA_CPPFLAGS)
libinternal_la_CFLAGS = $(AM_CFLAGS) -fno-semantic-interposition
libinternal_la_LIBADD = $(HWLOC_LIBS)

# nodelete: thread-exit and fork handlers point into the library.
lib_LTLIBRARIES = librigel.la
librigel_la_SOURCES =
librigel_la_LIBADD = libinternal.la
librigel_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/runtime/rigel.map
EXTRA_librigel_la_DEPENDENCIES = runtime/rigel.map
EXTRA_DIST += runtime/rigel.map

libinternal_la_SOURCES = \
	runtime/base/bell.c \
	runtime/base/bell.h \
	runtime/base/cause.c \
	runtime/base/cause.h \
	runtime/base/clock.h \
	runtime/base/compiler.h \
	runtime/base/list.h \
	runtime/base/lock.c \
	runtime/base/lock.h \
	runtime/base/log.c \
	runtime/base/log.h \
	runtime/base/parse.c \
	runtime/base/parse.h \
	runtime/base/pool.c \
	runtime/base/pool.h \
	runtime/base/settings.c \
	runtime/base/settings.h \
	runtime/base/sized.c \
	runtime/base/sized.h \
	runtime/base/status.c \
	runtime/base/status.h \
	runtime/base/text.c \
	runtime/base/text.h \
	runtime/base/thread.c \
	runtime/base/thread.h \
	runtime/caller.c \
	runtime/copies.c \
	runtime/data/coherence.c \
	runtime/data/coherence.h \
	runtime/data/custom.c \
	runtime/data/custom.h \
	runtime/data/handle.c \
	runtime/data/handle.h \
	runtime/data/memory.c \
	runtime/data/memory.h \
	runtime/data/parking.c \
	runtime/data/parking.h \
	runtime/data/pinned.c \
	runtime/data/pinned.h \
	runtime/data/privates.c \
	runtime/data/privates.h \
	runtime/data/reductions.c \
	runtime/data/transfer.c \
	runtime/data/transfer.h \
	runtime/data/view.c \
	runtime/data/view.h \
	runtime/device/device.c \
	runtime/device/device.h \
	runtime/device/driver.h \
	runtime/device/fatbin.c \
	runtime/device/fatbin.h \
	runtime/device/host.h \
	runtime/device/kernels.c \
	runtime/device/kernels.h \
	runtime/device/objects.c \
	runtime/device/objects.h \
	runtime/entry.c \
	runtime/entry.h \
	runtime/events.c \
	runtime/graph/codelet.c \
	runtime/graph/codelet.h \
	runtime/graph/deadlock.c \
	runtime/graph/deadlock.h \
	runtime/graph/event.c \
	runtime/graph/event.h \
	runtime/graph/graph.c \
	runtime/graph/graph.h \
	runtime/graph/hold.c \
	runtime/graph/hold.h \
	runtime/graph/order.c \
	runtime/graph/order.h \
	runtime/graph/regroup.c \
	runtime/graph/regroup.h \
	runtime/graph/search.c \
	runtime/graph/search.h \
	runtime/graph/task.c \
	runtime/graph/task.h \
	runtime/graph/wait.c \
	runtime/graph/wait.h \
	runtime/handles.c \
	runtime/holds.c \
	runtime/info.c \
	runtime/lifecycle.c \
	runtime/outside.c \
	runtime/recording.c \
	runtime/recording.h \
	runtime/sched/backup.c \
	runtime/sched/backup.h \
	runtime/sched/body.c \
	runtime/sched/body.h \
	runtime/sched/checks.c \
	runtime/sched/checks.h \
	runtime/sched/chores.c \
	runtime/sched/chores.h \
	runtime/sched/dispatch.c \
	runtime/sched/dispatch.h \
	runtime/sched/dump.c \
	runtime/sched/dump.h \
	runtime/sched/engine.c \
	runtime/sched/engine.h \
	runtime/sched/estimate.c \
	runtime/sched/estimate.h \
	runtime/sched/exclusion.c \
	runtime/sched/exclusion.h \
	runtime/sched/execute.c \
	runtime/sched/execute.h \
	runtime/sched/expiry.c \
	runtime/sched/expiry.h \
	runtime/sched/findings.c \
	runtime/sched/findings.h \
	runtime/sched/foresight.c \
	runtime/sched/foresight.h \
	runtime/sched/issue.c \
	runtime/sched/locals.c \
	runtime/sched/locals.h \
	runtime/sched/loss.c \
	runtime/sched/mover.c \
	runtime/sched/peers.c \
	runtime/sched/peers.h \
	runtime/sched/placement.c \
	runtime/sched/placement.h \
	runtime/sched/queue.c \
	runtime/sched/queue.h \
	runtime/sched/stall.c \
	runtime/sched/stall.h \
	runtime/sched/stats.c \
	runtime/sched/stats.h \
	runtime/sched/timing.c \
	runtime/sched/timing.h \
	runtime/sched/watchdog.c \
	runtime/sched/watchdog.h \
	runtime/sched/workers.c \
	runtime/sched/workers.h \
	runtime/shapes.c \
	runtime/stretch.c \
	runtime/stretch.h \
	runtime/submit.c
