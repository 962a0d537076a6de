/* The subcommands of `rigel`. Each gets the words after its name, and returns the exit status. */
#ifndef RIGEL_TOOLS_COMMANDS_H
#define RIGEL_TOOLS_COMMANDS_H

enum {
    EXIT_TROUBLE = 2 /* bad usage or input; 1 is an answer */
};

int command_info(int count, char **words);
int command_inspect(int count, char **words);

/* Prints the complaint and a pointer to --help. Returns EXIT_TROUBLE. */
int usage_error(const char *complaint, const char *word);

#endif
