/* Packing values into a cl_arg, and unpacking them. The format is an int that counts the values,
 * then for each a size_t and that many bytes, without padding. Programs read it themselves, so it
 * must not change, and insert.c writes it too. Any thread may call these; there is no state. */
#include "base/layer.h"

typedef struct starpu_codelet_pack_arg_data cursor;

void starpu_codelet_pack_arg_init(cursor *state) {
    *state = (cursor){.current_offset = sizeof(int)};
}

void starpu_codelet_pack_arg(cursor *state, const void *value, size_t size) {
    if (size > PTRDIFF_MAX / 4 || (size && !value))
        die(UNSITED, "a value of %zu bytes at %p makes no sense", size, value);
    size_t end = state->current_offset + sizeof size + size;
    if (end > state->arg_buffer_size) {
        state->arg_buffer_size = STARPU_MAX(2 * state->arg_buffer_size, end + 64);
        state->arg_buffer = reallocate(state->arg_buffer, state->arg_buffer_size, 1);
    }
    memcpy(state->arg_buffer + state->current_offset, &size, sizeof size);
    if (size)
        memcpy(state->arg_buffer + end - size, value, size);
    state->current_offset = state->arg_buffer_used = end;
    state->nargs++;
}

void starpu_codelet_pack_arg_fini(cursor *state, void **cl_arg, size_t *size) {
    if (state->nargs)
        memcpy(state->arg_buffer, &state->nargs, sizeof state->nargs);
    *cl_arg = state->arg_buffer;
    if (size)
        *size = state->arg_buffer_used;
}

void starpu_codelet_pack_args(void **buffer, size_t *size, ...) {
    cursor state;
    va_list list;
    starpu_codelet_pack_arg_init(&state);
    va_start(list, size);
    for (int keyword; (keyword = va_arg(list, int));) {
        if (keyword != STARPU_VALUE)
            die(UNSITED, "the list may hold only STARPU_VALUE, and must end with 0");
        const void *value = va_arg(list, const void *);
        starpu_codelet_pack_arg(&state, value, va_arg(list, size_t));
    }
    va_end(list);
    starpu_codelet_pack_arg_fini(&state, buffer, size);
}

/* ---- Unpacking ------------------------------------------------------------------------------- */

static int count_of(const void *cl_arg) {
    int count = 0;
    if (cl_arg)
        memcpy(&count, cl_arg, sizeof count);
    return count;
}

/* The value at `*offset`, which moves past it. */
static char *step(char *cl_arg, size_t *offset, size_t *size) {
    memcpy(size, cl_arg + *offset, sizeof *size);
    *offset += sizeof *size + *size;
    return cl_arg + *offset - *size;
}

/* Copies values to the list's pointers, up to a NULL. Gives how many are left, starting at
 * `*offset`. */
static inline int unpack(void *cl_arg, size_t *offset, va_list list) {
    int left = count_of(cl_arg);
    for (void *target; left > 0 && (target = va_arg(list, void *)); left--) {
        size_t size;
        const char *value = step(cl_arg, offset, &size);
        memcpy(target, value, size);
    }
    return left;
}

void starpu_codelet_unpack_args(void *cl_arg, ...) {
    va_list list;
    va_start(list, cl_arg);
    unpack(cl_arg, &(size_t){sizeof(int)}, list);
    va_end(list);
}

void starpu_codelet_unpack_args_and_copyleft(void *cl_arg, void *rest, size_t room, ...) {
    size_t start = sizeof(int), size;
    va_list list;
    va_start(list, room);
    int left = unpack(cl_arg, &start, list);
    va_end(list);
    size_t end = start;
    for (int i = 0; i < left; i++)
        step(cl_arg, &end, &size);
    if (!rest || (left == 0 && room < sizeof left))
        return;
    if (sizeof left + end - start > room)
        die(UNSITED, "the other values need %zu bytes, and the buffer has %zu",
            sizeof left + end - start, room);
    if (left)
        memmove((char *)rest + sizeof left, (char *)cl_arg + start, end - start);
    memcpy(rest, &left, sizeof left);
}

void starpu_codelet_unpack_arg_init(cursor *state, void *cl_arg, size_t size) {
    *state = (cursor){cl_arg, size, size, sizeof(int), 0};
}

void starpu_codelet_pick_arg(cursor *state, void **value, size_t *size) {
    if (state->nargs >= count_of(state->arg_buffer))
        die(UNSITED, "only %d values were packed", count_of(state->arg_buffer));
    *value = step(state->arg_buffer, &state->current_offset, size);
    state->nargs++;
}

void starpu_codelet_unpack_arg(cursor *state, void *value, size_t size) {
    void *packed;
    size_t packed_size;
    starpu_codelet_pick_arg(state, &packed, &packed_size);
    if (packed_size != size)
        die(UNSITED, "value %d has %zu bytes, not %zu", state->nargs - 1, packed_size, size);
    memcpy(value, packed, size);
}

void starpu_codelet_dup_arg(cursor *state, void **value, size_t *size) {
    void *packed;
    starpu_codelet_pick_arg(state, &packed, size);
    *value = duplicate(packed, *size, 1);
}

void starpu_codelet_unpack_discard_arg(cursor *state) {
    starpu_codelet_pick_arg(state, &(void *){NULL}, &(size_t){0});
}

void starpu_codelet_unpack_arg_fini(cursor *state) {
    state->arg_buffer = NULL;
}
