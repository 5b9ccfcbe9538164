/* For the C++ tests. They are plain programs, so that they also run under ThreadSanitizer. */
#ifndef TESTS_CPP_CHECKS_HPP
#define TESTS_CPP_CHECKS_HPP

#include <cstdio>
#include <cstring>
#include <initializer_list>

#include <weft/weft.hpp>

#include "support/check.h"

#define EXAMPLES WEFT_SOURCE_DIR "/docs/examples/"

template <class Function> bool fails(int code, Function function, const char *words = "")
{
    try {
        static_cast<void>(function());
    } catch (const weft::Error &error) {
        return error.code().value() == code && std::strstr(error.what(), words);
    }
    return false;
}

/* Each test must leave nothing open. Returns the program's exit status. */
inline int run_each(std::initializer_list<void (*)()> tests)
try {
    for (auto test : tests) {
        leaks_begin();
        test();
        leaks_end();
    }
    return 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}

#endif
