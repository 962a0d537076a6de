#include "support/harness.h"

TEST(cholesky) {
    skip_test("needs OpenBLAS and LAPACKE");
}
