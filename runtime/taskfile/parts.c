#include "taskfile/parts.h"

#include "base/log.h"
#include "taskfile/binaries.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    MOST_WARNINGS = 4
};

enum address_kind {
    IN_OTHER_MEMORY,
    IN_PART,
    IN_BINARY
};

struct address_note {
    uint64_t part, offset; /* where the address stands */
    uint64_t is_like_first;
    uint64_t kind;
    uint64_t target, target_offset; /* a part's index or a file's fingerprint, and a place there */
};

static bool is_mapped(uintptr_t address, size_t size) {
    uintptr_t start = address & -(uintptr_t)sysconf(_SC_PAGESIZE);
    return address + size >= address && msync((void *)start, address + size - start, MS_ASYNC) == 0;
}

/* ---- Collecting ------------------------------------------------------------------------------ */

/* A front end may know a size only to the next multiple of 8, which must not trip a sanitizer. */
__attribute__((no_sanitize("address", "thread"))) static void
copy_unchecked(char *to, const volatile char *from, size_t size) {
    for (size_t i = 0; i < size; i++)
        to[i] = from[i];
}

struct part *parts_add(struct parts *parts, const char *what, const void *bytes, size_t size) {
    if (*parts->failure.chars)
        return NULL;
    struct part *grown = realloc(parts->at, (parts->count + 1) * sizeof *grown);
    void *copy = NULL;
    if (grown)
        parts->at = grown;
    if (!grown || posix_memalign(&copy, CACHE_LINE, MAX(size, 1)) != 0) {
        parts->failure = phrase_of("out of memory for %s", what);
        return NULL;
    }
    copy_unchecked(copy, bytes, size);
    grown[parts->count] = (struct part){phrase_of("%s", what), copy, size, (uintptr_t)bytes};
    return &grown[parts->count++];
}

/* The size may be the program's, which nothing has relied on until now. */
static void keep(void *state, const char *what, const void *bytes, size_t size) {
    struct parts *parts = state;
    if (size == 0 || is_mapped((uintptr_t)bytes, size))
        parts_add(parts, what, bytes, size);
    else
        parts->failure = phrase_of("%s does not point to %s", what, bytes_of(size).chars);
}

void parts_add_argument(struct parts *parts, const struct codelet *codelet,
                        const rigel_call *call) {
    const char *refusal = codelet->packing.pack ? codelet->packing.pack(call, keep, parts) : NULL;
    if (refusal)
        parts->failure = phrase_of("%s", refusal);
    else if (parts->count == 0)
        parts_add(parts, "the argument", call->arg, call->arg_size);
}

void parts_free(struct parts *parts) {
    for (size_t i = 0; i < parts->count; i++)
        free(parts->at[i].bytes);
    free(parts->at);
    *parts = (struct parts){0};
}

/* ---- Finding addresses ----------------------------------------------------------------------- */

#define TEBIBYTE ((uint64_t)1 << 40)

static bool is_near(uintptr_t value, const void *known, uint64_t reach) {
    uintptr_t other = (uintptr_t)known;
    return other > reach && MAX(value, other) - MIN(value, other) < reach;
}

static bool is_readable(uintptr_t address) {
    struct iovec to = {&(char){0}, 1}, from = {(void *)address, 1};
    return syscall(SYS_process_vm_readv, getpid(), &to, 1UL, &from, 1UL, 0UL) == 1 ||
           errno != EFAULT;
}

/* CUDA and the sanitizers reserve vast ranges, where pairs of small integers and short texts would
 * pass for addresses. So a value must lie near the libraries or the stack, as device memory does
 * too, or else be readable and near a heap. `allocated` is from malloc. In an executable that is
 * not position-independent the heap lies low, among the integers. */
static bool is_address(uintptr_t value, const void *allocated) {
    const void *heap_end = sbrk(0);
    if (is_near(value, stderr, TEBIBYTE) || is_near(value, __builtin_frame_address(0), TEBIBYTE))
        return is_mapped(value, 1);
    bool is_low =
        (uintptr_t)heap_end < TEBIBYTE && value < (uintptr_t)heap_end && value > UINT16_MAX;
    return (is_low || is_near(value, heap_end, TEBIBYTE) ||
            is_near(value, allocated, 4 * TEBIBYTE)) &&
           is_mapped(value, 1) && is_readable(value);
}

/* The 8 bytes at that place, or NULL. */
static char *word_in(const struct parts *parts, uint64_t part, uint64_t offset) {
    bool is_inside = part < parts->count && offset < parts->at[part].size &&
                     parts->at[part].size - offset >= sizeof(uintptr_t);
    return is_inside ? parts->at[part].bytes + offset : NULL;
}

/* Completes a note that has its place. False if no address stands there. */
static bool fill_note(struct address_note *note, const struct parts *parts,
                      const struct parts *first) {
    uintptr_t value;
    memcpy(&value, word_in(parts, note->part, note->offset), sizeof value);
    for (size_t i = 0; i < parts->count; i++) {
        if (value - parts->at[i].origin < parts->at[i].size) {
            note->kind = IN_PART;
            note->target = i;
            note->target_offset = value - parts->at[i].origin;
            return true;
        }
    }
    if (!is_address(value, parts->at))
        return false;
    const char *in_first = word_in(first, note->part, note->offset);
    note->is_like_first = in_first && memcmp(in_first, &value, sizeof value) == 0;
    struct binary_place place;
    note->kind = binaries_locate(value, &place) ? IN_BINARY : IN_OTHER_MEMORY;
    note->target = place.fingerprint;
    note->target_offset = place.offset;
    return true;
}

/* Every offset is tried, since StarPU's packed values are not aligned. */
static size_t find_addresses(const struct parts *parts, const struct parts *first,
                             struct address_note *notes) {
    size_t count = 0;
    for (size_t part = 0; part < parts->count; part++) {
        for (size_t offset = 0; word_in(parts, part, offset);) {
            notes[count] = (struct address_note){.part = part, .offset = offset};
            bool is_found = fill_note(&notes[count], parts, first);
            count += is_found;
            offset += is_found ? sizeof(uintptr_t) : 1;
        }
    }
    return count;
}

void parts_write(const struct parts *parts, const struct parts *first,
                 struct record_writer *writer) {
    uint64_t count = parts->count;
    size_t most_notes = 1;
    record_write(writer, &count, sizeof count);
    for (const struct part *part = parts->at; part < parts->at + parts->count; part++) {
        record_write_text(writer, part->what.chars);
        record_write(writer, part->bytes, part->size);
        most_notes += part->size / sizeof(uintptr_t);
    }
    struct address_note *notes = malloc(most_notes * sizeof *notes);
    if (notes)
        record_write(writer, notes, find_addresses(parts, first, notes) * sizeof *notes);
    else
        writer->error = ENOMEM;
    free(notes);
}

/* ---- Restoring ------------------------------------------------------------------------------- */

void parts_read(struct parts *parts, struct address_notes *notes, struct record_reader *reader) {
    const uint64_t *count = record_read_array(reader, 1, sizeof *count);
    for (uint64_t i = 0; !reader->is_malformed && i < *count; i++) {
        const char *what = record_read_text(reader);
        rigel_value bytes = record_read(reader);
        parts_add(parts, what, bytes.ptr, bytes.size);
    }
    rigel_value record = record_read(reader);
    *notes = (struct address_notes){record.ptr, record.size / sizeof *notes->at};
    reader->is_malformed |= parts->count == 0;
    for (size_t i = 0; i < notes->count; i++) {
        const struct address_note *note = &notes->at[i];
        reader->is_malformed |= !word_in(parts, note->part, note->offset) ||
                                (note->kind == IN_PART && note->target >= parts->count);
    }
}

/* Returns what the user should know about that address, or NULL. */
static const char *relocate(const struct parts *parts, const struct address_note *note,
                            const struct parts *first) {
    char *word = word_in(parts, note->part, note->offset);
    const char *in_first = note->is_like_first ? word_in(first, note->part, note->offset) : NULL;
    uintptr_t address = 0;
    if (note->kind == IN_PART)
        address = (uintptr_t)parts->at[note->target].bytes + note->target_offset;
    else if (in_first)
        memcpy(&address, in_first, sizeof address);
    else if (note->kind == IN_BINARY)
        address = binaries_resolve((struct binary_place){note->target, note->target_offset});
    if (!address && !in_first)
        return "which leads nowhere in this run. If the body follows it, it will crash or go wrong "
               "for that reason; register that memory as data, or pass it by value";
    memcpy(word, &address, sizeof address);
    return note->kind != IN_OTHER_MEMORY
               ? NULL
               : "which the codelet's first task had too. What lies there was not saved, so the "
                 "body finds it as it is for that first task";
}

void parts_relocate(const struct parts *parts, struct address_notes notes,
                    const struct parts *first) {
    size_t warnings = 0;
    for (size_t i = 0; i < notes.count; i++) {
        const struct address_note *note = &notes.at[i];
        const char *warning = relocate(parts, note, first);
        if (warning && warnings++ < MOST_WARNINGS)
            log_line(LOG_WARNING, "at byte %" PRIu64 " of %s there seems to be an address, %s",
                     note->offset, parts->at[note->part].what.chars, warning);
    }
    if (warnings > MOST_WARNINGS)
        log_line(LOG_WARNING, "and %zu more addresses behind which nothing was saved",
                 warnings - MOST_WARNINGS);
}
