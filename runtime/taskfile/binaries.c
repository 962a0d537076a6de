#include "taskfile/binaries.h"

#include "base/compiler.h"
#include "taskfile/records.h"

#include <link.h>
#include <stdio.h>

/* 0 if the segment has no build id. */
static uint64_t checksum_of_build_id(const char *notes, size_t size, size_t alignment) {
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        size_t id_at = (at + sizeof note + note.n_namesz + alignment - 1) & -alignment;
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
            id_at + note.n_descsz <= size && strcmp(notes + at + sizeof note, "GNU") == 0)
            return checksum_add(0, notes + id_at, note.n_descsz);
        at = (id_at + note.n_descsz + alignment - 1) & -alignment;
    }
    return 0;
}

/* It is the file that is summed, since a debugger's breakpoints change the code in memory. */
static uint64_t checksum_of_file(const char *path) {
    uint64_t checksum = 0;
    char chunk[8192];
    FILE *file = fopen(path, "re");
    for (size_t size; file && (size = fread(chunk, 1, sizeof chunk, file)) > 0;)
        checksum = checksum_add(checksum, chunk, size);
    if (file)
        fclose(file);
    return checksum;
}

static uint64_t fingerprint_of(const struct dl_phdr_info *binary) {
    static _Atomic uint64_t of_executable; /* which has no name here, and never changes */
    uint64_t found = *binary->dlpi_name ? 0 : load_relaxed(&of_executable);
    for (int i = 0; !found && i < binary->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &binary->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            found = checksum_of_build_id((const char *)(binary->dlpi_addr + segment->p_vaddr),
                                         segment->p_memsz, MAX(segment->p_align, 4));
    }
    if (!found)
        found = checksum_of_file(*binary->dlpi_name ? binary->dlpi_name : "/proc/self/exe");
    if (!*binary->dlpi_name)
        store_relaxed(&of_executable, found);
    return found;
}

static bool holds(const struct dl_phdr_info *binary, uint64_t offset) {
    for (int i = 0; i < binary->dlpi_phnum; i++)
        if (binary->dlpi_phdr[i].p_type == PT_LOAD &&
            offset - binary->dlpi_phdr[i].p_vaddr < binary->dlpi_phdr[i].p_memsz)
            return true;
    return false;
}

struct search {
    uintptr_t address;
    struct binary_place place;
};

static int take_first(struct dl_phdr_info *binary, size_t size, void *fingerprint) {
    (void)size;
    *(uint64_t *)fingerprint = fingerprint_of(binary);
    return 1;
}

static int find_place(struct dl_phdr_info *binary, size_t size, void *arg) {
    (void)size;
    struct search *search = arg;
    if (!holds(binary, search->address - binary->dlpi_addr))
        return 0;
    search->place =
        (struct binary_place){fingerprint_of(binary), search->address - binary->dlpi_addr};
    return 1;
}

static int find_address(struct dl_phdr_info *binary, size_t size, void *arg) {
    (void)size;
    struct search *search = arg;
    if (!holds(binary, search->place.offset) || fingerprint_of(binary) != search->place.fingerprint)
        return 0;
    search->address = binary->dlpi_addr + search->place.offset;
    return 1;
}

uint64_t binaries_executable(void) {
    uint64_t fingerprint = 0;
    dl_iterate_phdr(take_first, &fingerprint);
    return fingerprint;
}

bool binaries_locate(uintptr_t address, struct binary_place *place) {
    struct search search = {.address = address};
    bool is_found = dl_iterate_phdr(find_place, &search);
    *place = search.place;
    return is_found;
}

uintptr_t binaries_resolve(struct binary_place place) {
    struct search search = {.place = place};
    dl_iterate_phdr(find_address, &search);
    return search.address;
}
