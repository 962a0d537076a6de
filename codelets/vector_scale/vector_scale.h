/* x *= factor, for a vector of floats:
 *
 *     rigel_submit(&vector_scale, .data = {RIGEL_RW(x)}, .arg = RIGEL_VALUE(factor));
 */
#ifndef VECTOR_SCALE_H
#define VECTOR_SCALE_H

#include <rigel.h>

#ifdef __cplusplus
extern "C" {
#endif

extern const rigel_codelet vector_scale;

#ifdef __cplusplus
}
#endif

#endif
