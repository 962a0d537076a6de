EXTRA_DIST += frontends/starpu_mpi/starpu_mpi.map

if HAVE_MPI
# For programs in this tree.
STARPU_MPI_CPPFLAGS = -I$(srcdir)/frontends/starpu_mpi/include $(STARPU_LAYER_CPPFLAGS) \
	$(MPI_INCLUDES) -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX
STARPU_MPI_LIBS = librigel-starpumpi.la frontends/starpu/librigel-starpu.la $(RIGEL_MPI_LIBS) \
	$(HWLOC_LIBS)

# It finds the three libraries under it beside itself, as librigel-starpu finds librigel.
STARPU_MPI_NEEDS = .libs/librigel-starpu.so.0 librigel-mpi.la librigel.la
.libs/librigel-starpu.so.0: frontends/starpu/librigel-starpu.la
	$(AM_V_at)$(MKDIR_P) $(@D) && ln -sf ../frontends/starpu/.libs/$(@F) $@ && touch -c $@

lib_LTLIBRARIES += librigel-starpumpi.la
librigel_starpumpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(STARPU_MPI_CPPFLAGS) -I$(srcdir)/frontends/starpu
librigel_starpumpi_la_CFLAGS = $(AM_CFLAGS) -fno-semantic-interposition
librigel_starpumpi_la_LIBADD = $(MPI_LIBS)
# nodelete: handles point into the library.
librigel_starpumpi_la_LDFLAGS = $(AM_LDFLAGS) -version-info 0:0:0 -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/frontends/starpu_mpi/starpu_mpi.map \
	-Wl,.libs/librigel-starpu.so.0 -Wl,.libs/librigel-mpi.so $(BESIDE_LIBRIGEL)
EXTRA_librigel_starpumpi_la_DEPENDENCIES = frontends/starpu_mpi/starpu_mpi.map $(STARPU_MPI_NEEDS)
librigel_starpumpi_la_SOURCES = \
	frontends/starpu_mpi/batches.c \
	frontends/starpu_mpi/data.c \
	frontends/starpu_mpi/data.h \
	frontends/starpu_mpi/groups.c \
	frontends/starpu_mpi/groups.h \
	frontends/starpu_mpi/insert.c \
	frontends/starpu_mpi/layer.c \
	frontends/starpu_mpi/layer.h \
	frontends/starpu_mpi/messages.c \
	frontends/starpu_mpi/messages.h \
	frontends/starpu_mpi/packing.c \
	frontends/starpu_mpi/packing.h \
	frontends/starpu_mpi/placement.c \
	frontends/starpu_mpi/placement.h \
	frontends/starpu_mpi/plain.c \
	frontends/starpu_mpi/records.c \
	frontends/starpu_mpi/records.h \
	frontends/starpu_mpi/reduction.c \
	frontends/starpu_mpi/reduction.h \
	frontends/starpu_mpi/start.c \
	frontends/starpu_mpi/tags.c

starpu_include_HEADERS += frontends/starpu_mpi/include/starpu_mpi.h
pkgconfig_DATA += frontends/starpu_mpi/rigel-starpumpi.pc \
	frontends/starpu_mpi/rigel-starpumpi-cpu.pc
endif
