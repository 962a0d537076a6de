/* The calls that concern the whole runtime. */
#include "interpreter.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <cstdlib>

using Text = std::optional<std::string>;

static const char *chars(const Text &text) {
    return text ? text->c_str() : nullptr;
}

static void trim_pools(int device) {
    if (is_closed)
        return;
    const Gil gil;
    const bool was_in_hook = std::exchange(Call::is_in_hook, true);
    try {
        package("rigel._gpu", "trim_pools")(device);
    } catch (nb::python_error &error) {
        error.discard_as_unraisable("freeing the cached memory of a GPU");
    }
    Call::is_in_hook = was_in_hook;
}

/* Rigel tells its users apart by their file, so all these calls give none. */
static void init(int cpus, int gpus, size_t gpu_memory, size_t host_memory, const Text &spill_dir,
                 const Text &check, const Text &sim) {
    rigel_config config = {};
    config.cpu_workers = cpus;
    config.cuda_count = gpus;
    config.cuda_memory = gpu_memory;
    config.host_memory = host_memory;
    config.spill_dir = chars(spill_dir);
    config.check = chars(check);
    config.sim = chars(sim);
    rigel_set_nap_hook(Call::nap_hook);
    rigel_set_shortage_hook(trim_pools);
    call_without_site("rigel.init", rigel_init_at, &config, sizeof config, nullptr, 0);
    epoch++;
}

/* Gives the name of the status, and its message. */
static nb::tuple shut_down() {
    rigel_status status;
    {
        const nb::gil_scoped_release for_the_workers_to_end;
        const char *before = rigel_set_call_name("rigel.shutdown");
        status = rigel_shutdown_at(nullptr, 0);
        rigel_set_call_name(before);
    }
    if (status != RIGEL_EDEADLOCK && status != RIGEL_ESTATE)
        epoch++;
    nb::tuple outcome = outcome_of(status, status ? rigel_error_message() : "");
    run_deferred();
    return outcome;
}

/* Gives the same, since Python may know that the program has seen the failure already. */
static nb::tuple wait_all() {
    const Site site = caller();
    Call scope("rigel.wait");
    const rigel_status status = rigel_wait_all_at(site.file, site.line);
    const std::string message = status ? rigel_error_message() : "";
    scope.finish(RIGEL_OK);
    return outcome_of(status, message.c_str());
}

static nb::list workers() {
    nb::list all;
    for (int i = 0; i < rigel_worker_count(); i++) {
        rigel_worker_info info = {};
        call_without_site("rigel.workers", rigel_get_worker_sized, i, &info, sizeof info);
        all.append(info.name);
    }
    return all;
}

static nb::tuple describe_device(int index) {
    rigel_device_info info = {};
    call_without_site("rigel.devices", rigel_get_device_sized, index, &info, sizeof info);
    return nb::make_tuple(info.name, info.model, info.cuda_ordinal, info.memory, info.memory_used,
                          info.bytes_in, info.bytes_out);
}

static void make_room(int device, size_t bytes) {
    const nb::gil_scoped_release while_data_is_copied;
    if (rigel_make_room(device, bytes))
        rigel_error_message(); /* the allocator that asked will fail, and say so */
}

void bind_runtime(nb::module_ &module) {
    const auto optional = nb::arg().none();
    module.def("init", init, nb::arg(), nb::arg(), nb::arg(), nb::arg(), optional, optional,
               optional);
    module.def("shut_down", shut_down);
    module.def("wait_all", wait_all);
    module.def("cancel_all", [] { call("rigel.cancel_all", rigel_cancel_all_at); });
    module.def("run_deferred", run_deferred);
    module.def("pending", rigel_pending_count);
    module.def("counts", [] { return nb::make_tuple(tasks_ended.load(), tasks_submitted.load()); });
    module.def("epoch", [] { return epoch.load(); });
    module.def("workers", workers);
    module.def("device_count", rigel_device_count);
    module.def("describe_device", describe_device);
    module.def("make_room", make_room);
    module.def("version", rigel_version);
    module.def("close", [] { is_closed = true; });
    /* An exception in one of Python's exit handlers leaves the status alone. */
    module.def("fail_at_exit", [] { Py_AtExit([] { std::exit(EXIT_FAILURE); }); });
}
