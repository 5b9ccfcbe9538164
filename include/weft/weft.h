/*
 * All of Weft. api.h has the conventions. Declarations cost nothing at link time, so a program
 * that uses only the loop may include this and still link libweft alone.
 */
#ifndef WEFT_WEFT_H
#define WEFT_WEFT_H

/* libweft */
#include <weft/alloc.h>
#include <weft/api.h>
#include <weft/can.h>
#include <weft/can_controller.h>
#include <weft/can_model.h>
#include <weft/cia402.h>
#include <weft/clock.h>
#include <weft/context.h>
#include <weft/deadline.h>
#include <weft/error.h>
#include <weft/flash.h>
#include <weft/frame.h>
#include <weft/future.h>
#include <weft/io.h>
#include <weft/loop.h>
#include <weft/poll.h>
#include <weft/signals.h>
#include <weft/simulation.h>
#include <weft/socketcand.h>
#include <weft/strand.h>
#include <weft/stream.h>
#include <weft/task.h>
#include <weft/timer.h>
#include <weft/timer_queue.h>
#include <weft/version.h>
#include <weft/waker.h>
#include <weft/worker.h>

/* libweft-canopen */
#include <weft/abort.h>
#include <weft/axis.h>
#include <weft/bus.h>
#include <weft/concise.h>
#include <weft/config.h>
#include <weft/core.h>
#include <weft/cycle.h>
#include <weft/dcf.h>
#include <weft/decoder.h>
#include <weft/dict.h>
#include <weft/driver.h>
#include <weft/event.h>
#include <weft/gateway.h>
#include <weft/gateway_client.h>
#include <weft/indices.h>
#include <weft/inspect.h>
#include <weft/lss.h>
#include <weft/master.h>
#include <weft/network.h>
#include <weft/nmt.h>
#include <weft/node.h>
#include <weft/objects.h>
#include <weft/plan.h>
#include <weft/recorder.h>
#include <weft/sdo.h>
#include <weft/timing.h>
#include <weft/trace.h>
#include <weft/value.h>
#include <weft/view.h>
#include <weft/visit.h>

/* libweft-monitor */
#include <weft/monitor.h>

#endif
