#include "support/harness.h"

TEST(mpi) {
    skip_test("needs MPI");
}
