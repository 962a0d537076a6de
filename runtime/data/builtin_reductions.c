#include "data/builtin_reductions.h"

#include <math.h>

/* Defines both functions for one type. Their `arg` is the rigel_operation. Sums are made in the
 * type `Wrapping`, whose overflow is defined. A NaN wins every minimum and maximum. */
#define DEFINE_REDUCTIONS(name, Number, Wrapping, least, most)                                    \
    static void identity_##name(const rigel_buffer *buffer, void *arg) {                          \
        typedef Number number;                                                                    \
        rigel_operation operation = (rigel_operation)(uintptr_t)arg;                              \
        number identity = operation == RIGEL_SUM ? 0 : operation == RIGEL_MIN ? (most) : (least); \
        for (size_t row = 0; row < buffer->ny * buffer->nz; row++)                                \
            for (size_t i = 0; i < buffer->nx * buffer->element_size / sizeof identity; i++)      \
                ((number *)shape_row(buffer, row))[i] = identity;                                 \
    }                                                                                             \
    static void combine_##name(const rigel_buffer *into, const rigel_buffer *from, void *arg) {   \
        typedef Number number;                                                                    \
        rigel_operation operation = (rigel_operation)(uintptr_t)arg;                              \
        for (size_t row = 0; row < into->ny * into->nz; row++) {                                  \
            number *a = shape_row(into, row);                                                     \
            const number *b = shape_row(from, row);                                               \
            for (size_t i = 0; i < into->nx * into->element_size / sizeof *a; i++) {              \
                if (operation == RIGEL_SUM)                                                       \
                    a[i] = (number)((Wrapping)a[i] + (Wrapping)b[i]);                             \
                else if (isnan((double)b[i]) ||                                                   \
                         (operation == RIGEL_MIN ? b[i] < a[i] : b[i] > a[i]))                    \
                    a[i] = b[i];                                                                  \
            }                                                                                     \
        }                                                                                         \
    }

DEFINE_REDUCTIONS(float, float, float, -INFINITY, INFINITY)
DEFINE_REDUCTIONS(double, double, double, -HUGE_VAL, HUGE_VAL)
DEFINE_REDUCTIONS(int32, int32_t, uint32_t, INT32_MIN, INT32_MAX)
DEFINE_REDUCTIONS(int64, int64_t, uint64_t, INT64_MIN, INT64_MAX)
DEFINE_REDUCTIONS(byte, uint8_t, unsigned, 0, UINT8_MAX)

struct reduction reduction_of(rigel_operation operation, rigel_type type) {
    void *arg = (void *)(uintptr_t)operation;
    switch (type) {
    case RIGEL_FLOAT: return (struct reduction){identity_float, combine_float, arg};
    case RIGEL_DOUBLE: return (struct reduction){identity_double, combine_double, arg};
    case RIGEL_INT32: return (struct reduction){identity_int32, combine_int32, arg};
    case RIGEL_INT64: return (struct reduction){identity_int64, combine_int64, arg};
    default: return (struct reduction){identity_byte, combine_byte, arg};
    }
}
