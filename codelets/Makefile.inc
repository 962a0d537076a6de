CODELET_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/codelets $(CUDA_CPPFLAGS)

noinst_LIBRARIES += codelets/libvector_scale.a
codelets_libvector_scale_a_SOURCES = \
	codelets/vector_scale/check.h \
	codelets/vector_scale/vector_scale.c \
	codelets/vector_scale/vector_scale.h
if HAVE_CUDA
codelets_libvector_scale_a_SOURCES += codelets/vector_scale/vector_scale_cuda.cu
endif
VECTOR_SCALE_LIBS = codelets/libvector_scale.a librigel.la $(CUDART_LIBS)

if HAVE_BLAS
noinst_LIBRARIES += codelets/libcholesky.a
CHOLESKY_INCLUDES = $(CODELET_CPPFLAGS) $(BLAS_INCLUDES)
codelets_libcholesky_a_CPPFLAGS = $(CHOLESKY_INCLUDES)
codelets_libcholesky_a_SOURCES = \
	codelets/cholesky/cholesky.c \
	codelets/cholesky/cholesky.h \
	codelets/cholesky/operands.h \
	codelets/cholesky/sample.c \
	codelets/cholesky/sample.h \
	codelets/cholesky/tiles.c \
	codelets/cholesky/tiles.h
CHOLESKY_LIBS = codelets/libcholesky.a librigel.la $(BLAS_LIBS) -lm
if HAVE_CUDA_BLAS
codelets_libcholesky_a_SOURCES += codelets/cholesky/tiles_cuda.c
CHOLESKY_LIBS += $(CUDART_LIBS) -lcusolver -lcublas
endif
if HAVE_MPI
noinst_LIBRARIES += codelets/libcholesky_mpi.a
codelets_libcholesky_mpi_a_CPPFLAGS = $(CHOLESKY_INCLUDES) $(MPI_INCLUDES)
codelets_libcholesky_mpi_a_SOURCES = \
	codelets/cholesky/distributed.c \
	codelets/cholesky/distributed.h
CHOLESKY_MPI_LIBS = codelets/libcholesky_mpi.a $(CHOLESKY_LIBS) $(RIGEL_MPI_LIBS)
endif
endif

include codelets/sph/Makefile.inc
