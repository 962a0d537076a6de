/* The file itself: its format, and files that are damaged or do not suit the program. */
#include "common.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define HERE SOURCE_FOLDER "/tests/frontends/store/"

struct sample {
    double matrix[2][3];
    float pairs[2][2];
    int32_t block[2][1][2];
    int64_t step;
    char title[5];
    rigel_item items[6];
};

/* What format1.h5 and read.py have. */
static const struct sample usual = {.matrix = {{1, 2, 3}, {4, 5, 6.5}},
                                    .pairs = {{1, -1}, {2, -2}},
                                    .block = {{{1, 2}}, {{3, 4}}},
                                    .step = 1234567890123,
                                    .title = {'h', 'e', 'l', 'l', 'o'}};

static void register_sample(struct sample *sample) {
    rigel_item *items = sample->items;
    must(rigel_register_matrix(&items[0].handle, "matrix", sample->matrix, 3, 2, 0, 8));
    must(rigel_set_type(items[0].handle, RIGEL_DOUBLE));
    must(rigel_register_vector(&items[1].handle, "pairs", sample->pairs, 2, 8));
    must(rigel_set_type(items[1].handle, RIGEL_FLOAT));
    must(rigel_register_block(&items[2].handle, "block", sample->block, 2, 1, 2, 0, 0, 4));
    must(rigel_set_type(items[2].handle, RIGEL_INT32));
    items[3].handle = register_list("list", 10);
    items[4] = (rigel_item){.name = "step", .ptr = &sample->step, .bytes = 8, .type = RIGEL_INT64};
    items[5] = (rigel_item){.name = "title", .ptr = sample->title, .bytes = 5};
}

static void save_sample(void) {
    struct sample sample = usual;
    begin();
    register_sample(&sample);
    write_list(sample.items[3].handle, 3, 42);
    must(save_items(sample.items, COUNT(sample.items), 0));
    must(rigel_shutdown());
}

static void copy_fixture(void) {
    enter_scratch_folder();
    succeed("cat " HERE "format1.h5 >" FILE_NAME);
}

TEST(a_file_of_format_1_still_restores) {
    struct sample sample = {0};
    copy_fixture();
    begin();
    register_sample(&sample);
    must(restore_items(sample.items, COUNT(sample.items)));
    check_list(sample.items[3].handle, 3, 42);
    must(rigel_shutdown());
    assert_memory_equal(&sample, &usual, offsetof(struct sample, title) + sizeof usual.title);
}

TEST(h5py_reads_the_same_values) {
    int status;
    /* The first python3 on the PATH may not be the one that the system's packages are for. */
    char *python = strdup(run_command("for p in python3 /usr/bin/python3; do $p -c 'import h5py' "
                                      "2>/dev/null && printf $p && exit; done",
                                      &status));
    if (status != 0) {
        free(python);
        skip_test("needs h5py");
    }
    save_sample();
    assert_string_equal(
        succeed(format("%s " HERE "read.py " FILE_NAME " " HERE "format1.h5", python)),
        "same\nsame\n");
    free(python);
}

TEST(a_program_can_ask_what_a_file_has_before_it_starts) {
    rigel_checkpoint *checkpoint;
    rigel_item_info info;
    must(rigel_checkpoint_open(&checkpoint, HERE "format1.h5"));
    const char *names[] = {"block", "list", "matrix", "pairs", "step", "title"};
    for (size_t i = 0; i < COUNT(names); i++)
        assert_string_equal(rigel_checkpoint_name(checkpoint, i), names[i]);
    assert_null(rigel_checkpoint_name(checkpoint, COUNT(names)));
    must(rigel_checkpoint_find(checkpoint, "matrix", &info));
    assert_memory_equal(&info.shape, (&(rigel_buffer){NULL, 3, 2, 1, 3, 6, 8}), sizeof info.shape);
    assert_true(info.type == RIGEL_DOUBLE && !info.layout);
    must_fail(rigel_checkpoint_find(checkpoint, "x", &info), RIGEL_EINVAL, "format1.h5", "\"x\"");

    must(rigel_checkpoint_find(checkpoint, "list", &info));
    rigel_item item = {0};
    start("RIGEL_NCPU=1");
    must(rigel_register_custom(&item.handle, "list", &(struct list){0}, info.layout));
    must(rigel_restore(checkpoint, &item, 1));
    rigel_checkpoint_close(checkpoint);
    check_list(item.handle, 3, 42);
    must(rigel_shutdown());
}

TEST(a_mismatch_is_named_and_changes_nothing) {
    struct sample sample = {0};
    copy_fixture();
    begin();
    register_sample(&sample);
    rigel_handle turned, untyped, piece, halo;
    must(rigel_register_matrix(&turned, "matrix", NULL, 2, 3, 0, 8));
    must(rigel_set_type(turned, RIGEL_DOUBLE));
    must(rigel_register_matrix(&untyped, "matrix", NULL, 3, 2, 0, 8));
    must(rigel_partition(sample.items[0].handle, &piece, &(rigel_grid){0}));
    must(rigel_halo(&halo, piece, 1, 1, 0));
    const struct {
        rigel_item item;
        const char *words;
    } cases[] = {
        {{.handle = turned}, "3 x 2 x 1 elements of size 8 (double) in the file, but 2 x 3 x 1"},
        {{.handle = untyped}, "(bytes) in the program"},
        {{.handle = turned, .name = "zebra"}, "no item \"zebra\""},
        {{.handle = turned, .name = "list"}, "a descriptor of 40 bytes with 3 arrays in the file"},
        {{.handle = register_list("matrix", 10)}, "with 3 arrays in the program"},
        {{.handle = register_list("list", 9)}, "capacity of 80 bytes in the file"},
        {{.handle = halo, .name = "matrix"}, "is a halo"},
        {{.name = "title", .ptr = sample.title, .bytes = 4}, "5 x 1 x 1"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        must_fail(restore_items((rigel_item[]){sample.items[2], sample.items[4], cases[i].item}, 3),
                  RIGEL_EINVAL, "cannot restore from \"" FILE_NAME, cases[i].words);
    must(rigel_shutdown());
    assert_memory_equal(&sample, &(struct sample){0}, offsetof(struct sample, title));
}

static void must_refuse(rigel_status status, const char *path, const char *words) {
    rigel_checkpoint *checkpoint;
    must_fail(rigel_checkpoint_open(&checkpoint, path), status, path, words);
    assert_null(checkpoint);
}

TEST(a_change_to_any_byte_or_to_the_length_is_refused_by_name) {
    save_sample();
    capture_stderr();
    size_t size;
    const char *bytes = read_file(FILE_NAME, &size);
    int file = open(FILE_NAME, O_WRONLY | O_CLOEXEC);
    for (size_t i = 0; i < size; i += SANITIZED ? 37 : 1) {
        char changed = (char)(bytes[i] ^ (1 << i % 8));
        assert_int_equal(pwrite(file, &changed, 1, (off_t)i), 1);
        must_refuse(RIGEL_EINVAL, FILE_NAME, i < 64 ? "" : "altered");
        assert_int_equal(pwrite(file, bytes + i, 1, (off_t)i), 1);
    }
    const size_t lengths[] = {size + 1, size - 1, size / 2, 4096, 4095, 5, 0};
    for (size_t i = 0; i < COUNT(lengths); i++) {
        assert_int_equal(ftruncate(file, (off_t)lengths[i]), 0);
        must_refuse(RIGEL_EINVAL, FILE_NAME, i == 0 ? "altered" : "truncated");
    }
    close(file);
    assert_string_equal(captured(), "");
}

TEST(other_files_are_refused_by_name) {
    copy_fixture();
    capture_stderr();
    succeed("mkfifo pipe; echo hello >text; tail -c +4097 " FILE_NAME " >plain.h5; "
            "LC_ALL=C sed '2s/format 1/format 2/' " FILE_NAME " >later.h5");
    must_refuse(RIGEL_ESYSTEM, "none.h5", strerror(ENOENT));
    must_refuse(RIGEL_EINVAL, ".", "a folder");
    must_refuse(RIGEL_EINVAL, "pipe", "not an ordinary file");
    must_refuse(RIGEL_EINVAL, "text", "not a Rigel checkpoint");
    must_refuse(RIGEL_EINVAL, "plain.h5", "not a Rigel checkpoint");
    must_refuse(RIGEL_EINVAL, "later.h5", "has format 2");
    /* This header is right for the nothing that follows it, so HDF5 gets to see the file. */
    write_bytes("empty.h5",
                (char[4096]){"Rigel checkpoint\nformat 1\nbytes 4096\ncrc32 00000000\n"}, 4096);
    must_refuse(RIGEL_EINVAL, "empty.h5", "HDF5 cannot open it");
    assert_string_equal(captured(), "");
}

TEST(a_file_that_changes_while_it_is_open_is_refused) {
    rigel_checkpoint *checkpoint;
    int64_t step = 0;
    rigel_item item = {.name = "step", .ptr = &step, .bytes = 8, .type = RIGEL_INT64};
    copy_fixture();
    must(rigel_checkpoint_open(&checkpoint, FILE_NAME));
    succeed("echo >>" FILE_NAME);
    must_fail(rigel_restore(checkpoint, &item, 1), RIGEL_EINVAL, FILE_NAME, "since it was opened");
    assert_int_equal(step, 0);
    rigel_checkpoint_close(checkpoint);
}
