/* Layouts of the program's own. */
#include "support/bodies.h"
#include "support/codelets.h"

#include <rigel/ext.h>

#define SIZES(...) \
    { &(struct sizes){__VA_ARGS__}, sizeof(struct sizes) }

static int resize_cpu(const rigel_call *call) {
    struct bag *bag = call->data[0].ptr;
    const struct sizes *sizes = call->arg;
    bag_resize(*bag, *sizes);
    bag->tag_count = sizes->tags;
    return 0;
}

static int digest_cpu(const rigel_call *call) {
    *element_of(&call->data[1], 0) = bag_digest(*(const struct bag *)call->data[0].ptr);
    return 0;
}

static const rigel_codelet resize = {
    .name = "resize", .cpu = resize_cpu, .cuda = ON_GPU(resize_cuda)};
static const rigel_codelet digest = {
    .name = "digest", .cpu = digest_cpu, .cuda = ON_GPU(digest_cuda)};

static size_t bytes_used(const void *descriptor, size_t array) {
    const struct bag *bag = descriptor;
    return sizeof(uint32_t) * (array == 0 ? 1 : array == 1 ? *bag->item_count : bag->tag_count);
}

static const rigel_array arrays[] = {{offsetof(struct bag, item_count), sizeof(uint32_t)},
                                     {offsetof(struct bag, items), BAG_ROOM * sizeof(uint32_t)},
                                     {offsetof(struct bag, tags), BAG_ROOM * sizeof(uint32_t)}};
static const rigel_layout layout = {
    .descriptor_size = sizeof(struct bag),
    .arrays = arrays,
    .array_count = COUNT(arrays),
    .used = bytes_used,
    .types = (const rigel_type[]){RIGEL_INT32, RIGEL_INT32, RIGEL_INT32}};

struct store {
    struct bag bag;
    uint32_t item_count, items[BAG_ROOM], tags[BAG_ROOM];
};

static struct bag *empty_bag(struct store *store) {
    *store = (struct store){.bag = {&store->item_count, 0, store->items, store->tags}};
    return &store->bag;
}

static rigel_handle register_bag(struct bag *bag) {
    rigel_handle handle;
    must(rigel_register_custom(&handle, "bag", bag ? bag : &(struct bag){0}, &layout));
    return handle;
}

static void resize_both(rigel_handle handle, struct bag *model, struct sizes sizes, int on) {
    must(rigel_submit(&resize, .data = {{handle, sizes.keeps ? RIGEL_READ_WRITE : RIGEL_WRITE}},
                      .arg = RIGEL_VALUE(sizes), .on = on));
    resize_cpu(&(rigel_call){.data = &(rigel_buffer){.ptr = model}, .arg = &sizes});
}

static uint32_t digest_of(rigel_handle handle) {
    rigel_buffer buffer;
    must(rigel_acquire(handle, RIGEL_READ, &buffer));
    uint32_t value = bag_digest(*(const struct bag *)buffer.ptr);
    must(rigel_release(handle));
    return value;
}

/* Even bags lie in the program's arrays, and odd ones in Rigel's. */
static void shuffle_bags(int steps) {
    enum {
        BAGS = 6
    };
    static struct store stores[BAGS], models[BAGS];
    rigel_handle bags[BAGS], result = numbers("result", NULL, 1);
    must(rigel_set_type(result, RIGEL_INT32));
    for (size_t i = 0; i < BAGS; i++) {
        bags[i] = register_bag(i % 2 ? NULL : empty_bag(&stores[i]));
        resize_both(bags[i], empty_bag(&models[i]), (struct sizes){5, 7, 0}, RIGEL_ON_GPU);
    }
    uint64_t seed = 1;
    for (int step = 0; step < steps; step++) {
        size_t i = random_below(&seed, BAGS);
        int place = (int)random_below(&seed, (size_t)rigel_device_count() + 1);
        int on = place ? RIGEL_ON_DEVICE(place - 1) : RIGEL_ON_CPU;
        struct sizes sizes = {(uint32_t)random_below(&seed, 11) * BAG_ROOM / 10,
                              (uint32_t)random_below(&seed, 11) * BAG_ROOM / 10, step % 7 != 0};
        if (step % 5) {
            resize_both(bags[i], &models[i].bag, sizes, on);
        } else {
            must(rigel_submit(&digest, .data = {RIGEL_R(bags[i]), RIGEL_W(result)}, .on = on));
            assert_int_equal(value_of(result), bag_digest(models[i].bag));
        }
    }
    for (size_t i = 1; i < BAGS; i += 2)
        assert_int_equal(digest_of(bags[i]), bag_digest(models[i].bag));
    must(rigel_shutdown());
    for (size_t i = 0; i < BAGS; i += 2) {
        assert_ptr_equal(stores[i].bag.items, stores[i].items);
        assert_int_equal(bag_digest(stores[i].bag), bag_digest(models[i].bag));
    }
}

DEVICE_TEST(custom_data_changes_size_on_cpus_and_two_devices) {
    start_devices(2, "1M", "");
    shuffle_bags(300);
}

DEVICE_TEST(custom_data_survives_eviction) {
    start_devices(1, "9K", "");
    shuffle_bags(200);
    start_devices(2, "18K", "");
    shuffle_bags(200);
}

DEVICE_TEST(sound_bodies_on_custom_data_pass_every_check) {
    capture_stderr();
    start_devices(2, "1M", "RIGEL_CHECK=all");
    shuffle_bags(60);
    assert_string_equal(captured(), "");
}

enum flaw {
    OVERRUN,
    GAP,
    CHANGE,
    OTHER_VALUE,
    OTHER_LENGTH
};

static int flawed(const rigel_call *call) {
    enum flaw flaw = *(const enum flaw *)call->arg;
    struct bag *bag = call->data[0].ptr;
    bool on_device = call->device >= 0;
    *bag->item_count = 10;
    bag->tag_count = flaw == OTHER_LENGTH && on_device;
    bag->tags[flaw == OVERRUN ? BAG_ROOM : 0] = 1;
    for (uint32_t i = 0; i < 10; i++)
        if (flaw != GAP || i != 7)
            bag->items[i] = flaw == OTHER_VALUE && on_device && i == 3;
    return 0;
}

TEST(the_checks_look_into_the_arrays_of_custom_data) {
    static struct store store;
    const char *const findings[] = {
        [OVERRUN] = "outside array 2 of \"bag\"",
        [GAP] = "1 of the 10 elements of array 1 of \"bag\" unwritten, the first at index 7",
        [CHANGE] = "of array 0 of \"bag\", which it declared read-only",
        [OTHER_VALUE] = "array 1 of \"bag\", the first at index 3",
        [OTHER_LENGTH] = "length of array 2 of \"bag\": 1 on the device, 0 on the CPU"};
    start_devices(1, "1M", "RIGEL_CHECK=all");
    for (enum flaw flaw = 0; flaw < COUNT(findings); flaw++) {
        rigel_handle h = register_bag(empty_bag(&store));
        must(rigel_submit(&(rigel_codelet){.cpu = flawed},
                          .data = {{h, flaw == CHANGE ? RIGEL_READ : RIGEL_WRITE}},
                          .arg = RIGEL_VALUE(flaw), .on = RIGEL_ON_GPU));
        must_fail(rigel_wait_all(), RIGEL_ECHECK, findings[flaw]);
        rigel_status poison = rigel_unregister(h);
        assert_int_equal(poison, flaw == CHANGE ? RIGEL_OK : RIGEL_ECHECK);
    }
    must(rigel_shutdown());
}

static int leave_noise(const rigel_call *call) {
    *(float *)call->data[0].ptr = call->device < 0 ? 1e-6F : -1e-6F;
    *(float *)call->data[1].ptr = 0; /* and the rest of the scratch space stays unwritten */
    return 0;
}

TEST(a_tolerance_lets_noise_around_zero_pass) {
    rigel_handle sum, space;
    const rigel_codelet noisy = {.cpu = leave_noise};
    start_devices(1, "1M", "RIGEL_CHECK=all");
    must(rigel_register_variable(&sum, "sum", NULL, sizeof(float)));
    must(rigel_register_vector(&space, "space", NULL, 100, sizeof(float)));
    must(rigel_set_type(sum, RIGEL_FLOAT));
    must(rigel_set_tolerance(sum, 1e-6));
    must(rigel_submit(&noisy, .data = {RIGEL_W(sum), RIGEL_SCRATCH(space)}, .on = RIGEL_ON_GPU));
    must_fail(rigel_wait_all(), RIGEL_ECHECK, "check cross");
    must(rigel_set_tolerance(sum, 3e-6));
    must(rigel_submit(&noisy, .data = {RIGEL_W(sum), RIGEL_SCRATCH(space)}, .on = RIGEL_ON_GPU));
    must(rigel_wait_all());
    must_fail(rigel_set_tolerance(sum, -1), RIGEL_EINVAL, "tolerance");
    must(rigel_shutdown());
}

static int grow_and_write_any_byte(const rigel_call *call) {
    ((struct bag *)call->data[0].ptr)->tag_count++;
    for (size_t i = 0; i < call->data[1].nx; i++)
        ((unsigned char *)call->data[1].ptr)[i] = (unsigned char)i;
    return 0;
}

/* An output that holds the `unwritten` check's pattern by chance would call for a second run. */
TEST(the_checks_never_update_custom_data_twice) {
    static struct store store;
    rigel_handle bytes;
    start("RIGEL_CHECK=all");
    rigel_handle h = register_bag(empty_bag(&store));
    must(rigel_register_vector(&bytes, "bytes", NULL, 256, 1));
    must(rigel_submit(&(rigel_codelet){.cpu = grow_and_write_any_byte},
                      .data = {RIGEL_RW(h), RIGEL_W(bytes)}));
    must(rigel_shutdown());
    assert_int_equal(store.bag.tag_count, 1);
}

static int scribble(const rigel_call *call) {
    *element_of(&call->data[2], 0) += call->data[0].ptr == call->data[1].ptr;
    return 0;
}

TEST(the_checks_still_watch_the_operands_beside_custom_data) {
    static struct store store;
    uint32_t x = 0;
    start("RIGEL_CHECK=all");
    rigel_handle h = register_bag(empty_bag(&store)), input = numbers("input", &x, 1);
    must(rigel_submit(&(rigel_codelet){.cpu = scribble},
                      .data = {RIGEL_R(h), RIGEL_R(h), RIGEL_R(input)}));
    must_fail(rigel_wait_all(), RIGEL_ECHECK, "\"input\"");
    must(rigel_shutdown());
}

DEVICE_TEST(only_the_used_bytes_of_custom_data_move) {
    static struct store store, model;
    start_devices(1, "1M", "");
    rigel_handle h = register_bag(empty_bag(&store));
    resize_both(h, empty_bag(&model), (struct sizes){10, 20, 1}, RIGEL_ON_CPU);
    resize_both(h, &model.bag, (struct sizes){300, 4, 1}, RIGEL_ON_GPU);
    must(rigel_unregister(h));
    assert_int_equal(bag_digest(store.bag), bag_digest(model.bag));
    assert_int_equal(store.items[300], 0);
    assert_int_equal(device_facts(0).bytes_in, (1 + 10 + 20) * sizeof(uint32_t));
    assert_int_equal(device_facts(0).bytes_out, (1 + 300 + 4) * sizeof(uint32_t));

    rigel_layout whole = layout;
    whole.used = NULL;
    must(rigel_register_custom(&h, "bag", &store.bag, &whole));
    resize_both(h, &model.bag, (struct sizes){1, 1, 1}, RIGEL_ON_GPU);
    must(rigel_unregister(h));
    assert_int_equal(bag_digest(store.bag), bag_digest(model.bag));
    assert_int_equal(device_facts(0).bytes_in, (31 + 1 + 2 * BAG_ROOM) * sizeof(uint32_t));
    must(rigel_shutdown());
}

DEVICE_TEST(a_used_size_above_the_capacity_poisons_the_data) {
    static struct store model;
    start_devices(1, "1M", "");
    rigel_handle h = register_bag(NULL), result = numbers("result", NULL, 1);
    must(rigel_submit(&resize, .data = {RIGEL_W(h)}, .arg = SIZES(BAG_ROOM + 1, 0, 0),
                      .on = RIGEL_ON_GPU));
    must_fail(rigel_acquire(h, RIGEL_READ, NULL), RIGEL_EINVAL, "array 1", "\"bag\"", "4004",
              "4000");

    must(rigel_submit(&resize, .data = {RIGEL_W(h)}, .arg = SIZES(0, BAG_ROOM + 2, 0),
                      .on = RIGEL_ON_CPU));
    must(rigel_submit(&digest, .data = {RIGEL_R(h), RIGEL_W(result)}, .on = RIGEL_ON_GPU));
    must_fail(rigel_wait_all(), RIGEL_EINVAL, "array 2", "4008");

    resize_both(h, empty_bag(&model), (struct sizes){BAG_ROOM, BAG_ROOM, 0}, RIGEL_ON_GPU);
    assert_int_equal(digest_of(h), bag_digest(model.bag));
    assert_false(device_facts(0).lost);
    must(rigel_shutdown());
}

static rigel_status try_layout(void *descriptor, size_t size, const rigel_array *list,
                               size_t count) {
    rigel_handle h;
    return rigel_register_custom(
        &h, "odd", descriptor,
        &(rigel_layout){.descriptor_size = size, .arrays = list, .array_count = count});
}

TEST(custom_data_describes_its_layout) {
    rigel_handle_info info;
    start("");
    must(rigel_get_handle(register_bag(NULL), &info));
    assert_true(info.layout && !info.managed);
    assert_int_equal(info.layout->descriptor_size, sizeof(struct bag));
    must(rigel_shutdown());
}

TEST(bad_layouts_and_bad_uses_of_custom_data_are_refused) {
    struct bag bag = {0};
    rigel_handle h, pieces[2];
    start("");
    must_fail(rigel_register_custom(&h, "odd", &bag, NULL), RIGEL_EINVAL, "NULL");
    must_fail(try_layout(NULL, sizeof bag, arrays, 3), RIGEL_EINVAL, "NULL");
    must_fail(try_layout(&bag, 0, arrays, 3), RIGEL_EINVAL, "\"odd\"", "size is 0");
    must_fail(try_layout(&bag, sizeof bag, NULL, 3), RIGEL_EINVAL, "arrays");
    must_fail(try_layout(&bag, sizeof bag, arrays, 0), RIGEL_EINVAL, "arrays");
    must_fail(try_layout(&bag, sizeof bag - 1, arrays, 3), RIGEL_EINVAL, "arrays[2]");
    must_fail(try_layout(&bag, sizeof bag, &(rigel_array){3, 8}, 1), RIGEL_EINVAL, "offset 3");
    must_fail(try_layout(&bag, sizeof bag, &(rigel_array){0, SIZE_MAX}, 1), RIGEL_EINVAL,
              "overflows");
    must_fail(try_layout(&bag, sizeof bag, (rigel_array[]){{0, 8}, {0, 8}}, 2), RIGEL_EINVAL,
              "same pointer");
    bag.items = &(uint32_t){0};
    must_fail(try_layout(&bag, sizeof bag, arrays, 3), RIGEL_EINVAL, "all or none");

    h = register_bag(NULL);
    must_fail(rigel_submit(&nothing, .data = {RIGEL_R(h)}), RIGEL_EINVAL, "\"bag\"");
    must_fail(rigel_submit(&nothing, .data = {RIGEL_SCRATCH(h)}), RIGEL_EINVAL, "\"bag\"");
    must_fail(rigel_partition(h, pieces, &(rigel_grid){.parts = {1}}), RIGEL_EINVAL, "\"bag\"");
    must_fail(rigel_set_reduction(h, RIGEL_SUM, RIGEL_INT32), RIGEL_EINVAL, "\"bag\"");
    must_fail(rigel_set_type(h, RIGEL_INT32), RIGEL_EINVAL, "\"bag\"");
    must(rigel_shutdown());
}
