#include "checks/findings.h"

#include "base/settings.h"

#include <math.h>
#include <string.h>

/* The first pattern reads as a NaN in both widths, so that reading it shows too. */
static const unsigned char unwritten_patterns[2][8] = {
    {0x5b, 0xa3, 0xf9, 0xff, 0x5b, 0xa3, 0xf9, 0xff},
    {0x96, 0x4d, 0xfa, 0x7f, 0x96, 0x4d, 0xfa, 0x7f}};

static size_t element_count(const rigel_buffer *data) {
    return data->nx * data->ny * data->nz;
}

static unsigned char *element_at(const rigel_buffer *data, size_t index) {
    size_t offset = index;
    if (data->ldy != data->nx) {
        size_t row = index / data->nx;
        offset = index % data->nx + row % data->ny * data->ldy + row / data->ny * data->ldz;
    }
    return (unsigned char *)data->ptr + offset * data->element_size;
}

static struct phrase position(const rigel_buffer *data, size_t index) {
    size_t row = index / data->nx;
    if (data->nz > 1)
        return phrase_of("index (%zu, %zu, %zu)", index % data->nx, row % data->ny, row / data->ny);
    return data->ny > 1 ? phrase_of("index (%zu, %zu)", index % data->nx, row)
                        : phrase_of("index %zu", index);
}

struct faults {
    size_t count, first;
};

static void count_if(struct faults *faults, bool is_fault, size_t index) {
    if (is_fault && faults->count++ == 0)
        faults->first = index;
}

void image_fill_unwritten(const struct image *image, int round) {
    for (size_t i = 0; i < element_count(&image->data); i++) {
        unsigned char *element = element_at(&image->data, i);
        for (size_t byte = 0; byte < image->data.element_size; byte++)
            element[byte] = unwritten_patterns[round][byte % 8];
    }
}

static bool has_pattern(const struct image *image, size_t index, int round) {
    const unsigned char *element = element_at(&image->data, index);
    for (size_t byte = 0; byte < image->data.element_size; byte++)
        if (element[byte] != unwritten_patterns[round][byte % 8])
            return false;
    return true;
}

rigel_status find_unwritten(const struct watched *watched, const struct image *first,
                            const struct image *second) {
    struct faults faults = {0};
    size_t count = element_count(&first->data);
    for (size_t i = 0; i < count; i++)
        count_if(&faults, has_pattern(first, i, 0) && (!second || has_pattern(second, i, 1)), i);
    if (faults.count == 0)
        return RIGEL_OK;
    return fail(RIGEL_ECHECK,
                "left %zu of the %zu elements of %s unwritten, the first at %s; write them all, or "
                "use RIGEL_RW (check unwritten)",
                faults.count, count, watched->label.chars,
                position(&first->data, faults.first).chars);
}

static void scan_guard(struct faults *faults, const struct image *image, size_t from, size_t to) {
    for (size_t i = from; i < to; i++)
        count_if(faults, image->bytes[i] != GUARD_BYTE, i);
}

rigel_status find_guard_damage(const struct watched *watched, const struct image *after) {
    const rigel_buffer *data = &after->data;
    struct faults faults = {0};
    size_t checked = 0;
    for (size_t row = 0; data->nx && row < data->ny * data->nz; row++) {
        size_t start = (size_t)(element_at(data, row * data->nx) - after->bytes);
        scan_guard(&faults, after, checked, start);
        checked = start + data->nx * data->element_size;
    }
    scan_guard(&faults, after, checked, after->size);
    if (faults.count == 0)
        return RIGEL_OK;

    ptrdiff_t offset = after->bytes + faults.first - (unsigned char *)data->ptr;
    size_t element = (size_t)MAX(offset, 0) / data->element_size;
    struct phrase where = phrase_of("before its start");
    if (offset >= 0 && faults.first >= checked)
        where = phrase_of("element %zu, past its end", element);
    else if (offset >= 0)
        where = phrase_of("past the end of row %zu", element / data->ldy);
    return fail(RIGEL_ECHECK,
                "wrote %zu byte%s outside %s, the first at byte offset %td: %s (check guard)",
                faults.count, plural(faults.count), watched->label.chars, offset, where.chars);
}

rigel_status find_change(const struct watched *watched, const struct image *before,
                         const struct image *after) {
    if (memcmp(before->bytes, after->bytes, after->size) == 0)
        return RIGEL_OK;
    struct faults faults = {0};
    for (size_t i = 0; i < element_count(&after->data); i++)
        count_if(&faults,
                 memcmp(element_at(&before->data, i), element_at(&after->data, i),
                        after->data.element_size) != 0,
                 i);
    if (faults.count == 0)
        return RIGEL_OK;
    return fail(RIGEL_ECHECK,
                "changed %zu element%s of %s, which it declared read-only, the first at %s (check "
                "readonly)",
                faults.count, plural(faults.count), watched->label.chars,
                position(&after->data, faults.first).chars);
}

/* An operand seen as a list of numbers, of which an element may hold several. */
struct numbers {
    rigel_type type;
    size_t width, per_element, count;
};

static struct numbers numbers_of(rigel_type type, const rigel_buffer *data) {
    size_t width = type_width(type), per_element = data->element_size / width;
    return (struct numbers){type, width, per_element, type ? per_element * element_count(data) : 0};
}

static bool is_real(const struct numbers *numbers) {
    return numbers->type == RIGEL_FLOAT || numbers->type == RIGEL_DOUBLE;
}

/* A long double holds every 64-bit integer exactly, on the machines that CUDA runs on. */
static long double number_at(const struct numbers *numbers, const struct image *image,
                             size_t index) {
    union {
        float single;
        double real;
        int32_t narrow;
        int64_t wide;
        unsigned char byte;
    } value = {.wide = 0};
    memcpy(&value,
           element_at(&image->data, index / numbers->per_element) +
               index % numbers->per_element * numbers->width,
           numbers->width);
    switch (numbers->type) {
    case RIGEL_FLOAT: return (long double)value.single;
    case RIGEL_DOUBLE: return (long double)value.real;
    case RIGEL_INT32: return value.narrow;
    case RIGEL_INT64: return (long double)value.wide;
    default: return value.byte;
    }
}

rigel_status find_new_nan(const struct watched *watched, const struct image *before,
                          const struct image *after) {
    struct numbers numbers = numbers_of(watched->type, &after->data);
    struct faults faults = {0};
    for (size_t i = 0; is_real(&numbers) && i < numbers.count; i++)
        count_if(&faults,
                 isnan(number_at(&numbers, after, i)) &&
                     !(before && isnan(number_at(&numbers, before, i))),
                 i);
    if (faults.count == 0)
        return RIGEL_OK;
    return fail(RIGEL_ECHECK, "wrote %zu NaN%s to %s, the first at %s (check nan)", faults.count,
                plural(faults.count), watched->label.chars,
                position(&after->data, faults.first / numbers.per_element).chars);
}

/* A value that cancelled to nearly nothing carries the rounding of its terms, so the tolerance is
 * never taken relative to less than the operand's typical size. The geometric mean, to the nearest
 * power of two, is a typical size that a few huge values do not move. */
static long double typical_size(const struct numbers *numbers, const struct image *image) {
    int64_t exponents = 0, counted = 0;
    for (size_t i = 0; i < numbers->count; i++) {
        double value = (double)number_at(numbers, image, i);
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        if (value != 0 && isfinite(value)) {
            exponents += (int64_t)(bits >> 52 & 0x7ff);
            counted++;
        }
    }
    uint64_t bits = counted ? (uint64_t)(exponents / counted) << 52 : 0;
    double typical;
    memcpy(&typical, &bits, sizeof typical);
    return (long double)typical;
}

rigel_status find_disagreement(const struct watched *watched, const struct image *cpu,
                               const struct image *device) {
    if (watched->type && cpu->data.nx != device->data.nx)
        return fail(RIGEL_ECHECK,
                    "disagrees with its CPU body on the length of %s: %zu on the device, %zu on "
                    "the CPU (check cross)",
                    watched->label.chars, device->data.nx, cpu->data.nx);
    struct numbers numbers = numbers_of(watched->type, &cpu->data);
    double tolerance = settings.cross_tolerance >= 0 ? settings.cross_tolerance
                       : numbers.type == RIGEL_FLOAT ? 1e-4
                                                     : 1e-10;
    if (!is_real(&numbers))
        tolerance = 0;
    long double least = (long double)tolerance * typical_size(&numbers, cpu);
    if (is_real(&numbers))
        least = MAX(least, (long double)watched->tolerance);
    struct faults faults = {0};
    for (size_t i = 0; i < numbers.count; i++) {
        long double expected = number_at(&numbers, cpu, i), got = number_at(&numbers, device, i);
        bool close = isfinite(expected) &&
                     fabsl(got - expected) <= MAX((long double)tolerance * fabsl(expected), least);
        count_if(&faults, !(got == expected || close || (isnan(got) && isnan(expected))), i);
    }
    if (faults.count == 0)
        return RIGEL_OK;
    int digits = numbers.type == RIGEL_FLOAT ? 9 : numbers.type == RIGEL_DOUBLE ? 17 : 19;
    return fail(RIGEL_ECHECK,
                "disagrees with its CPU body in %zu of the %zu values of %s, the first at %s: "
                "%.*Lg on the device, %.*Lg on the CPU (check cross, tolerance %g)",
                faults.count, numbers.count, watched->label.chars,
                position(&cpu->data, faults.first / numbers.per_element).chars, digits,
                number_at(&numbers, device, faults.first), digits,
                number_at(&numbers, cpu, faults.first), tolerance);
}
