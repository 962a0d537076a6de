noinst_PROGRAMS += examples/cg/cg
examples_cg_cg_SOURCES = \
	examples/cg/cells.h \
	examples/cg/codelets.c \
	examples/cg/codelets.h \
	examples/cg/main.c
if HAVE_CUDA
examples_cg_cg_SOURCES += examples/cg/kernels.cu
endif
examples_cg_cg_LDADD = librigel.la $(CUDART_LIBS) -lm
examples_cg_cg_LDFLAGS = $(IN_TREE)
