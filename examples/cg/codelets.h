/* The three operations of the solver, on strips of a grid of doubles. */
#ifndef CG_CODELETS_H
#define CG_CODELETS_H

#include <rigel.h>

#ifdef __cplusplus
extern "C" {
#endif

/* y = 4 x + weight * (the four neighbours in x)
 * Data: W y, R the halo of x. Argument: the stencil_settings of cells.h. */
extern const rigel_codelet cg_stencil;

/* sum += x . y
 * Data: R x, R y, REDUCE sum. */
extern const rigel_codelet cg_dot;

/* y += sign * numerator / denominator * x
 * Data: RW y, R x, R numerator, R denominator. Argument: the sign, a double. */
extern const rigel_codelet cg_axpy;

#ifdef __cplusplus
}
#endif

#endif
