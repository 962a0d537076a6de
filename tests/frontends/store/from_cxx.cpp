/* rigel/store.hpp. */
#include <rigel/store.hpp>

#include "cpp/common.hpp"

#include "support/shell.h"

namespace {

struct parameters {
    double step;
    short order;
};

const char *here(int line) {
    return format("from_cxx.cpp:%d", line);
}

} // namespace

TEST(cpp_saves_and_restores_typed_data_and_plain_values) {
    enter_scratch_folder();
    RUNTIME("RIGEL_SIM=sm_90");
    {
        rigel::data<float, 2> u({3, 5}, "u");
        rigel::task(write(u))
            .on(rigel::gpu)
            .parallel_for(u, [](int i, int j, rigel::view<float, 2> cells) {
                cells(i, j) = float(10 * i + j);
            });
        std::vector<int> history = {1}, none;
        const parameters given = {0.5, 4};
        const rigel::items list = {u,
                                   {"history", history},
                                   {"none", none},
                                   {"given", given},
                                   {"time", 2 * given.step},
                                   {"corner", std::array<double, 2>{7, 8}}};
        history.insert(history.end(), 1000, 2); /* the vector moves after it has been listed */
        rigel::event saved;
        rigel::save("run.h5", list, saved);
        rigel::task(update(u)).run([](rigel::view<float, 2> cells) { cells(2, 4) = -1; });
        saved.wait();
    }
    rigel::checkpoint file("run.h5");
    assert_int_equal(file.names().size(), 6);
    assert_string_equal(file.names()[0].c_str(), "corner");
    rigel::data<float, 2> again(file.shape<2>("u"));
    std::vector<int> history(static_cast<size_t>(file.shape<1>("history")[0])), none;
    parameters given = {};
    double time = 0, corner[2] = {};
    file.restore({{"u", again},
                  {"history", history},
                  {"none", none},
                  {"given", given},
                  {"time", time},
                  {"corner", corner}});
    assert_true(history.size() == 1001 && history[0] == 1 && history[1000] == 2);
    assert_true(given.step == 0.5 && given.order == 4 && time == 1 && corner[1] == 8);
    float last = 0;
    rigel::task(read(again)).run([&](rigel::view<const float, 2> cells) { last = cells(2, 4); });
    rigel::wait();
    assert_true(again.extent(0) == 3 && last == 24);
}

TEST(cpp_checkpoints_throw_with_the_place_of_the_call) {
    enter_scratch_folder();
    RUNTIME("");
    std::vector<float> floats(6, 1);
    rigel::data<float, 2> u(floats, {2, 3}, "u");
    rigel::data<int, 2> integers({2, 3}, "u");
    const int fixed = 3;
    int line = __LINE__;
    must_throw(rigel::error, rigel::checkpoint("gone.h5"), here(line + 1), "\"gone.h5\"");
    must_throw(rigel::error, rigel::save("no/run.h5", {u}), here(line + 2), "\"no/run.h5\"");
    rigel::save("run.h5", {u, {"fixed", fixed}});
    rigel::wait();
    rigel::checkpoint file("run.h5");
    line = __LINE__;
    must_throw(rigel::error, file.restore({integers}), here(line + 1), "\"u\"", "float");
    must_throw(rigel::error, file.restore({{"fixed", fixed}}), here(line + 2), "is const");
    must_throw(rigel::error, file.shape<1>("u"), here(line + 3), "more dimensions");
    must_throw(rigel::error, file.shape<1>("v"), here(line + 4), "\"v\"");

    rigel::task(write(integers)).run([](rigel::view<int, 2>) { throw std::range_error("spoilt"); });
    rigel::event saved;
    rigel::save("run.h5", {integers}, saved);
    must_throw(std::range_error, saved.wait(), "spoilt");
    must_have(rigel::last_failure(), {"cannot save \"run.h5\""});
    must_throw(std::range_error, rigel::wait(), "spoilt");
}
