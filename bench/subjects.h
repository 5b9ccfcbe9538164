/* Every subject, by workload. */
#ifndef BENCH_SUBJECTS_H
#define BENCH_SUBJECTS_H

#include "bench.h"

subject_fn tasks_weft, tasks_floor, tasks_lely;
subject_fn strands_weft, strands_lely;
subject_fn chain_weft, chain_floor, chain_libevent, chain_libuv, chain_lely;
subject_fn wake_weft, wake_floor, wake_libevent, wake_libuv, wake_lely;
subject_fn machine_weft, machine_floor, machine_lely;
subject_fn pdo_rx_weft, pdo_rx_weft_socket, pdo_rx_floor, pdo_rx_lely;
subject_fn pdo_paced_weft, pdo_paced_weft_socket, pdo_paced_floor, pdo_paced_lely;
subject_fn pdo_delay_weft, pdo_delay_floor;
subject_fn pdo_tx_weft, pdo_tx_floor;
subject_fn cycle_weft, cycle_floor;
subject_fn pdo_core_weft, pdo_core_floor, pdo_core_lely;
subject_fn sim_weft, sim_lely, sim_lely_wired;
subject_fn sim_packed, sim_sparse, sim_extended, sim_mixed;
subject_fn plant_weft;
subject_fn skew_weft;
subject_fn jitter_weft, jitter_floor;
subject_fn gantry_weft, gantry_floor;
subject_fn axes_weft, axes_by_hand, axes_floor;
subject_fn sdo_weft, sdo_lely;
subject_fn sdo_block_weft, sdo_block_lely;
subject_fn boot_weft;
subject_fn nodes_weft, nodes_lely;
subject_fn buses_weft;
subject_fn echo_weft, echo_libuv;
subject_fn gateway_weft;
subject_fn monitor_weft, monitor_unwatched;
subject_fn scrape_weft;
subject_fn eds_weft, eds_lely;
subject_fn dump_weft;

#endif
