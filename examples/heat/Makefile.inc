noinst_PROGRAMS += examples/heat/heat
examples_heat_heat_SOURCES = \
	examples/heat/cells.h \
	examples/heat/main.c
if HAVE_CUDA
examples_heat_heat_SOURCES += examples/heat/kernels.cu
endif
examples_heat_heat_LDADD = librigel.la $(CUDART_LIBS) -lm
examples_heat_heat_LDFLAGS = $(IN_TREE)
