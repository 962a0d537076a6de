if HAVE_MPI
lib_LTLIBRARIES += librigel-mpi.la
pkginclude_HEADERS += include/rigel/mpi.h
pkgconfig_DATA += rigel-mpi.pc

librigel_mpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_INCLUDES)
librigel_mpi_la_CFLAGS = $(AM_CFLAGS) -fno-semantic-interposition
# Given librigel.la, libtool would relink at install, and take this library from the build tree
# meanwhile. The two always share a folder.
librigel_mpi_la_LIBADD = $(MPI_LIBS)
EXTRA_librigel_mpi_la_DEPENDENCIES = librigel.la runtime/rigel.map
# nodelete: an exit handler points into the library.
librigel_mpi_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/runtime/rigel.map \
	-Wl,--no-as-needed,.libs/librigel.so,--as-needed -Wl,-rpath,'$$ORIGIN'
librigel_mpi_la_SOURCES = \
	frontends/mpi/access_check.c \
	frontends/mpi/access_check.h \
	frontends/mpi/borders.c \
	frontends/mpi/borders.h \
	frontends/mpi/collectives.c \
	frontends/mpi/collectives.h \
	frontends/mpi/copies.c \
	frontends/mpi/copies.h \
	frontends/mpi/data.c \
	frontends/mpi/data.h \
	frontends/mpi/divergence.c \
	frontends/mpi/divergence.h \
	frontends/mpi/exchange.c \
	frontends/mpi/exchange.h \
	frontends/mpi/halos.c \
	frontends/mpi/halos.h \
	frontends/mpi/history.c \
	frontends/mpi/history.h \
	frontends/mpi/holds.c \
	frontends/mpi/invalidations.c \
	frontends/mpi/invalidations.h \
	frontends/mpi/lifecycle.c \
	frontends/mpi/matching.c \
	frontends/mpi/matching.h \
	frontends/mpi/messages.c \
	frontends/mpi/node.c \
	frontends/mpi/outcomes.c \
	frontends/mpi/outcomes.h \
	frontends/mpi/overlaps.c \
	frontends/mpi/overlaps.h \
	frontends/mpi/partials.c \
	frontends/mpi/partials.h \
	frontends/mpi/payload.c \
	frontends/mpi/payload.h \
	frontends/mpi/progress.c \
	frontends/mpi/progress.h \
	frontends/mpi/records.c \
	frontends/mpi/records.h \
	frontends/mpi/regions.c \
	frontends/mpi/regions.h \
	frontends/mpi/replicated.c \
	frontends/mpi/replicated.h \
	frontends/mpi/requests.c \
	frontends/mpi/requests.h \
	frontends/mpi/resources.c \
	frontends/mpi/resources.h \
	frontends/mpi/tasks.c \
	frontends/mpi/transfer.c \
	frontends/mpi/transfer.h \
	frontends/mpi/wire.c \
	frontends/mpi/wire.h \
	frontends/mpi/world.c \
	frontends/mpi/world.h

# For programs in the tree.
RIGEL_MPI_LIBS = librigel-mpi.la librigel.la $(MPI_LIBS)
endif
