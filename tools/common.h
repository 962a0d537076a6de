/* What the subcommands of `rigel` share: starting Rigel, and refusing a command line. */
#ifndef RIGEL_TOOLS_COMMON_H
#define RIGEL_TOOLS_COMMON_H

#include <rigel.h>

enum {
    EXIT_TROUBLE = 2 /* bad usage or input; 1 is an answer */
};

/* rigel_init, but it leaves the files of RIGEL_TRACE and RIGEL_GRAPH as they are. */
rigel_status init_without_files(const rigel_config *config);

/* The value of a variable that this has kept from Rigel, or NULL. */
const char *withheld_setting(const char *name);

/* The subcommand whose --help a usage error points to; NULL for that of `rigel` itself. */
extern const char *command_name;

/* Prints the complaint and a pointer to --help. Returns EXIT_TROUBLE. */
int usage_error(const char *complaint, const char *word);

#endif
