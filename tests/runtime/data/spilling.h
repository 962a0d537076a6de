/* What the tests of the host's limit, of spilling and of files have in common. */
#ifndef RIGEL_TESTS_SPILLING_H
#define RIGEL_TESTS_SPILLING_H

#include "runtime/disk.h"
#include "support/codelets.h"

enum {
    TILE_BYTES = 128 << 10, /* whole pages on any machine */
    TILE = TILE_BYTES / sizeof(uint32_t)
};

static inline rigel_host_info host_facts(void) {
    rigel_host_info host;
    must(rigel_get_host(&host));
    return host;
}

/* The variables for a host with room for that many tiles, and a folder for the rest. */
static inline const char *room_for(int tiles, const char *more) {
    return format("RIGEL_HOST_MEMORY=%dB RIGEL_SPILL_DIR=%s %s", tiles * TILE_BYTES,
                  scratch_folder(), more);
}

/* Tile i gets the value i. */
static inline void make_tiles(rigel_handle *tiles, uint32_t count, int on) {
    for (uint32_t i = 0; i < count; i++) {
        tiles[i] = numbers(format("tile %u", i), NULL, TILE);
        must(rigel_submit(&fill, .data = {RIGEL_W(tiles[i])}, .arg = NUMBER(i), .on = on));
    }
}

#endif
