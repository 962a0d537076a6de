libinternal_la_SOURCES += \
	drivers/drivers.h \
	drivers/cpu/affinity.c \
	drivers/cpu/affinity.h \
	drivers/cpu/host.c \
	drivers/cpu/quota.c \
	drivers/cpu/quota.h \
	drivers/cuda/nvtx.c \
	drivers/sim/sim.c

if HAVE_CUDA
libinternal_la_SOURCES += \
	drivers/cuda/api.c \
	drivers/cuda/api.h \
	drivers/cuda/backlog.c \
	drivers/cuda/backlog.h \
	drivers/cuda/chains.c \
	drivers/cuda/chains.h \
	drivers/cuda/clock.c \
	drivers/cuda/clock.h \
	drivers/cuda/cuda.c \
	drivers/cuda/described.c \
	drivers/cuda/described.h \
	drivers/cuda/gpu.h \
	drivers/cuda/graphs.c \
	drivers/cuda/graphs.h \
	drivers/cuda/kernel_launch.h \
	drivers/cuda/open.c \
	drivers/cuda/open.h \
	drivers/cuda/ptx.c \
	drivers/cuda/ptx.h \
	drivers/cuda/reduce.c \
	drivers/cuda/reduce.h \
	drivers/cuda/small_copies.c \
	drivers/cuda/small_copies.h \
	drivers/cuda/staging.c \
	drivers/cuda/staging.h
else
libinternal_la_SOURCES += drivers/cuda/absent.c
endif
