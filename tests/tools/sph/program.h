/* Running rigel-sph as a user does, in a folder of the test's own. */
#ifndef RIGEL_TESTS_SPH_TOOL_PROGRAM_H
#define RIGEL_TESTS_SPH_TOOL_PROGRAM_H

#include "../../../tools/sph/options.h"
#include "support/shell.h"

#include <math.h>

/* 32 particles of water, in a tank whose frames are low and so quick to draw. */
#define PUDDLE "--tank -1,0:3,0.3 --water -1,0:-0.6,0.2 --dp 0.05 "

#define assert_near(got, wanted, within)               \
    if (!(fabs((double)(got) - (wanted)) <= (within))) \
    fail_msg("%s is %g, not %g", #got, (double)(got), (double)(wanted))

/* Parses a command line into `options`. The words last until the next call. */
bool parse(const char *line);
extern struct options options;

/* Enters the scratch folder, and asks for two CPU workers. */
void enter_scratch(void);

/* It must exit with `status`. Gives all that it printed. */
const char *rigel_sph(int status, const char *arguments);

/* Starts the program with its output going to a descriptor, which this closes. */
pid_t start_rigel_sph(const char *arguments, int output);

/* The current folder's entries below `path`, each followed by a space. */
const char *listing(const char *path);

double number_after(const char *text, const char *words);

#endif
