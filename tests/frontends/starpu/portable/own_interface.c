/* An interface of the program's own: pairs, kept as two arrays. */
#include "program.h"

#include <stdatomic.h>

struct pairs {
    uintptr_t sides[2];
    unsigned count;
    int stamp; /* set by `init` */
};

static atomic_int live_replicas;

static struct pairs *pairs_on(starpu_data_handle_t handle, unsigned node) {
    return starpu_data_get_interface_on_node(handle, node);
}

static size_t side_bytes(const struct pairs *pairs) {
    return pairs->count * sizeof(int);
}

static void stamp_pairs(void *pairs) {
    ((struct pairs *)pairs)->stamp = 77;
}

#if SINCE_1_4
typedef int home_node;
#else
typedef unsigned home_node;
#endif

static void register_pairs(starpu_data_handle_t handle, home_node home, void *given) {
    const struct pairs *pairs = given;
    for (int node = 0; node < STARPU_MAXNODES; node++) {
        struct pairs *replica = pairs_on(handle, node);
        replica->count = pairs->count;
        for (int i = 0; i < 2; i++)
            replica->sides[i] = node == (int)home ? pairs->sides[i] : 0;
    }
}

static starpu_ssize_t allocate_pairs(void *replica, unsigned node) {
    struct pairs *pairs = replica;
    for (int i = 0; i < 2; i++) {
        pairs->sides[i] = starpu_malloc_on_node(node, side_bytes(pairs));
        CHECK(pairs->sides[i]);
    }
    live_replicas++;
    return 2 * side_bytes(pairs);
}

static void free_pairs(void *replica, unsigned node) {
    struct pairs *pairs = replica;
    for (int i = 0; i < 2; i++)
        starpu_free_on_node(node, pairs->sides[i], side_bytes(pairs));
    live_replicas--;
}

#if SINCE_1_4
static void reuse_pairs(void *replica, const void *cached, unsigned node) {
    (void)node;
    memcpy(((struct pairs *)replica)->sides, ((const struct pairs *)cached)->sides,
           sizeof(uintptr_t[2]));
}
#endif

static int copy_pairs(void *source, unsigned from, void *target, unsigned to, void *async) {
    const struct pairs *in = source, *out = target;
    int pending =
        starpu_interface_copy(in->sides[0], 0, from, out->sides[0], 0, to, side_bytes(in), async);
    /* The other side goes as rows of one element, to use that call too. */
    pending |= starpu_interface_copy2d(in->sides[1], 0, from, out->sides[1], 0, to, sizeof(int),
                                       in->count, sizeof(int), sizeof(int), async);
    starpu_interface_data_copy(from, to, 2 * side_bytes(in));
    return pending ? -EAGAIN : 0;
}

static void *first_side(void *pairs, unsigned node) {
    (void)node;
    return (void *)((struct pairs *)pairs)->sides[0];
}

static size_t size_of_pairs(starpu_data_handle_t handle) {
    return 2 * side_bytes(pairs_on(handle, STARPU_MAIN_RAM));
}

static uint32_t footprint_of_pairs(starpu_data_handle_t handle) {
    return starpu_hash_crc32c_be(pairs_on(handle, STARPU_MAIN_RAM)->count, 0);
}

static int same_count(void *a, void *b) {
    return ((struct pairs *)a)->count == ((struct pairs *)b)->count;
}

static void display_pairs(starpu_data_handle_t handle, FILE *file) {
    fprintf(file, "%u", pairs_on(handle, STARPU_MAIN_RAM)->count);
}

static starpu_ssize_t describe_pairs(void *pairs, char *text, size_t room) {
    return snprintf(text, room, "P%u", ((struct pairs *)pairs)->count);
}

static int pack_pairs(starpu_data_handle_t handle, unsigned node, void **packed,
                      starpu_ssize_t *size) {
    const struct pairs *pairs = pairs_on(handle, node);
    *size = size_of_pairs(handle);
    if (!packed)
        return 0;
    int *values = (int *)starpu_malloc_on_node_flags(node, *size, 0);
    for (unsigned i = 0; i < 2 * pairs->count; i++)
        values[i] = ((int *)pairs->sides[i % 2])[i / 2];
    *packed = values;
    return 0;
}

static int peek_pairs(starpu_data_handle_t handle, unsigned node, void *packed, size_t size) {
    const struct pairs *pairs = pairs_on(handle, node);
    for (size_t i = 0; i < size / sizeof(int); i++)
        ((int *)pairs->sides[i % 2])[i / 2] = ((int *)packed)[i];
    return 0;
}

static int unpack_pairs(starpu_data_handle_t handle, unsigned node, void *packed, size_t size) {
    peek_pairs(handle, node, packed, size);
    starpu_free_on_node_flags(node, (uintptr_t)packed, size, 0);
    return 0;
}

static const struct starpu_data_copy_methods pairs_copies = {.any_to_any = copy_pairs};

static struct starpu_data_interface_ops pairs_ops = {.register_data_handle = register_pairs,
                                                     .allocate_data_on_node = allocate_pairs,
                                                     .free_data_on_node = free_pairs,
                                                     .init = stamp_pairs,
                                                     .copy_methods = &pairs_copies,
                                                     .to_pointer = first_side,
                                                     .get_size = size_of_pairs,
                                                     .get_alloc_size = size_of_pairs,
                                                     .footprint = footprint_of_pairs,
                                                     .alloc_footprint = footprint_of_pairs,
                                                     .compare = same_count,
                                                     .alloc_compare = same_count,
                                                     .display = display_pairs,
                                                     .describe = describe_pairs,
                                                     .interfaceid = STARPU_UNKNOWN_INTERFACE_ID,
                                                     .interface_size = sizeof(struct pairs),
                                                     .pack_data = pack_pairs,
#if SINCE_1_4
                                                     .peek_data = peek_pairs,
                                                     .reuse_data_on_node = reuse_pairs,
#endif
                                                     .unpack_data = unpack_pairs,
                                                     .name = "pairs"};

static starpu_data_handle_t make_pairs(const int *left, const int *right, unsigned count) {
    if (pairs_ops.interfaceid == STARPU_UNKNOWN_INTERFACE_ID)
        pairs_ops.interfaceid = starpu_data_interface_get_next_id();
    struct pairs pairs = {.sides = {(uintptr_t)left, (uintptr_t)right}, .count = count};
    starpu_data_handle_t handle;
    starpu_data_register(&handle, left ? STARPU_MAIN_RAM : -1, &pairs, &pairs_ops);
    return handle;
}

/* (a, b) becomes (b, a + b). */
BODY(advance) {
    const struct pairs *pairs = buffers[0];
    int *left = (int *)pairs->sides[0], *right = (int *)pairs->sides[1];
    for (unsigned i = 0; i < pairs->count; i++) {
        right[i] += left[i];
        left[i] = right[i] - left[i];
    }
}

/* On each worker in turn, so that the data must move. */
static void insert_advance(starpu_data_handle_t handle, unsigned steps) {
    static struct starpu_codelet cl = {.cpu_funcs = {advance}, .nbuffers = 1, .modes = {STARPU_RW}};
    for (unsigned i = 0; i < steps; i++)
        OK(starpu_task_insert(&cl, STARPU_RW, handle, STARPU_EXECUTE_ON_WORKER,
                              i % starpu_worker_get_count(), 0));
}

#if SINCE_1_4
static void copy_all(starpu_data_handle_t to, starpu_data_handle_t from) {
    OK(starpu_data_cpy(to, from, 1, NULL, NULL));
}
#else
/* In 1.3, starpu_data_cpy aborts on any but the built-in interfaces. */
BODY(copy_in_main_memory) {
    OK(copy_pairs(buffers[1], STARPU_MAIN_RAM, buffers[0], STARPU_MAIN_RAM, NULL));
}

static void copy_all(starpu_data_handle_t to, starpu_data_handle_t from) {
    static struct starpu_codelet cl = {.cpu_funcs = {copy_in_main_memory}, .nbuffers = 2};
    OK(starpu_task_insert(&cl, STARPU_W, to, STARPU_R, from, 0));
}
#endif

PROGRAM_THAT(STARTS_ITSELF, own_interface) {
    OK(starpu_init(NULL));
    int left[] = {0, 1, 2}, right[] = {1, 1, 1}, copies[2][3] = {{0}};
    starpu_data_handle_t handle = make_pairs(left, right, 3), homeless = make_pairs(NULL, NULL, 3);
    starpu_data_handle_t copy = make_pairs(copies[0], copies[1], 3);
    CHECK(pairs_ops.interfaceid >= STARPU_MAX_INTERFACE_ID);
    CHECK(starpu_data_interface_get_next_id() > (int)pairs_ops.interfaceid);
    EQUAL(starpu_data_get_interface_id(handle), pairs_ops.interfaceid);
    CHECK(starpu_data_get_interface_ops(handle) == &pairs_ops);
    CHECK(starpu_data_handle_to_pointer(handle, STARPU_MAIN_RAM) == left);
    SHOW(starpu_data_get_size(handle), 24);
    SHOW(pairs_on(handle, STARPU_MAIN_RAM)->stamp, 77);

    insert_advance(handle, 5);
    OK(starpu_data_acquire(handle, STARPU_RW));
    SHOW_INTS(left, "5 8 11");
    left[2] = right[2] = 0;
    starpu_data_release(handle);
    copy_all(homeless, handle);
    insert_advance(homeless, 2);
    copy_all(copy, homeless);
    starpu_data_unregister_submit(homeless);
    starpu_data_unregister(handle);
    starpu_data_unregister(copy);
    SHOW_INTS(copies[0], "13 21 0");
    SHOW_INTS(copies[1], "21 34 0");
    OK(starpu_task_wait_for_all());
    starpu_shutdown();
    SHOW(live_replicas, 0);
}

PROGRAM(own_interface_packed) {
    int left[] = {1, 2}, right[] = {10, 20}, values[4];
    starpu_data_handle_t handle = make_pairs(left, right, 2), twin;
    starpu_data_register_same(&twin, handle);
    void *packed;
    starpu_ssize_t size;
    insert_advance(handle, 1);
    OK(starpu_data_acquire(handle, STARPU_R));
    OK(starpu_data_pack(handle, NULL, &size));
    SHOW(size, 16);
    OK(starpu_data_pack(handle, &packed, &size));
    starpu_data_release(handle);
    memcpy(values, packed, sizeof values);
    SHOW_INTS(values, "10 11 20 22");

    OK(starpu_data_acquire(twin, STARPU_W));
    OK(starpu_data_unpack(twin, packed, size));
    starpu_data_release(twin);
    insert_advance(twin, 1);
    copy_all(handle, twin);
    starpu_data_unregister(twin);
    starpu_data_unregister(handle);
    SHOW_INTS(right, "21 42");
}

static void cut_pairs(void *parent, void *child, struct starpu_data_filter *filter, unsigned index,
                      unsigned parts) {
    (void)filter;
    const struct pairs *whole = parent;
    struct pairs *piece = child;
    size_t offset;
    starpu_filter_nparts_compute_chunk_size_and_offset(whole->count, parts, sizeof(int), index, 1,
                                                       &piece->count, &offset);
    for (int i = 0; i < 2; i++)
        piece->sides[i] = whole->sides[i] ? whole->sides[i] + offset : 0;
}

static void pick_side(void *parent, void *child, struct starpu_data_filter *filter, unsigned index,
                      unsigned parts) {
    CHECK(filter->nchildren == parts);
    const struct pairs *whole = parent;
    *(struct starpu_vector_interface *)child =
        (struct starpu_vector_interface){.id = STARPU_VECTOR_INTERFACE_ID,
                                         .ptr = whole->sides[index],
                                         .dev_handle = whole->sides[index],
                                         .nx = whole->count,
                                         .elemsize = sizeof(int),
                                         .allocsize = side_bytes(whole)};
}

static struct starpu_data_interface_ops *vector_ops(struct starpu_data_filter *filter,
                                                    unsigned index) {
    CHECK(index < filter->nchildren);
    return &starpu_interface_vector_ops;
}

PROGRAM(own_interface_filtered) {
    int left[] = {0, 0, 0, 0, 0}, right[] = {1, 1, 1, 1, 1};
    starpu_data_handle_t handle = make_pairs(left, right, 5), sides[2];
    struct starpu_data_filter thirds = {.filter_func = cut_pairs, .nchildren = 3};
    struct starpu_data_filter by_side = {
        .filter_func = pick_side, .nchildren = 2, .get_child_ops = vector_ops};
    insert_advance(handle, 2);
    starpu_data_partition(handle, &thirds);
    for (int i = 0; i < 3; i++)
        insert_advance(starpu_data_get_sub_data(handle, 1, i), i + 1);
    starpu_data_unpartition(handle, STARPU_MAIN_RAM);

    starpu_data_partition_plan(handle, &by_side, sides);
    SHOW(sum_of(sides[0]), 15);
    insert_add(sides[1], 100);
    insert_advance(handle, 1);
    starpu_data_partition_clean(handle, 2, sides);
    starpu_data_unregister(handle);
    SHOW_INTS(left, "103 103 105 105 108");
    SHOW_INTS(right, "105 105 108 108 113");
}
