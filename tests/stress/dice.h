/* Seeded random choices that are the same on every machine (SplitMix64). */
#ifndef TESTS_STRESS_DICE_H
#define TESTS_STRESS_DICE_H

#include <stdint.h>

/* From 0 to `sides` - 1. */
static inline unsigned roll(uint64_t *dice, unsigned sides)
{
    uint64_t z = *dice += UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ z >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ z >> 27) * UINT64_C(0x94D049BB133111EB);
    return (unsigned)((z ^ z >> 31) % sides);
}

#endif
