/* Libraries that come and go with dlopen and dlclose. */
#include "support/codelets.h"
#include "support/shell.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void build(int accepts, int waits_at_load) {
    enter_scratch_folder();
    succeed(format("cc -shared -fPIC -I'%s/include' -DACCEPTS=%d -DWAITS_AT_LOAD=%d "
                   "'%s/tests/runtime/api/plugin.c' -o plugin.so",
                   SOURCE_FOLDER, accepts, waits_at_load, SOURCE_FOLDER));
}

static void *plugin;
static rigel_status (*plugin_work)(atomic_int *live_values, int on);

static void load(void) {
    plugin = dlopen("./plugin.so", RTLD_NOW);
    assert_non_null(plugin);
    *(void **)&plugin_work = dlsym(plugin, "plugin_work");
}

static void unload(void) {
    assert_int_equal(dlclose(plugin), 0);
    assert_null(dlopen("./plugin.so", RTLD_NOW | RTLD_NOLOAD));
}

TEST(unloading_waits_for_the_plugins_tasks_and_destroys_its_values) {
    atomic_int live_values = 0;
    build(1, 0);
    start("RIGEL_NCPU=1 RIGEL_SIM=sm_90");
    for (uint64_t round = 1; round <= 3; round++) {
        load();
        must(plugin_work(&live_values, RIGEL_ON_CPU));
        must(plugin_work(&live_values, RIGEL_ON_GPU));
        unload();
        assert_int_equal(tasks_run_on(-1) + tasks_run_on(0), 2 * round);
        assert_int_equal(live_values, 0);
    }
    must(rigel_shutdown());
}

static void destroy_shared(void *value) {
    --*(atomic_int *)value;
}

static int never_created(const rigel_call *call, void **value) {
    return call && value;
}

static int share_the_value(const rigel_call *call) {
    void *value;
    return rigel_get_local(
        call,
        &(rigel_local){.name = "workspace", .create = never_created, .destroy = destroy_shared},
        &value);
}

TEST(a_value_that_the_program_uses_too_outlasts_the_plugin) {
    atomic_int live_values = 0;
    build(1, 0);
    start("RIGEL_NCPU=1");
    load();
    must(plugin_work(&live_values, 0));
    must(rigel_wait_all());
    must(rigel_submit(&(rigel_codelet){.cpu = share_the_value}));
    must(rigel_wait_all());
    unload();
    assert_int_equal(live_values, 1);
    must(rigel_shutdown());
    assert_int_equal(live_values, 0);
}

TEST(messages_name_the_files_of_a_plugin_that_has_gone) {
    rigel_status (*leave_things)(rigel_handle *, rigel_event *, rigel_recording *);
    rigel_handle handle;
    rigel_event event;
    rigel_recording recording;
    build(1, 0);
    capture_stderr();
    start("");
    load();
    *(void **)&leave_things = dlsym(plugin, "plugin_leave_things");
    must(leave_things(&handle, &event, &recording));
    unload();
    must_fail(rigel_acquire(handle, RIGEL_READ, NULL), RIGEL_EINVAL, "the handle of plugin.c:");
    must(rigel_dump());
    must_contain(captured(), "the event created at plugin.c:");
    must_fail(rigel_replay(recording), RIGEL_EINVAL,
              "recorded at plugin.c:", "\"work\" was unloaded");
    must(rigel_shutdown());
}

TEST(a_rebuilt_plugin_gets_a_verdict_of_its_own) {
    atomic_int live_values = 0;
    start("RIGEL_SIM=sm_90");
    for (int round = 0; round < 3; round++) {
        build(round % 2, 0);
        load();
        must_fail(plugin_work(&live_values, RIGEL_ON_GPU), round % 2 ? RIGEL_OK : RIGEL_ENOWORKER,
                  "");
        unload();
    }
    must(rigel_shutdown());
}

TEST(a_wait_in_an_initialiser_for_a_task_that_needs_the_loader_is_reported) {
    build(1, 1);
    capture_stderr();
    pid_t child = fork();
    if (child == 0)
        _exit(dlopen("./plugin.so", RTLD_NOW) == NULL);
    await(strstr(captured(), "rigel_wait_all() at plugin.c:"));
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    must_contain(captured(), "stall: task \"load\"");
}

static int set_first_of_array(const rigel_call *call) {
    **(int **)call->data[0].ptr = 7;
    return 0;
}

TEST(a_plugins_reduction_is_merged_before_it_goes_and_its_layout_is_copied_whole) {
    rigel_status (*lend_functions)(rigel_handle, rigel_handle *, int **);
    uint32_t total = 0;
    int element = 0, *array = &element;
    rigel_handle custom;
    build(1, 0);
    start("RIGEL_SIM=sm_90");
    load();
    *(void **)&lend_functions = dlsym(plugin, "plugin_lend_functions");
    rigel_handle sum = numbers("sum", &total, 1);
    must(lend_functions(sum, &custom, &array));
    must(rigel_submit(&dawdle, .data = {RIGEL_REDUCE(sum)}, .arg = MILLISECONDS(20)));
    must(rigel_submit(&add, .data = {RIGEL_REDUCE(sum)}, .arg = NUMBER(5)));
    unload();
    must_fail(rigel_submit(&add, .data = {RIGEL_REDUCE(sum)}, .arg = NUMBER(5)), RIGEL_EINVAL,
              "the reduction of \"sum\" was unloaded");
    must(rigel_submit(&(rigel_codelet){.cpu = set_first_of_array}, .data = {RIGEL_RW(custom)},
                      .on = RIGEL_ON_GPU));
    must(rigel_shutdown());
    assert_int_equal(total, 5);
    assert_int_equal(element, 7);
}

TEST(a_plugins_work_behind_a_hold_fails_and_its_later_work_is_finished) {
    rigel_status (*queue_behind)(rigel_handle);
    atomic_int live_values = 0;
    uint32_t value = 0;
    build(1, 0);
    start("");
    load();
    *(void **)&queue_behind = dlsym(plugin, "plugin_queue_behind");
    rigel_handle held = numbers("held", &value, 1);
    must(rigel_acquire(held, RIGEL_READ_WRITE, NULL));
    must(queue_behind(held));
    must(plugin_work(&live_values, 0));
    unload();
    assert_int_equal(tasks_run_on(-1), 1);
    assert_int_equal(live_values, 0);
    must(rigel_release(held));
    must_fail(rigel_wait_all(), RIGEL_ETASK, "\"work\"", "before its library was unloaded");
    must(rigel_shutdown());
}
