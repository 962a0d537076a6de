/* The settings and the files of saved tasks, when they are not as they should be. */
#include "graph/identity.h"
#include "taskfile/load.h"
#undef fail /* cmocka has one too */

#include "hints.h"

#include <unistd.h>

#define SAVED "probe@7.task"

enum {
    FORMAT_AT = 16,
    CHECKSUM_AT = 32,
    HEADER_BYTES = 40
};

static void must_refuse(const char *path, const char *words) {
    must_contain(run(PROGRAM_FAILED, format(ON_CPUS " RIGEL_RUN_TASK=%s", path), "program plain"),
                 "rigel_init", "RIGEL_RUN_TASK", format("\"%s\"", path), words);
}

TEST(a_file_that_is_missing_damaged_or_foreign_is_refused_by_name) {
    run(PROGRAM_FAILED, ON_CPUS " RIGEL_SAVE_TASK=probe@7", "program plain");
    size_t size;
    char *bytes = read_file(SAVED, &size);
    write_bytes("short", bytes, size - 8);
    write_bytes("empty", bytes, 0);
    write_bytes("long", bytes, size + 1);
    bytes[size - 9] ^= 1;
    write_bytes("altered", bytes, size);
    bytes[FORMAT_AT] = 2;
    write_bytes("later", bytes, size);
    memset(bytes, 0, HEADER_BYTES);
    write_bytes("unfinished", bytes, size);
    must_refuse("gone", "No such file");
    must_refuse(".", "no regular file");
    must_refuse("short", "truncated");
    must_refuse("empty", "truncated");
    must_refuse("long", "altered");
    must_refuse("altered", "altered");
    must_refuse("later", "format 2");
    must_refuse("unfinished", "ended while it was written");

    set_environment(ON_CPUS " RIGEL_RUN_TASK=" SAVED);
    must_fail(rigel_init(NULL), RIGEL_EINVAL, SAVED, "another executable", "program");
}

/* Each word of a file is replaced in turn, behind a checksum that is right. */
TEST(records_that_do_not_fit_together_are_refused) {
    static const uint64_t values[] = {0, 3, 1U << 20, UINT64_MAX};
    run(PROGRAM_FAILED, ON_CPUS " RIGEL_SAVE_TASK=append_to_list@7", "program custom");
    run(PROGRAM_FAILED, ON_CPUS " RIGEL_SAVE_TASK=probe@7", "program overlapping");
    for (int file = 0; file < 2; file++) {
        size_t size, refused = 0;
        char *bytes = read_file(file ? SAVED : "append_to_list@7.task", &size);
        uint64_t *words = (uint64_t *)(void *)bytes;
        words[HEADER_BYTES / 8 + 1] = binaries_executable();
        for (size_t i = 0; i < (size - HEADER_BYTES) / 8 * COUNT(values); i++) {
            uint64_t *word = &words[HEADER_BYTES / 8 + i / COUNT(values)], before = *word;
            *word = values[i % COUNT(values)];
            words[CHECKSUM_AT / 8] = checksum_add(0, bytes + HEADER_BYTES, size - HEADER_BYTES);
            unlink("changed");
            write_bytes("changed", bytes, size);
            *word = before;
            struct saved_task saved;
            rigel_status status = saved_task_load(&saved, "changed");
            saved_task_free(&saved);
            assert_true(status == RIGEL_OK || status == RIGEL_EINVAL);
            refused += status != RIGEL_OK;
        }
        assert_in_range(refused, 50, (size - HEADER_BYTES) / 8 * COUNT(values) - 50);
    }
}

TEST(the_exit_status_tells_what_became_of_the_task) {
    run(PROGRAM_FAILED, ON_CPUS " RIGEL_SAVE_TASK=probe@6,probe@7", "program plain");
    const char *output =
        run(0, ON_CPUS " RIGEL_SAVE_TASK=probe RIGEL_RUN_TASK=probe@6.task", "program plain");
    must_contain(output, "the task succeeded");
    assert_null(strstr(output, "the program has ended"));
    must_contain(run(TASK_NOT_RUN, ON_CPUS " RIGEL_RUN_TASK=" SAVED, "program plain 0"),
                 "the program has ended", "\"" SAVED "\" has not run", "never submitted");
    assert_string_equal(files(), "probe@6.task " SAVED " ");
}

TEST(a_task_that_never_comes_is_reported_at_shutdown) {
    must_contain(run(0, ON_CPUS " RIGEL_SAVE_TASK=probe@9,prbe,probe+2", "program plain 5"),
                 "no task probe@9 was started", "submitted 5 ", "for prbe: no such codelet",
                 "for probe+2: no such codelet");
    must_contain(run(0, ON_CPUS " RIGEL_SAVE_TASK=probe@2-4", "program plain 5"),
                 "no task probe@2-4 failed");
    assert_string_equal(files(), "");
}

TEST(a_task_that_cannot_be_saved_still_runs) {
    must_contain(run(0, ON_CPUS " RIGEL_SAVE_TASK=probe@1", "program managed"), "cannot save task",
                 "layout of \"opaque\"", "the program has ended");
    succeed("mkdir probe@2.task");
    must_contain(run(0, ON_CPUS " RIGEL_SAVE_TASK=probe@2", "program plain 5"),
                 "in \"probe@2.task\": Is a directory", "the program has ended");
    assert_string_equal(files(), "probe@2.task ");
}

TEST(files_go_to_the_folder_given_and_each_rank_has_its_own) {
    enter_scratch_folder();
    succeed("mkdir Out,put");
    must_contain(
        run(PROGRAM_FAILED, ON_CPUS " PMI_RANK=2 RIGEL_SAVE_TASK=Out,put/probe", "program plain"),
        "RIGEL_RUN_TASK=Out,put/probe@7.rank2.task");
    run(TASK_FAILED, ON_CPUS " RIGEL_RUN_TASK=Out,put/probe@7.rank2.task", "program plain");
}

TEST(a_bad_choice_of_tasks_is_refused) {
    static const char *const values[] = {"on",  "@3",    "a@",   "a@0",
                                         "a@x", "a@-1",  "a@3-", "a@3-2",
                                         "a+0", "a@1,+", "tmp/", "a@99999999999999999999"};
    for (size_t i = 0; i < COUNT(values); i++) {
        set_environment(format(ON_CPUS " RIGEL_SAVE_TASK=%s", values[i]));
        must_fail(rigel_init(NULL), RIGEL_EINVAL, "RIGEL_SAVE_TASK", values[i], "expected");
    }
    set_environment(ON_CPUS " RIGEL_RUN_TASK=1");
    must_fail(rigel_init(NULL), RIGEL_EINVAL, "RIGEL_RUN_TASK", "expected the name of a file");
    set_environment(ON_CPUS);
    must_fail(rigel_init(&(rigel_config){.save_task = "/no/folder/a@1"}), RIGEL_ESYSTEM,
              "\"/no/folder/\"", "No such file");
}

TEST(the_hint_for_several_suspects_covers_them_all) {
    static struct codelet codelets[3] = {
        {.key.name = "a b"}, {.key.name = "a/b", .next = codelets}, {.key.name = ""}};
    static const struct {
        size_t codelet;
        uint64_t number;
    } running[] = {{0, 12}, {1, 5}, {0, 9}, {2, 4}, {2, 0}, {0, 10}};
    static struct task task = {.special = true};
    struct suspects suspects = {0};
    struct text hint = {0};
    for (size_t i = 0; i < COUNT(running); i++) {
        task.codelet = &codelets[running[i].codelet];
        task.extra.number = running[i].number;
        suspects_add(&suspects, &task);
    }
    suspects_add_hint(&suspects, &hint);
    assert_string_equal(hint.chars, "\n  to run the culprit alone, first save it: "
                                    "RIGEL_SAVE_TASK=a_b@9-12,a_b+2@5,unnamed");
}
