#include "data/builtin_reductions.h"

#include <math.h>
#include <string.h>

/* Sums are made in the type `Wrapping`, whose overflow is defined. A NaN wins every minimum and
 * maximum. */
#define DEFINE_REDUCTIONS(name, Number, Wrapping, least, most)                                    \
    static uint64_t identity_##name(rigel_operation operation) {                                  \
        typedef Number number;                                                                    \
        number identity = operation == RIGEL_SUM ? 0 : operation == RIGEL_MIN ? (most) : (least); \
        uint64_t bytes = 0;                                                                       \
        memcpy(&bytes, &identity, sizeof identity);                                               \
        return bytes;                                                                             \
    }                                                                                             \
    static void fill_##name(void *values, size_t count, uint64_t identity) {                      \
        for (size_t i = 0; i < count; i++)                                                        \
            memcpy((char *)values + i * sizeof(Number), &identity, sizeof(Number));               \
    }                                                                                             \
    static void combine_##name(const rigel_buffer *into, const rigel_buffer *from, void *arg) {   \
        typedef Number number;                                                                    \
        rigel_operation operation = (rigel_operation)(uintptr_t)arg;                              \
        size_t count = into->nx * into->element_size / sizeof(number);                            \
        for (size_t row = 0; row < into->ny * into->nz; row++) {                                  \
            number *a = shape_row(into, row);                                                     \
            const number *b = shape_row(from, row);                                               \
            for (size_t i = 0; operation == RIGEL_SUM && i < count; i++)                          \
                a[i] = (number)((Wrapping)a[i] + (Wrapping)b[i]);                                 \
            for (size_t i = 0; operation != RIGEL_SUM && i < count; i++)                          \
                if (isnan((double)b[i]) || (operation == RIGEL_MIN ? b[i] < a[i] : b[i] > a[i]))  \
                    a[i] = b[i];                                                                  \
        }                                                                                         \
    }

DEFINE_REDUCTIONS(float, float, float, -INFINITY, INFINITY)
DEFINE_REDUCTIONS(double, double, double, -HUGE_VAL, HUGE_VAL)
DEFINE_REDUCTIONS(int32, int32_t, uint32_t, INT32_MIN, INT32_MAX)
DEFINE_REDUCTIONS(int64, int64_t, uint64_t, INT64_MIN, INT64_MAX)
DEFINE_REDUCTIONS(byte, uint8_t, unsigned, 0, UINT8_MAX)

static const struct {
    uint64_t (*identity)(rigel_operation operation);
    void (*fill)(void *values, size_t count, uint64_t identity);
    rigel_combine *combine;
} by_type[] = {[RIGEL_FLOAT] = {identity_float, fill_float, combine_float},
               [RIGEL_DOUBLE] = {identity_double, fill_double, combine_double},
               [RIGEL_INT32] = {identity_int32, fill_int32, combine_int32},
               [RIGEL_INT64] = {identity_int64, fill_int64, combine_int64},
               [RIGEL_BYTE] = {identity_byte, fill_byte, combine_byte}};

static uint64_t builtin_identity(struct builtin_reduction builtin) {
    return by_type[builtin.type].identity(builtin.operation);
}

struct reduce builtin_step(struct builtin_reduction builtin, const rigel_buffer *into) {
    size_t width = type_width(builtin.type);
    return (struct reduce){
        builtin, builtin_identity(builtin), shape_bytes(into) / width, width, into->ptr, 0, {0}};
}

void builtin_fill(const rigel_buffer *buffer, struct builtin_reduction builtin) {
    size_t count = buffer->nx * buffer->element_size / type_width(builtin.type);
    for (size_t row = 0; row < buffer->ny * buffer->nz; row++)
        by_type[builtin.type].fill(shape_row(buffer, row), count, builtin_identity(builtin));
}

rigel_combine *builtin_combine(rigel_type type) {
    return by_type[type].combine;
}
