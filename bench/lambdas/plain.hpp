/* The solvers of examples/cpp in plain CUDA. Their `n` is a multiple of 256. */
#ifndef RIGEL_BENCH_LAMBDAS_PLAIN_HPP
#define RIGEL_BENCH_LAMBDAS_PLAIN_HPP

#include "../../examples/cpp/solvers.hpp"

void plain_heat(std::vector<double> &plate, int n, int steps, const monitor &report);
void plain_cg(std::vector<double> &solution, std::vector<double> &residual, int n, int steps,
              const monitor &report);

#endif
