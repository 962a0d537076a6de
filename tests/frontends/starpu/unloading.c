/* Plug-ins that use the layer, and what they leave behind. */
#include "plugin.h"
#include "scene.h"

#include <dlfcn.h>

static void *library;
static int x, y;

static const struct plugin *load(const char *version) {
    library = dlopen(built(format("tests/frontends/starpu/plugin_%s.so", version)), RTLD_NOW);
    assert_non_null(library);
    return dlsym(library, "plugin");
}

static void unload(const struct plugin *plugin) {
    OK(dlclose(library));
    assert_false(dladdr(plugin, &(Dl_info){0}));
}

TEST(the_layer_can_be_opened_at_run_time) {
    succeed(format("STARPU_NCPU=2 RIGEL_NCUDA=0 %s %s", built("tests/frontends/starpu/loader"),
                   built("tests/frontends/starpu/plugin_before.so")));
}

static void wait_for_the_plugins_dependency(void) {
    start_starpu("");
    const struct plugin *plugin = load("before");
    plugin->declare_dependency(1, 2);
    unload(plugin);
    OK(starpu_task_insert(&increment, STARPU_RW, register_int(&x), STARPU_TAG, (starpu_tag_t)1, 0));
    starpu_task_wait_for_all();
}

TEST(a_report_names_the_file_of_an_unloaded_plugin) {
    must_contain(must_die(wait_for_the_plugins_dependency), "deadlock", "tag 0x2", "plugin.c:");
}

TEST(a_rebuilt_plugin_has_codelets_of_its_own) {
    start_starpu("");
    for (int i = 0; i < 2; i++) {
        const char *version = i ? "edited" : "before";
        const struct plugin *plugin = load(version);
        capture_stderr();
        OK(starpu_task_insert(plugin->failing, 0));
        assert_int_equal(starpu_task_wait_for_all(), -EIO);
        must_contain(captured(), format("fails_%s\"", version));
        unload(plugin);
    }
    starpu_shutdown();
}

TEST(a_plugin_may_leave_handles_registered) {
    start_starpu("");
    const struct plugin *plugin = load("before");
    starpu_data_handle_t own = plugin->register_own(&x);
    plugin->reduce(register_int(&y));
    unload(plugin);
    assert_null(starpu_data_lookup(&x));
    capture_stderr();
    assert_int_equal(starpu_task_insert(&increment, STARPU_RW, own, 0), -EINVAL);
    must_contain(captured(), "interface was unloaded");
    starpu_shutdown();
}

TEST(a_handle_outlives_its_reduction_methods) {
    start_starpu("");
    starpu_data_handle_t a = register_int(&x);
    for (int i = 1; i <= 2; i++) {
        const struct plugin *plugin = load(i == 1 ? "before" : "edited");
        plugin->reduce(a);
        OK(starpu_data_acquire(a, STARPU_R));
        assert_int_equal(x, i);
        starpu_data_release(a);
        OK(starpu_task_wait_for_all());
        unload(plugin);
        capture_stderr();
        assert_int_equal(starpu_task_insert(&starpu_codelet_nop, STARPU_REDUX, a, 0), -EINVAL);
        must_contain(captured(), "methods were unloaded");
    }
    starpu_data_unregister(a);
    starpu_shutdown();
}
