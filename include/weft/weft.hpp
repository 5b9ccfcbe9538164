/*
 * Weft for C++17: owning handles, lambdas and typed values. Each member is one C call, whose header
 * says what it does and which threads may make it; a failure is thrown as weft::Error. A handle
 * converts to its C pointer, so the rest of the C API takes it as it is.
 *
 * Declare parents before children, and whatever a lambda refers to before its handle. Destroying a
 * handle from its own lambda destroys that lambda's captures. An exception that leaves a lambda
 * ends the program, except from a driver's `on_configure` and `on_deconfigure` and a future's step.
 */
#ifndef WEFT_WEFT_HPP
#define WEFT_WEFT_HPP

#include <weft/cpp/axis.hpp>
#include <weft/cpp/bus.hpp>
#include <weft/cpp/clock.hpp>
#include <weft/cpp/dict.hpp>
#include <weft/cpp/error.hpp>
#include <weft/cpp/future.hpp>
#include <weft/cpp/handle.hpp>
#include <weft/cpp/loop.hpp>
#include <weft/cpp/lss.hpp>
#include <weft/cpp/monitor.hpp>
#include <weft/cpp/network.hpp>
#include <weft/cpp/node.hpp>
#include <weft/cpp/promise.hpp>
#include <weft/cpp/recorder.hpp>
#include <weft/cpp/sdo.hpp>
#include <weft/cpp/stream.hpp>
#include <weft/cpp/value.hpp>
#include <weft/cpp/view.hpp>
#include <weft/weft.h>

#endif
