CODELET_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/codelets $(CUDA_CPPFLAGS)

noinst_LIBRARIES += codelets/libvector_scale.a
codelets_libvector_scale_a_SOURCES = \
	codelets/vector_scale/vector_scale.c \
	codelets/vector_scale/vector_scale.h
if HAVE_CUDA
codelets_libvector_scale_a_SOURCES += codelets/vector_scale/vector_scale_cuda.cu
endif
VECTOR_SCALE_LIBS = codelets/libvector_scale.a librigel.la $(CUDART_LIBS)
