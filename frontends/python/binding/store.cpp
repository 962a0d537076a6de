/* Checkpoints. librigel-store is opened on first use, so that the rest works without HDF5. */
#include "task.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <rigel/store.h>

#include <dlfcn.h>

static void *find(const char *name) {
    void *library = dlopen("librigel-store.so.0", RTLD_NOW); /* beside this module; never closed */
    if (!library)
        package("rigel._checkpoint", "raise_missing")(dlerror());
    return dlsym(library, name);
}

#define STORE(function) reinterpret_cast<decltype(&(function))>(find(#function))

/* Each entry has a name, and either data or a bytearray with one of Rigel's types. */
static std::vector<rigel_item> items_of(const nb::list &entries) {
    std::vector<rigel_item> items;
    for (const nb::handle entry : entries) {
        rigel_item &item = items.emplace_back();
        item.name = nb::cast<nb::bytes>(entry[0]).c_str();
        if (const Handle *handle = as_handle(entry[1])) {
            item.handle = handle->value;
        } else {
            auto bytes = nb::cast<nb::bytearray>(entry[1]);
            item.ptr = bytes.data();
            item.bytes = bytes.size();
            item.type = static_cast<rigel_type>(nb::cast<int>(entry[2]));
        }
    }
    return items;
}

/* Makes `saved` something that a task can wait for. */
static void save(const nb::bytes &path, const nb::list &entries, Job &saved) {
    const std::vector<rigel_item> items = items_of(entries);
    const rigel_save_request request = {sizeof request, items.data(), items.size(), &saved.done, 0};
    call("rigel.save", STORE(rigel_save_at), path.c_str(), &request, sizeof request,
         sizeof(rigel_item));
    saved.made_in = epoch;
}

class Checkpoint {
  public:
    explicit Checkpoint(const nb::bytes &path) {
        const auto open = STORE(rigel_checkpoint_open);
        Call scope("rigel.restore");
        scope.drop_gil(); /* the whole file is read */
        scope.finish(open(&checkpoint_, path.c_str()));
    }
    Checkpoint(const Checkpoint &) = delete;
    Checkpoint &operator=(const Checkpoint &) = delete;
    ~Checkpoint() {
        close_(checkpoint_);
    }

    /* The name, lengths, element size and type of each item. */
    [[nodiscard]] nb::list contents() const {
        nb::list all;
        for (const char *name; (name = STORE(rigel_checkpoint_name)(checkpoint_, all.size()));) {
            rigel_item_info info = {};
            call_without_site("rigel.restore", STORE(rigel_checkpoint_find_sized), checkpoint_,
                              name, &info, sizeof info);
            const rigel_buffer &shape = info.shape;
            all.append(nb::make_tuple(name, nb::make_tuple(shape.nz, shape.ny, shape.nx),
                                      shape.element_size, static_cast<int>(info.type)));
        }
        return all;
    }

    void restore(const nb::list &entries) const {
        const std::vector<rigel_item> items = items_of(entries);
        const auto restore = STORE(rigel_restore_at);
        const Site site = caller();
        Call scope("rigel.restore", false);
        scope.drop_gil();
        scope.finish(restore(checkpoint_, items.data(), items.size(), sizeof(rigel_item), site.file,
                             site.line));
    }

  private:
    decltype(&rigel_checkpoint_close) close_ = STORE(rigel_checkpoint_close);
    rigel_checkpoint *checkpoint_ = nullptr;
};

void bind_store(nb::module_ &module) {
    module.def("save", save);
    nb::class_<Checkpoint>(module, "Checkpoint")
        .def(nb::init<const nb::bytes &>())
        .def("contents", &Checkpoint::contents)
        .def("restore", &Checkpoint::restore);
}
