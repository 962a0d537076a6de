/* Usage: lambdas SCENE. As program.c, for rigel.hpp. nvcc compiles it if it is there. */
#include <rigel.hpp>

#include <cstdlib>
#include <memory>

namespace {

constexpr int BAD_STEP = 7;

void step_on(rigel::view<int> cells, int step, int seed) {
    cells[0] = (cells[0] * 31 + seed) % 1000;
    if (step == BAD_STEP)
        throw std::range_error("digest " + std::to_string(cells[0]));
}

} // namespace

/* nvcc wants the function around an extended lambda to have a name and linkage. */
void submit(const std::string &scene, const rigel::data<int> &cells, int step) {
    if (scene == "bytes") {
        rigel::task(update(cells)).parallel_for(cells, [step](rigel::index, rigel::view<int> all) {
            step_on(all, step, step);
        });
    } else if (scene == "boxed") { /* a short string lies within its object */
        rigel::task(update(cells)).run([step, text = std::to_string(step)](rigel::view<int> all) {
            step_on(all, step, text.c_str()[0]);
        });
    } else if (scene == "owning") {
        auto own = std::make_shared<int>(step);
        rigel::task(update(cells)).run([own, step](rigel::view<int> all) {
            step_on(all, step, 0);
        });
    } else {
        const double seed = 2.0 * step;
        rigel::task(update(cells))
            .parallel_for(1, [step, seed] RIGEL_HOST_DEVICE(rigel::index, rigel::view<int> all) {
                all[0] = (all[0] * 31 + static_cast<int>(seed)) % 1000;
#ifndef __CUDA_ARCH__
                step_on(all, step, 0);
#else
                all[1] = step;
#endif
            });
    }
}

int main(int count, char **words) {
    rigel::runtime runtime;
    rigel::data cells(std::vector<int>(4, 1), "cells");
    rigel::promise all_submitted; /* so that no task's memory is reused by a later one */
    rigel::task(update(cells)).after(all_submitted).run([](rigel::view<int>) {});
    for (int step = 1; count > 1 && step <= 10; step++)
        submit(words[1], cells, step);
    all_submitted.signal();
    try {
        rigel::wait();
    } catch (const std::exception &) {
        std::fprintf(stderr, "%s\n", rigel::last_failure());
        std::_Exit(3);
    }
}
