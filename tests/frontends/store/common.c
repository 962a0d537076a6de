#include "common.h"

void begin(void) {
    enter_scratch_folder();
    start("RIGEL_NCPU=2");
}

rigel_handle filled(const char *name, size_t count, uint32_t value) {
    rigel_handle handle = numbers(name, NULL, count);
    must(rigel_set_type(handle, RIGEL_INT32));
    must(rigel_submit(&fill, .data = {RIGEL_W(handle)}, .arg = NUMBER(value)));
    return handle;
}

rigel_status save_items(const rigel_item *items, size_t count, size_t memory) {
    rigel_event done;
    rigel_status status =
        rigel_save(FILE_NAME, .items = items, .count = count, .done = &done, .memory = memory);
    return status ? status : rigel_wait(done);
}

rigel_status restore_items(const rigel_item *items, size_t count) {
    rigel_checkpoint *checkpoint;
    rigel_status status = rigel_checkpoint_open(&checkpoint, FILE_NAME);
    if (!status)
        status = rigel_restore(checkpoint, items, count);
    rigel_checkpoint_close(checkpoint);
    return status;
}

rigel_status save_one(rigel_handle handle) {
    return save_items(&(rigel_item){.handle = handle}, 1, 0);
}

rigel_status restore_one(rigel_handle handle) {
    return restore_items(&(rigel_item){.handle = handle}, 1);
}

uint32_t saved_value(const char *name, size_t count) {
    uint32_t *values = calloc(count, sizeof *values);
    assert_non_null(values);
    rigel_item item = {
        .name = name, .ptr = values, .bytes = count * sizeof *values, .type = RIGEL_INT32};
    must(restore_items(&item, 1));
    uint32_t first = values[0];
    assert_true(memcmp(values, values + 1, item.bytes - sizeof *values) == 0);
    free(values);
    return first;
}

const char *listing(void) {
    return succeed("LC_ALL=C ls -A | tr '\\n' ' '");
}

static size_t list_used(const void *descriptor, size_t array) {
    const struct list *list = descriptor;
    return array == 0 ? sizeof(int32_t) : (size_t)*list->count * (array == 1 ? sizeof(double) : 1);
}

rigel_handle register_list(const char *name, int64_t capacity) {
    const rigel_array arrays[] = {
        {offsetof(struct list, count), sizeof(int32_t)},
        {offsetof(struct list, weights), (size_t)capacity * sizeof(double)},
        {offsetof(struct list, tags), (size_t)capacity}};
    const rigel_layout layout = {.descriptor_size = sizeof(struct list),
                                 .arrays = arrays,
                                 .array_count = COUNT(arrays),
                                 .used = list_used,
                                 .types = (rigel_type[]){RIGEL_INT32, RIGEL_DOUBLE, RIGEL_UNTYPED}};
    rigel_handle handle;
    must(rigel_register_custom(&handle, name, &(struct list){.capacity = capacity}, &layout));
    return handle;
}

void write_list(rigel_handle handle, int32_t count, int64_t epoch) {
    rigel_buffer buffer;
    must(rigel_acquire(handle, RIGEL_WRITE, &buffer));
    struct list *list = buffer.ptr;
    *list->count = count;
    list->epoch = epoch;
    for (int32_t i = 0; i < count; i++) {
        list->weights[i] = i + 0.5;
        list->tags[i] = (uint8_t)('a' + i);
    }
    must(rigel_release(handle));
}

void check_list(rigel_handle handle, int32_t count, int64_t epoch) {
    rigel_buffer buffer;
    must(rigel_acquire(handle, RIGEL_READ, &buffer));
    const struct list *list = buffer.ptr;
    assert_int_equal(*list->count, count);
    assert_int_equal(list->epoch, epoch);
    for (int32_t i = 0; i < count; i++)
        assert_true(list->weights[i] == i + 0.5 && list->tags[i] == (uint8_t)('a' + i));
    must(rigel_release(handle));
}
