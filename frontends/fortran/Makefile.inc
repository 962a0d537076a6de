FORTRAN_FILES = \
	frontends/fortran/rigel.F90 \
	frontends/fortran/rigel_arguments.f90 \
	frontends/fortran/rigel_buffers.f90 \
	frontends/fortran/rigel_c.f90 \
	frontends/fortran/rigel_data.f90 \
	frontends/fortran/rigel_elements.f90 \
	frontends/fortran/rigel_errors.f90 \
	frontends/fortran/rigel_here.inc \
	frontends/fortran/rigel_runtime.f90 \
	frontends/fortran/rigel_scopes.f90 \
	frontends/fortran/rigel_tasks.f90 \
	frontends/fortran/rigel_typed.inc \
	frontends/fortran/rigel_views.f90
EXTRA_DIST += $(FORTRAN_FILES) frontends/fortran/rigel_store.f90

if HAVE_FORTRAN
fortrandir = $(pkgincludedir)/fortran
fortran_DATA = $(FORTRAN_FILES)
pkgconfig_DATA += rigel-fortran.pc

# An archive, so that support.c binds to the program's own copy of the CUDA runtime, and so that a
# program which compiles the module itself takes support.c alone from it.
fortranlibdir = $(libdir)
fortranlib_LIBRARIES = librigel-fortran.a
librigel_fortran_a_SOURCES = frontends/fortran/support.c
librigel_fortran_a_CFLAGS = $(AM_CFLAGS) -fPIC
librigel_fortran_a_LIBADD = frontends/fortran/rigel.o

# Compilers agree on no flag for where .mod files go, so each runs in the folder of its output.
FORTRAN_COMPILE = $(AM_V_GEN)$(MKDIR_P) $(@D) && cd $(@D) && \
	$(FC) $(BASE_FCFLAGS) $(FCFLAGS) -o $(@F)
frontends/fortran/rigel.o: $(FORTRAN_FILES)
	$(FORTRAN_COMPILE) $(STRICT_FCFLAGS) -fPIC -c $(abs_srcdir)/frontends/fortran/rigel.F90
CLEANFILES += frontends/fortran/*.mod

if HAVE_HDF5
fortran_DATA += frontends/fortran/rigel_store.f90
librigel_fortran_a_LIBADD += frontends/fortran/rigel_store.o
frontends/fortran/rigel_store.o: frontends/fortran/rigel_store.f90 frontends/fortran/rigel.o
	$(FORTRAN_COMPILE) $(STRICT_FCFLAGS) -fPIC -c $(abs_srcdir)/frontends/fortran/rigel_store.f90
endif

# For programs in the build tree.
FORTRAN_INCLUDES = -I$(abs_builddir)/frontends/fortran -I$(abs_srcdir)/frontends/fortran
FORTRAN_TOP = $(shell realpath -m --relative-to=$(@D) .)
FORTRAN_LIBS = $(FORTRAN_TOP)/librigel-fortran.a -L$(FORTRAN_TOP)/.libs -lrigel \
	-Wl,-rpath,'$$ORIGIN/$(FORTRAN_TOP)/.libs'
FORTRAN_NEEDS = librigel-fortran.a librigel.la

install-data-local: install-fortran-modules
install-fortran-modules: $(librigel_fortran_a_LIBADD)
	$(MKDIR_P) "$(DESTDIR)$(fortrandir)"
	$(INSTALL_DATA) frontends/fortran/*.mod "$(DESTDIR)$(fortrandir)"
uninstall-local: uninstall-fortran-modules
uninstall-fortran-modules:
	rm -f "$(DESTDIR)$(fortrandir)"/rigel*.mod
endif
