#include "support/harness.h"

TEST(rigel_sph) {
    skip_test("needs libpng");
}
