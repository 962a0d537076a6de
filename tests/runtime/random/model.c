#include "model.h"

#include "blend.h"

#include <rigel/ext.h>

enum {
    MOST_CUTS = 3, /* along an axis */
    ADDING = RIGEL_REDUCTION | RIGEL_COMMUTING_WRITE,
    WRITING = RIGEL_WRITE | ADDING
};

static size_t cell_of(const struct part *part, size_t index) {
    return (size_t)(element_of(&part->model, index) - part->item->model_memory);
}

static void count_contents(struct item *item) {
    for (struct part *part = item->parts; part < item->parts + MOST_PARTS; part++) {
        size_t filled = 0;
        for (size_t i = 0; part->item && i < length_of(&part->model); i++)
            filled += item->is_filled[cell_of(part, i)];
        part->has_contents = filled == length_of(&part->model);
        part->is_partly_filled = filled > 0 && !part->has_contents;
    }
}

const char *item_folder;

static const char *path_of(const struct item *item) {
    return format("%s/%u", item_folder, item->file);
}

/* The file has all of `memory`, after a header that keeps it off the pages' bounds. */
static void register_in_file(struct item *item) {
    static _Atomic unsigned files;
    item->file = ++files;
    FILE *file = fopen(path_of(item), "we");
    assert_true(file && fputs("header", file) >= 0 &&
                fwrite(item->memory, sizeof item->memory, 1, file) == 1 && fclose(file) == 0);
    rigel_buffer shape = item->parts->model;
    shape.ptr = NULL;
    must(rigel_register_file(&item->parts->handle, "item", path_of(item), strlen("header"),
                             RIGEL_READ_WRITE, &shape));
}

static void read_from_file(const struct item *item, uint32_t *memory) {
    FILE *file = fopen(path_of(item), "re");
    assert_true(file && fseek(file, strlen("header"), SEEK_SET) == 0 &&
                fread(memory, sizeof item->memory, 1, file) == 1 && fclose(file) == 0);
}

void item_register(struct item *item, bool has_buffer, uint64_t *random) {
    size_t nx = 1 + random_below(random, 6), ny = 1 + random_below(random, 5);
    size_t nz = 1 + random_below(random, 3), ldy = nx + random_below(random, 2);
    size_t ldz = ldy * (ny + random_below(random, 2));
    bool is_in_file = has_buffer && item_folder && random_below(random, 3);
    ldy = is_in_file ? nx : ldy;
    ldz = is_in_file ? nx * ny : ldz;
    *item = (struct item){.has_buffer = has_buffer};
    item->parts[0] =
        (struct part){.item = item,
                      .model = {item->model_memory, nx, ny, nz, ldy, ldz, sizeof(uint32_t)},
                      .has_contents = has_buffer};
    part_set_contents(item->parts, has_buffer);
    for (size_t i = 0; i < ITEM_ROOM; i++)
        item->memory[i] = item->model_memory[i] = (uint32_t)random_next(random);
    if (is_in_file)
        register_in_file(item);
    else
        must(rigel_register_block(&item->parts->handle, "item", has_buffer ? item->memory : NULL,
                                  nx, ny, nz, ldy, ldz, sizeof(uint32_t)));
}

bool item_buffer_is_right(const struct item *item, enum fate worst) {
    bool is_in_array[ITEM_ROOM] = {false};
    uint32_t from_file[ITEM_ROOM] = {0};
    const uint32_t *memory = item->file ? from_file : item->memory;
    if (item->file)
        read_from_file(item, from_file);
    for (size_t i = 0; i < length_of(&item->parts->model); i++)
        is_in_array[cell_of(item->parts, i)] = true;
    for (size_t i = 0; item->has_buffer && i < ITEM_ROOM; i++)
        if ((!is_in_array[i] ||
             (item->is_filled[i] && worse(item->fates[i], item->least_fate) <= worst)) &&
            memory[i] != item->model_memory[i])
            return false;
    return true;
}

struct part *item_pick_part(struct item *item, uint64_t *random) {
    struct part *part =
        &item->parts[random_below(random, 4) ? random_below(random, MOST_PARTS) : 0];
    while (!part->item)
        part = &item->parts[random_below(random, MOST_PARTS)];
    return part;
}

/* ---- Views ----------------------------------------------------------------------------------- */

struct axis {
    size_t starts[MOST_CUTS], lengths[MOST_CUTS];
};

/* Uneven parts may be empty. */
static void cut_axis(struct axis *axis, size_t extent, size_t parts, bool even, uint64_t *random) {
    for (size_t i = 0, start = 0; i < parts; start += axis->lengths[i++]) {
        axis->starts[i] = start;
        axis->lengths[i] = even            ? extent / parts + (i < extent % parts)
                           : i + 1 < parts ? random_below(random, extent - start + 1)
                                           : extent - start;
    }
}

/* NULL if the item has no room. */
static struct part *free_part(struct item *item) {
    for (struct part *part = item->parts; part < item->parts + MOST_PARTS; part++)
        if (!part->item)
            return part;
    return NULL;
}

static rigel_buffer in_memory(struct item *item, rigel_buffer model) {
    model.ptr = item->memory + ((uint32_t *)model.ptr - item->model_memory);
    return model;
}

static rigel_buffer cell_of_grid(rigel_buffer whole, const rigel_grid *grid,
                                 const struct axis axes[3], size_t index) {
    size_t x = index % grid->parts[0], row = index / grid->parts[0];
    size_t y = row % grid->parts[1], z = row / grid->parts[1];
    whole.ptr = (uint32_t *)whole.ptr + axes[0].starts[x] + axes[1].starts[y] * whole.ldy +
                axes[2].starts[z] * whole.ldz;
    whole.nx = axes[0].lengths[x];
    whole.ny = axes[1].lengths[y];
    whole.nz = axes[2].lengths[z];
    return whole;
}

void part_cut(struct part *whole, uint64_t *random) {
    struct item *item = whole->item;
    if (whole->is_halo)
        return;
    const size_t extents[] = {whole->model.nx, whole->model.ny, whole->model.nz};
    struct axis axes[3] = {0};
    rigel_grid grid = {0};
    size_t count = 1, room = 0;
    for (size_t i = 0; i < 3; i++) {
        size_t parts = random_below(random, 2) ? 1 : 1 + random_below(random, MOST_CUTS);
        bool even = random_below(random, 3) && parts <= extents[i];
        cut_axis(&axes[i], extents[i], parts, even, random);
        grid.lengths[i] = even ? NULL : axes[i].lengths;
        count *= grid.parts[i] = parts;
    }
    for (struct part *part = item->parts; part < item->parts + MOST_PARTS; part++)
        room += !part->item;
    if (count > room)
        return;

    rigel_handle handles[MOST_PARTS];
    rigel_part parts[MOST_PARTS] = {0};
    bool leaves_gap = item->is_tangled && count > 1 && random_below(random, 2);
    count -= leaves_gap;
    for (size_t i = 0; i < count; i++)
        parts[i].buffer = in_memory(item, cell_of_grid(whole->model, &grid, axes, i));
    must(leaves_gap ? rigel_partition_parts(whole->handle, handles, parts, count)
                    : rigel_partition(whole->handle, handles, &grid));
    item->views_made++;
    for (size_t i = 0; i < count; i++)
        *free_part(item) = (struct part){.item = item,
                                         .whole = whole,
                                         .view = item->views_made,
                                         .handle = handles[i],
                                         .model = cell_of_grid(whole->model, &grid, axes, i),
                                         .is_opaque = leaves_gap || whole->is_opaque};
    count_contents(item);
}

void part_add_twin(struct part *part) {
    struct item *item = part->item;
    if (!item->is_tangled || item->twin || !length_of(&part->model) ||
        !(item->twin = free_part(item)))
        return;
    *item->twin = (struct part){.item = item, .model = part->model, .has_contents = true};
    rigel_buffer at = in_memory(item, part->model);
    must(rigel_register_block(&item->twin->handle, "twin", at.ptr, at.nx, at.ny, at.nz, at.ldy,
                              at.ldz, at.element_size));
}

static void forget(struct part *whole) {
    struct item *item = whole->item;
    for (struct part *part = item->parts; part < item->parts + MOST_PARTS; part++)
        if (part->item && part->whole == whole)
            forget(part);
    whole->item = NULL;
}

void part_end_view(struct part *piece) {
    struct item *item = piece->item;
    must(rigel_unpartition(piece->handle));
    for (struct part *part = item->parts; part < item->parts + MOST_PARTS; part++)
        if (part->item && part->view == piece->view)
            forget(part);
}

void item_forget_twin(struct item *item) {
    forget(item->twin);
    item->twin = NULL;
}

void part_add_halo(struct part *piece, uint64_t *random) {
    struct item *item = piece->item;
    struct part *halo = free_part(item);
    if (!halo || !piece->whole || piece->is_halo || piece->is_opaque || !length_of(&piece->model))
        return;
    const rigel_buffer *whole = &piece->whole->model;
    size_t at = (size_t)((uint32_t *)piece->model.ptr - (uint32_t *)whole->ptr), widths[3];
    const size_t starts[] = {at % whole->ldz % whole->ldy, at % whole->ldz / whole->ldy,
                             at / whole->ldz},
                 extents[] = {whole->nx, whole->ny, whole->nz},
                 strides[] = {1, whole->ldy, whole->ldz};
    *halo = (struct part){.item = item,
                          .whole = piece,
                          .view = ++item->views_made,
                          .model = piece->model,
                          .is_halo = true};
    size_t *lengths[] = {&halo->model.nx, &halo->model.ny, &halo->model.nz};
    for (size_t i = 0; i < 3; i++) {
        widths[i] = random_below(random, 3);
        size_t below = widths[i] < starts[i] ? widths[i] : starts[i],
               left = extents[i] - starts[i] - *lengths[i];
        halo->model.ptr = (uint32_t *)halo->model.ptr - below * strides[i];
        *lengths[i] += below + (widths[i] < left ? widths[i] : left);
    }
    must(rigel_halo(&halo->handle, piece->handle, widths[0], widths[1], widths[2]));
    count_contents(item);
}

static void set_fate(struct part *part, enum fate fate) {
    for (size_t i = 0; i < length_of(&part->model); i++)
        part->item->fates[cell_of(part, i)] = fate;
}

void part_set_contents(struct part *part, bool has_contents) {
    for (size_t i = 0; i < length_of(&part->model); i++)
        part->item->is_filled[cell_of(part, i)] = has_contents;
    set_fate(part, SUCCEEDS);
    count_contents(part->item);
}

enum fate part_fate(const struct part *part) {
    enum fate fate = part->item->least_fate;
    for (size_t i = 0; i < length_of(&part->model); i++)
        fate = worse(fate, part->item->fates[cell_of(part, i)]);
    return fate;
}

/* ---- Tasks ----------------------------------------------------------------------------------- */

static bool are_apart(const struct part *a, const struct part *b) {
    bool is_in_a[ITEM_ROOM] = {false};
    for (size_t i = 0; i < length_of(&a->model); i++)
        is_in_a[cell_of(a, i)] = true;
    for (size_t i = 0; i < length_of(&b->model); i++)
        if (is_in_a[cell_of(b, i)])
            return false;
    return true;
}

bool uses_agree(struct use a, struct use b) {
    if (a.part == b.part)
        return a.mode == b.mode || (a.mode | b.mode) <= RIGEL_READ_WRITE;
    return a.part->item != b.part->item || !((a.mode | b.mode) & WRITING) ||
           (!a.part->is_opaque && !b.part->is_opaque && are_apart(a.part, b.part));
}

struct mix operation_argument(const struct operation *operation) {
    struct mix argument = {.salt = operation->salt};
    for (size_t i = 0; i < operation->count; i++)
        argument.modes[i] = (unsigned char)operation->uses[i].mode;
    return argument;
}

/* A task that only adds to poisoned data may have a partial result of its own, or come before the
 * task that failed. */
static enum fate fate_of(const struct operation *operation) {
    enum fate fate = operation->salt == FAILING_SALT ? FAILS : operation->fate;
    for (const struct use *use = operation->uses; use < operation->uses + operation->count; use++) {
        if (use->mode & RIGEL_READ)
            fate = worse(fate, part_fate(use->part));
        else if ((use->mode & ADDING) && part_fate(use->part) != SUCCEEDS)
            fate = worse(fate, MAY_FAIL);
    }
    return fate;
}

enum fate operation_apply(const struct operation *operation) {
    enum fate fate = fate_of(operation);
    uint32_t scratch[ITEM_ROOM];
    rigel_buffer models[MIX_MOST];
    for (size_t i = 0; i < operation->count; i++) {
        struct use use = operation->uses[i];
        models[i] = use.part->model;
        if (use.mode == RIGEL_SCRATCH_SPACE) /* dense, so that all can share one buffer */
            models[i] = (rigel_buffer){scratch, length_of(&models[i]), 1, 1, 0, 0, sizeof *scratch};
        if (use.mode == RIGEL_REDUCTION && !use.part->has_contents)
            for (size_t at = 0; at < length_of(&models[i]); at++)
                *element_of(&models[i], at) = 0;
    }
    struct mix argument = operation_argument(operation);
    blend_on_host(models, operation->count, &argument);
    for (const struct use *use = operation->uses; use < operation->uses + operation->count; use++) {
        enum fate left = use->mode & ADDING ? worse(fate, part_fate(use->part)) : fate;
        if (use->mode & WRITING) {
            part_set_contents(use->part, true);
            set_fate(use->part, left);
        }
    }
    return fate;
}
