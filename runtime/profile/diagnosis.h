/* The last part of RIGEL_STATS: idle times, the critical path, and a sentence on what limited the
 * run. The thread that shuts Rigel down prints it, once all tasks have ended. */
#ifndef RIGEL_PROFILE_DIAGNOSIS_H
#define RIGEL_PROFILE_DIAGNOSIS_H

void diagnosis_print(void);

#endif
