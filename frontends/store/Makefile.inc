if HAVE_HDF5
lib_LTLIBRARIES += librigel-store.la
pkginclude_HEADERS += include/rigel/store.h include/rigel/store.hpp
pkgconfig_DATA += rigel-store.pc

librigel_store_la_CPPFLAGS = $(AM_CPPFLAGS) $(HDF5_INCLUDES)
# librigel is linked as in frontends/mpi/Makefile.inc, and for the same reason.
librigel_store_la_LIBADD = $(HDF5_LIBS)
EXTRA_librigel_store_la_DEPENDENCIES = librigel.la runtime/rigel.map
# nodelete: an exit handler points into the library.
librigel_store_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/runtime/rigel.map \
	-Wl,--no-as-needed,.libs/librigel.so,--as-needed -Wl,-rpath,'$$ORIGIN'
librigel_store_la_SOURCES = \
	frontends/store/bytes.c \
	frontends/store/bytes.h \
	frontends/store/catalog.c \
	frontends/store/catalog.h \
	frontends/store/checkpoint.c \
	frontends/store/checkpoint.h \
	frontends/store/draft.c \
	frontends/store/draft.h \
	frontends/store/entry.c \
	frontends/store/entry.h \
	frontends/store/hdf5_calls.c \
	frontends/store/hdf5_calls.h \
	frontends/store/header.c \
	frontends/store/header.h \
	frontends/store/pending.c \
	frontends/store/pending.h \
	frontends/store/reason.c \
	frontends/store/reason.h \
	frontends/store/restore.c \
	frontends/store/save.c \
	frontends/store/skeleton.c \
	frontends/store/skeleton.h \
	frontends/store/writer.c \
	frontends/store/writer.h

# For programs in the tree.
RIGEL_STORE_LIBS = librigel-store.la librigel.la
endif
