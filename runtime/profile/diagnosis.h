#ifndef RIGEL_PROFILE_DIAGNOSIS_H
#define RIGEL_PROFILE_DIAGNOSIS_H

/* The part of RIGEL_STATS that tells where the time went, and why. */
void diagnosis_print(void);

#endif
