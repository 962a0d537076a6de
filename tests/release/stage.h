/* A scratch folder with the headers as `make install` lays them out. */
#ifndef RIGEL_TESTS_RELEASE_STAGE_H
#define RIGEL_TESTS_RELEASE_STAGE_H

#include "support/shell.h"

#ifndef OTHERS_INCLUDES
#define OTHERS_INCLUDES ""
#endif

/* What pkg-config gives a program, within that folder. */
#define INCLUDES "-Iinclude -Iinclude/rigel/starpu -DOMPI_SKIP_MPICXX " OTHERS_INCLUDES

/* Installs the headers under include/ in a new folder, and changes to it. */
void enter_stage(void);

/* Whether this build can use the installed header: those for CUDA come without it too. */
bool is_usable(const char *header);

#endif
