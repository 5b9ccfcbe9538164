/* The functions that -fsanitize=thread makes the compiler call, here passed on to the explorer. */
#include <stdatomic.h>
#include <string.h>

#include "model/explorer.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,bugprone-macro-parentheses): the compiler fixes the forms */

void __tsan_init(void)
{
}

void __tsan_func_entry(void *caller)
{
}

void __tsan_func_exit(void *caller)
{
}

void __tsan_read_range(void *address, size_t size)
{
    model_access(address, false);
}

void __tsan_write_range(void *address, size_t size)
{
    model_access(address, true);
}

/* Only what an actor has to itself is copied or cleared as a whole. */
void *__tsan_memcpy(void *to, const void *from, size_t size)
{
    return memcpy(to, from, size);
}

void *__tsan_memset(void *to, int byte, size_t size)
{
    return memset(to, byte, size);
}

#define ACCESS(name, writes)                                                                       \
    void __tsan_##name(void *address)                                                              \
    {                                                                                              \
        model_access(address, writes);                                                             \
    }

#define PLAIN(size)                                                                                \
    ACCESS(read##size, false)                                                                      \
    ACCESS(write##size, true)                                                                      \
    ACCESS(unaligned_read##size, false)                                                            \
    ACCESS(unaligned_write##size, true)

PLAIN(1)
PLAIN(2)
PLAIN(4)
PLAIN(8)
PLAIN(16)

void __tsan_atomic_thread_fence(int order)
{
    if (order == memory_order_seq_cst)
        model_fence();
}

/* The start of a read-modify-write. Nothing else runs until its store. */
static uint64_t lock(volatile void *address, size_t size)
{
    model_fence();
    model_access(address, true);
    return model_load(address, size);
}

#define MODIFY(bits, name, result)                                                                 \
    uint##bits##_t __tsan_atomic##bits##_##name(volatile void *address, uint##bits##_t value,      \
                                                int order)                                         \
    {                                                                                              \
        uint64_t old = lock(address, sizeof value);                                                \
        model_store(address, sizeof value, result, false);                                         \
        return (uint##bits##_t)old;                                                                \
    }

#define COMPARE(bits, strength)                                                                    \
    int __tsan_atomic##bits##_compare_exchange_##strength(                                         \
        volatile void *address, uint##bits##_t *expected, uint##bits##_t value, int order,         \
        int failure_order)                                                                         \
    {                                                                                              \
        uint##bits##_t wanted = *expected;                                                         \
        *expected = __tsan_atomic##bits##_compare_exchange_val(address, wanted, value, order,      \
                                                               failure_order);                     \
        return *expected == wanted;                                                                \
    }

#define ATOMIC(bits)                                                                               \
    uint##bits##_t __tsan_atomic##bits##_load(const volatile void *address, int order)             \
    {                                                                                              \
        model_access(address, false);                                                              \
        return (uint##bits##_t)model_load(address, bits / 8);                                      \
    }                                                                                              \
    void __tsan_atomic##bits##_store(volatile void *address, uint##bits##_t value, int order)      \
    {                                                                                              \
        __tsan_atomic_thread_fence(order);                                                         \
        model_access(address, true);                                                               \
        model_store(address, sizeof value, value, order != memory_order_seq_cst);                  \
    }                                                                                              \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                     \
        volatile void *address, uint##bits##_t expected, uint##bits##_t value, int order,          \
        int failure_order)                                                                         \
    {                                                                                              \
        uint64_t old = lock(address, sizeof value);                                                \
        model_store(address, sizeof value, old == expected ? value : old, false);                  \
        return (uint##bits##_t)old;                                                                \
    }                                                                                              \
    COMPARE(bits, weak)                                                                            \
    COMPARE(bits, strong)                                                                          \
    MODIFY(bits, exchange, value)                                                                  \
    MODIFY(bits, fetch_add, old + value)                                                           \
    MODIFY(bits, fetch_sub, old - value)                                                           \
    MODIFY(bits, fetch_and, (old & value))                                                         \
    MODIFY(bits, fetch_or, old | value)

ATOMIC(8)
ATOMIC(32)
ATOMIC(64)

/* NOLINTEND(misc-unused-parameters,bugprone-macro-parentheses) */
