/* This file must not compile. tests/release/headers.c expects one error for each comment below, and
 * with its words. */
#include <rigel.hpp>

using rigel::view;

void mistakes(rigel::data<int> &x, rigel::data<const int> &constant, rigel::scalar<double> &total) {
    // says: with const elements for a read
    rigel::task(read(x)).run([](view<int>) {});
    // says: rigel::task takes only accesses
    rigel::task(x).name("x").run([](view<int>) {});
    // says: it fails by throwing
    rigel::task().run([] { return 1; });
    // says: can only be read
    rigel::task(write(constant)).run([](auto) {});
    // says: must take an index for each dimension
    rigel::task(update(x)).parallel_for(x, [](view<int>) {});
    // says: a loop is over a count
    rigel::task().parallel_for(total, [](int) {});
    // says: in a reduce it returns the term
    rigel::task().reduce(10, sum(total), [](int) {});
    // says: one integer for each of its dimensions
    rigel::task(read(x)).run([](view<const int> v) { v(1, 2); });
    // says: must be trivially copyable
    rigel::data<std::string> names(10);
    // says: not of the data's type
    rigel::data<float> floats(std::vector<double>(10));
    // says: pass it with std::move
    auto lambda = [own = std::make_unique<int>()] {};
    rigel::task().run(lambda);
    // says: needs nvcc
    rigel::task().run_on_stream([](auto) {});
}
