/* ASAN() and TSAN() keep a statement only in a build with that sanitizer. */
#ifndef WEFT_POLL_SANITIZER_H
#define WEFT_POLL_SANITIZER_H

#ifdef __has_feature
#define HAS_FEATURE(name) __has_feature(name)
#else
#define HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || HAS_FEATURE(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define ASAN(statement) statement
#else
#define ASAN(statement)
#endif

#if defined(__SANITIZE_THREAD__) || HAS_FEATURE(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#define TSAN(statement) statement
#else
#define TSAN(statement)
#endif

#endif
