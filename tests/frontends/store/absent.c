#include "support/harness.h"

TEST(store) {
    skip_test("needs HDF5");
}
