/* The shapes of rigel.c but the broadcast, with lambdas of rigel.hpp for tasks. */
#include <rigel.hpp>

#include "shapes.h"

#include <optional>

using in = rigel::view<const uint64_t, 0>;
using out = rigel::view<uint64_t, 0>;

static std::optional<rigel::runtime> running;
static std::vector<rigel::scalar<uint64_t>> values;

static void submit_update(int cell, uint64_t serial) {
    rigel::task(update(values[cell])).run([serial](out own) { update_body(&*own, serial); });
}

static void submit_stencil(int cell, int left, int middle, int right, uint64_t serial) {
    rigel::task(update(values[cell]), read(values[left]), read(values[middle]), read(values[right]))
        .run([serial](out own, in a, in b, in c) { stencil_body(&*own, *a, *b, *c, serial); });
}

static void submit_updates(int cell, uint64_t count) {
    for (uint64_t serial = 0; serial < count; serial++)
        submit_update(cell, serial);
}

static void submit_parent(int cell, uint64_t children) {
    rigel::task().run([=] { submit_updates(cell, children); });
}

static void submit_listing_parent(int cell, uint64_t children) {
    rigel::task(update(values[cell])).run([=](out) { submit_updates(cell, children); });
}

int main(int argc, char **argv) {
    runtime lambdas = {};
    lambdas.start = [] {
        rigel_config config = {};
        config.cuda_count = RIGEL_NONE;
        running.emplace(config);
    };
    lambdas.stop = [] { running.reset(); };
    lambdas.attach = [](int cell_count) {
        for (int i = 0; i < cell_count; i++)
            values.emplace_back(cells[i].value);
    };
    lambdas.detach = [](int) { values.clear(); };
    lambdas.run = [](void (*submit_all)()) {
        submit_all();
        rigel::wait();
    };
    lambdas.submit = {submit_update,
                      submit_stencil,
                      [](int, uint64_t) { throw std::invalid_argument("there is no broadcast"); },
                      nullptr,
                      submit_parent,
                      submit_listing_parent};
    return measure_shape(&lambdas, argc, argv);
}
