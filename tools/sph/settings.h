/* The file that says how the results beside it were made.
 *
 * Each line that is no comment is an option, with every default spelled out, so together they are a
 * command line that repeats the run. The comments have the version and what followed from them. */
#ifndef RIGEL_SPH_SETTINGS_H
#define RIGEL_SPH_SETTINGS_H

#include "folder.h"
#include "options.h"

#define NOT_FINISHED "# Not finished"

/* `ending` says how the run ended, or is NULL at its start. */
bool write_settings(const struct folder *folder, const struct options *options,
                    const sph_state *state, const char *ending);

/* The lines of that file which are options, to be freed; NULL without memory. */
char *settings_as_text(const struct options *options, const sph_state *state);

/* Whether two such texts have the same options, whatever their comments. If not, the message names
 * a difference, and `source` as the origin of `earlier`. */
bool settings_match(const char *earlier, const char *now, const char *source);

#endif
