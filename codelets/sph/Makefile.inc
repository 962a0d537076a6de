noinst_LIBRARIES += codelets/libsph.a
codelets_libsph_a_CPPFLAGS = $(CODELET_CPPFLAGS) $(MPI_INCLUDES)
# Strict C11 would forbid fused multiply-adds, and make each square root set errno.
codelets_libsph_a_CFLAGS = $(AM_CFLAGS) -ffp-contract=fast -fno-math-errno
codelets_libsph_a_SOURCES = \
	codelets/sph/blocks.c \
	codelets/sph/blocks.h \
	codelets/sph/bodies.h \
	codelets/sph/codelets.c \
	codelets/sph/codelets.h \
	codelets/sph/cpu/gathered.h \
	codelets/sph/cpu/lists.c \
	codelets/sph/cpu/neighbours.c \
	codelets/sph/cpu/neighbours.h \
	codelets/sph/cpu/particles.c \
	codelets/sph/cpu/sweep.h \
	codelets/sph/cpu/sweep_avx2.c \
	codelets/sph/cpu/sweep_avx512.c \
	codelets/sph/cpu/sweep_portable.c \
	codelets/sph/cuts.c \
	codelets/sph/cuts.h \
	codelets/sph/data.h \
	codelets/sph/geometry.c \
	codelets/sph/grid.h \
	codelets/sph/host_task.c \
	codelets/sph/host_task.h \
	codelets/sph/instruments.c \
	codelets/sph/instruments.h \
	codelets/sph/lattice.c \
	codelets/sph/lattice.h \
	codelets/sph/launcher.c \
	codelets/sph/launcher.h \
	codelets/sph/model.c \
	codelets/sph/model.h \
	codelets/sph/one_lane.h \
	codelets/sph/pairs.h \
	codelets/sph/parts.h \
	codelets/sph/physics.h \
	codelets/sph/ranks.c \
	codelets/sph/ranks.h \
	codelets/sph/refuse.h \
	codelets/sph/sensor.c \
	codelets/sph/sensor.h \
	codelets/sph/simulation.c \
	codelets/sph/snapshots.c \
	codelets/sph/snapshots.h \
	codelets/sph/sph.h \
	codelets/sph/step.c \
	codelets/sph/step.h \
	codelets/sph/team.c \
	codelets/sph/team.h
if HAVE_HDF5
codelets_libsph_a_SOURCES += codelets/sph/checkpoint.c codelets/sph/checkpoint.h
endif
if HAVE_CUDA
codelets_libsph_a_SOURCES += \
	codelets/sph/cuda/launch.cuh \
	codelets/sph/cuda/lists.cu \
	codelets/sph/cuda/neighbours.cu \
	codelets/sph/cuda/particles.cu
endif
SPH_LIBS = codelets/libsph.a librigel.la $(CUDART_LIBS) -ldl -lm
