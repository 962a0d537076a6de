# Headers only, so each front end gets a private copy of what it uses, and exports none of it.
EXTRA_DIST += \
	frontends/common/buffers.h \
	frontends/common/calls.h \
	frontends/common/hash.h \
	frontends/common/intern.h \
	frontends/common/macros.h \
	frontends/common/memory.h
