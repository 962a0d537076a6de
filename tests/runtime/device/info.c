/* rigel info. */
#include "support/fatbins/fixtures.h"

#include <jansson.h>

#define MACHINE "RIGEL_NCPU=3 RIGEL_NCUDA=0 RIGEL_SIM=sm_90:64M,sm_80:32M"

TEST(info_is_json_with_devices_and_settings) {
    set_environment(MACHINE " CUDA_VISIBLE_DEVICES=\"\\\t\xff");
    json_t *root = json_loads(tool("info --json", 0), JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(root);
    const char *capability, *value, *source;
    int workers;
    double memory;
    assert_int_equal(json_unpack(root, "{s:{s:i}, s:[{}, {s:s, s:F}!], s:{s:{s:s, s:s}}}",
                                 "workers", "cpu", &workers, "devices", "compute_capability",
                                 &capability, "memory_mib", &memory, "settings", "RIGEL_NCPU",
                                 "value", &value, "source", &source),
                     0);
    assert_int_equal(workers, 3);
    assert_string_equal(capability, "8.0");
    assert_true(memory == 32);
    assert_string_equal(value, "3");
    assert_string_equal(source, "environment");
    json_decref(root);
}

TEST(info_is_the_same_on_every_run) {
    set_environment("RIGEL_SIM=sm_90:64M");
    for (int json = 0; json < 2; json++) {
        char *first = strdup(tool(json ? "info --json" : "info", 0));
        assert_string_equal(first, tool(json ? "info --json" : "info", 0));
        free(first);
    }
}

TEST(info_shows_devices_and_settings) {
    set_environment(MACHINE);
    must_contain(tool("info", 0), "workers.cpu: 3\n", "devices.0.name: sim0\n",
                 "devices.1.compute_capability: 8.0\n", "settings.RIGEL_NCPU: 3 (environment)\n");
    set_environment("RIGEL_NCPU=many");
    must_contain(tool("info", 2), "RIGEL_NCPU", "many");
}
