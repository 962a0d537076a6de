/* The subcommands of `rigel`. Each gets the words after its name, and returns the exit status. */
#ifndef RIGEL_TOOLS_COMMANDS_H
#define RIGEL_TOOLS_COMMANDS_H

#include <rigel.h>

enum {
    EXIT_TROUBLE = 2 /* bad usage or input; 1 is an answer */
};

int command_info(int count, char **words);
int command_inspect(int count, char **words);
int command_timeline(int count, char **words);

/* rigel_init, but it leaves the files of RIGEL_TRACE and RIGEL_GRAPH as they are. */
rigel_status init_without_files(const rigel_config *config);

/* The value of a variable that this has kept from Rigel, or NULL. */
const char *withheld_setting(const char *name);

/* Prints the complaint and a pointer to --help. Returns EXIT_TROUBLE. */
int usage_error(const char *complaint, const char *word);

#endif
