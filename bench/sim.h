/* Virtual buses on which a master sends SYNC as soon as it has all 126 PDOs of the last one. */
#ifndef BENCH_SIM_H
#define BENCH_SIM_H

#include "bench.h"

/* Boots the buses, which are split evenly over `loop_count` running loops. They start idle. */
void open_sim(struct weft_loop **loops, unsigned loop_count, unsigned buses);

/* Lets these buses cycle, and tells the rest to stop. */
void load_buses(unsigned first, unsigned count);

/* Stops all buses and waits for their last cycles. */
void stop_sim(void);

/* Checks the sums. Returns how many frames the buses have carried. */
uint64_t count_sim_frames(void);

void close_sim(void);

#endif
