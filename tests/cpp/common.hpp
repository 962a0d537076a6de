/* What the tests of rigel.hpp share. nvcc compiles one of their files and the host's compiler the
 * other, so the program also shows that the two can be mixed. */
#ifndef RIGEL_TESTS_CPP_COMMON_HPP
#define RIGEL_TESTS_CPP_COMMON_HPP

#include <rigel.hpp>

#include <numeric>

#include "support/harness.h"

inline void must_have(const std::string &text, std::initializer_list<const char *> words) {
    for (const char *word : words)
        if (text.find(word) == std::string::npos)
            fail_msg("\"%s\" is missing from: %s", word, text.c_str());
}

/* must_throw(type, statement, "words in the message", ...) */
#define must_throw(type, statement, ...)              \
    do {                                              \
        try {                                         \
            statement;                                \
            fail_msg("%s threw nothing", #statement); \
        } catch (const type &thrown) {                \
            must_have(thrown.what(), {__VA_ARGS__});  \
        }                                             \
    } while (false)

/* Runs Rigel to the end of the block, with no real GPU. By default it has two CPU workers. */
#define RUNTIME(settings)                                               \
    set_environment(format("RIGEL_NCUDA=0 RIGEL_NCPU=2 %s", settings)); \
    rigel::runtime runtime

/* One type of function, which both files submit. */
struct add_one : rigel::portable {
    RIGEL_HOST_DEVICE void operator()(rigel::index i, rigel::view<int> x) const {
        x[i]++;
    }
};

void add_one_from_the_host_file(const rigel::data<int> &x);

#endif
