// Two solvers on a square of n by n cells, outside of which all is zero. bench/lambdas has the same
// two in plain CUDA and in CUDASTF.
#ifndef RIGEL_EXAMPLES_SOLVERS_HPP
#define RIGEL_EXAMPLES_SOLVERS_HPP

#include <functional>
#include <vector>

// Gets a solver's progress.
using monitor = std::function<void(double)>;

// Lets the plate cool for an even number of steps, and reports its total heat after every 100
// steps.
void heat(std::vector<double> &plate, int n, int steps, const monitor &report);

// Solves Poisson's equation by conjugate gradients. The solution starts at zero, and the residual
// as the right-hand side. It reports the residual's squared norm after each step.
void cg(std::vector<double> &solution, std::vector<double> &residual, int n, int steps,
        const monitor &report);

#endif
