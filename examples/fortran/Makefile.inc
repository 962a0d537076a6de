EXTRA_DIST += examples/fortran/heat.F90

if HAVE_FORTRAN
noinst_SCRIPTS = examples/fortran/heat
CLEANFILES += examples/fortran/heat examples/fortran/*.mod
examples/fortran/heat: examples/fortran/heat.F90 $(FORTRAN_NEEDS)
	$(FORTRAN_COMPILE) $(STRICT_FCFLAGS) $(FORTRAN_INCLUDES) $(abs_srcdir)/$@.F90 $(FORTRAN_LIBS)
endif
