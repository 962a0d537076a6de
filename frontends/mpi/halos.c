#include "halos.h"

#include "copies.h"
#include "overlaps.h"
#include "replicated.h"

#include <stdlib.h>

struct halo {
    rigel_buffer memory;
    struct record *root;   /* of the registered handle; may be NULL if there are no parts */
    struct record *centre; /* the nearest handle above it that has an owner, or else a part */
    struct record *
        *parts; /* the handles with owners that it overlaps, in the ranks' common order */
    size_t count;
};

/* False if the handle is no halo. Otherwise the caller frees `parts`. */
static bool describe(rigel_handle handle, struct halo *halo) {
    rigel_handle_info info;
    rigel_replica_info host;
    if (tolerate(rigel_get_handle(handle, &info)) || !info.is_halo ||
        tolerate(rigel_get_replica(handle, RIGEL_HOST, &host)))
        return false;
    *halo = (struct halo){.memory = host.buffer};
    while (info.whole.generation) {
        halo->root = record_known(info.whole);
        halo->centre = halo->centre ? halo->centre : record_find(info.whole);
        if (tolerate(rigel_get_handle(info.whole, &info)))
            return false;
    }
    if (!halo->root)
        return true;
    if (!halo->root->region) /* it had no memory when it got its owner */
        overlaps_locate(halo->root);
    halo->parts = overlaps_within(halo->root, &halo->memory, &halo->count, NULL);
    records_sort(halo->parts, halo->count);
    if (!halo->centre && halo->count)
        halo->centre = halo->parts[0];
    return true;
}

static rigel_status check(const struct halo *halo, rigel_mode mode, struct site site) {
    if (mode != RIGEL_READ)
        return refuse(RIGEL_EINVAL, site,
                      "the handle is a halo, which can only be read; write the piece that it "
                      "surrounds");
    if (halo->root && halo->root->is_lenient)
        return refuse(RIGEL_EINVAL, site,
                      "a halo of data that was given to rigel_mpi_set_access_check cannot travel");
    size_t owned = 0;
    for (size_t i = 0; i < halo->count; i++) {
        if (overlaps_has_ended(halo->parts[i]))
            continue;
        struct cells cells = borders_shared_cells(halo->parts[i], halo->root, &halo->memory);
        owned += borders_bytes(halo->parts[i], &cells);
    }
    if (!halo->centre || owned < buffer_bytes(halo->memory))
        return refuse(RIGEL_EINVAL, site,
                      "a halo has cells without an owner: call rigel_mpi_set_owner first, on its "
                      "piece and on each that it reaches into");
    return RIGEL_OK;
}

rigel_status halos_find_operand(rigel_handle handle, rigel_mode mode, struct record **record,
                                struct site site) {
    struct halo halo;
    if (record_find(handle) || !describe(handle, &halo))
        return find_owned(handle, record, site);
    rigel_status status = check(&halo, mode, site);
    *record = halo.centre;
    free(halo.parts);
    return status;
}

void halos_add_operand(struct step *step, rigel_handle handle, rigel_mode mode) {
    struct halo halo;
    const struct record *record = record_find(handle);
    if (record) {
        step_add_handle(step, record, mode);
    } else if (describe(handle, &halo)) {
        step_add_handle(step, halo.centre, mode);
        /* Halos of one shape may have one centre, and their borders one size. */
        for (size_t i = 0; i < halo.count; i++) {
            struct cells cells = borders_shared_cells(halo.parts[i], halo.root, &halo.memory);
            step->digest = mix_bytes(step->digest, &cells, sizeof cells);
        }
        free(halo.parts);
    }
}

void halos_prepare_operand(const struct step *step, rigel_handle handle, rigel_mode mode,
                           int rank) {
    struct halo halo;
    struct record *record = record_find(handle);
    if (record) {
        copies_prepare(step, record, mode, rank);
    } else if (describe(handle, &halo)) {
        for (size_t i = 0; i < halo.count; i++) {
            struct cells cells = borders_shared_cells(halo.parts[i], halo.root, &halo.memory);
            copies_prepare_cells(step, halo.parts[i], &cells, rank);
        }
        free(halo.parts);
    }
}

bool halos_overlap_any(rigel_handle handle, bool test(const struct record *)) {
    struct halo halo;
    if (!describe(handle, &halo))
        return false;
    bool holds = false;
    for (size_t i = 0; i < halo.count; i++)
        holds |= test(halo.parts[i]);
    free(halo.parts);
    return holds;
}
