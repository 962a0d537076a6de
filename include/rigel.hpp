/* Rigel for C++17: typed data, and tasks that are lambdas. See docs/languages.md#c.
 *
 *     rigel::runtime runtime;
 *     rigel::data x(xs), y(ys);
 *     rigel::task(read(x), update(y)).parallel_for(y, [a] RIGEL_HOST_DEVICE(
 *             rigel::index i, rigel::view<const float> x, rigel::view<float> y) {
 *         y[i] += a * x[i];
 *     });
 *
 * All of it is a layer over rigel.h, whose rules hold here too, and the two may be mixed. A call
 * that fails throws. Programs include only this header; its parts are the reference. */
#ifndef RIGEL_HPP
#define RIGEL_HPP

#if !defined(__cplusplus) || __cplusplus < 201703L
#error "rigel.hpp needs C++17: add -std=c++17, or use rigel.h"
#else

#include <rigel/cpp/access.hpp>
#include <rigel/cpp/control.hpp>
#include <rigel/cpp/data.hpp>
#include <rigel/cpp/partition.hpp>
#include <rigel/cpp/recording.hpp>
#include <rigel/cpp/task.hpp>

#endif
#endif
