dist_man_MANS = man/rigel.1 man/rigel.7
if HAVE_PNG
dist_man_MANS += man/rigel-sph.1
endif
EXTRA_DIST += man/rigel-sph.1
