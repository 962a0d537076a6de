/* The subcommands of `rigel`. Each gets the words after its name, and returns the exit status. */
#ifndef RIGEL_TOOLS_COMMANDS_H
#define RIGEL_TOOLS_COMMANDS_H

int command_info(int count, char **words);
int command_inspect(int count, char **words);
int command_timeline(int count, char **words);

#endif
