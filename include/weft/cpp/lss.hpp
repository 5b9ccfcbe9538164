/* The LSS master, which gives a device its node-ID and bit rate. */
#ifndef WEFT_CPP_LSS_HPP
#define WEFT_CPP_LSS_HPP

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include <weft/cpp/clock.hpp>
#include <weft/cpp/future.hpp>
#include <weft/cpp/handle.hpp>
#include <weft/lss.h>

namespace weft
{

/* Indexed by WEFT_LSS_VENDOR and so on. */
using LssAddress = std::array<std::uint32_t, WEFT_LSS_PARTS>;

namespace detail
{

/* One LSS request, whose result `read` makes into a T. */
template <class T> struct LssCall final : Producer<T> {
    T take(int status, void * /* value */) override
    {
        request.status = status;
        return read(request);
    }
    weft_lss_request request{};
    std::unique_ptr<weft_lss_list> list;
    T (*read)(const weft_lss_request &) = nullptr;
};

} // namespace detail

/*
 * Each call queues one service of weft/lss.h, from any thread; get() waits for it. A future may
 * outlive the master, whose closing ends it with ECANCELED.
 */
class Lss : public detail::Handle<weft_lss, weft_lss_close>
{
  public:
    explicit Lss(weft_core *core, const weft_lss_options &options = {})
    {
        open(weft_lss_open, core, &options);
        closes_on(core, weft_core_call);
    }

    Future<void> switch_global(weft_lss_mode mode) const
    {
        return start(with_value(WEFT_LSS_SWITCH_GLOBAL, mode), succeed);
    }
    Future<void> switch_selective(const LssAddress &address) const
    {
        return start(with_address(WEFT_LSS_SWITCH_SELECTIVE, address), succeed);
    }
    /* ETIMEDOUT if no device without a node-ID has the `known` bits of `address`. */
    Future<LssAddress> fastscan(const LssAddress &address = {}, const LssAddress &known = {}) const
    {
        return start(with_address(WEFT_LSS_FASTSCAN, address, known), address_of);
    }
    Future<std::vector<weft_lss_device>> list_unconfigured(const LssAddress &address = {},
                                                           const LssAddress &known = {}) const
    {
        return start(with_address(WEFT_LSS_LIST_UNCONFIGURED, address, known), devices_of);
    }

    /* For the one device that is in configuration mode: */
    Future<void> set_node_id(std::uint8_t node_id) const
    {
        return start(with_value(WEFT_LSS_SET_NODE_ID, node_id), succeed);
    }
    Future<void> set_bit_timing(std::uint8_t index, std::uint8_t table = 0) const
    {
        weft_lss_request request = with_value(WEFT_LSS_SET_BIT_TIMING, index);
        request.table = table;
        return start(request, succeed);
    }
    Future<void> activate_bit_timing(Timeout delay) const
    {
        return start(with_value(WEFT_LSS_ACTIVATE_BIT_TIMING, delay.count()), succeed);
    }
    Future<void> store() const
    {
        return start(with_value(WEFT_LSS_STORE, 0), succeed);
    }
    Future<LssAddress> inquire_address() const
    {
        return start(with_value(WEFT_LSS_INQUIRE_ADDRESS, 0), address_of);
    }
    Future<std::uint8_t> inquire_node_id() const
    {
        return start(with_value(WEFT_LSS_INQUIRE_NODE_ID, 0), node_id_of);
    }

    /* Any service. The future gets the request with its results, or throws its failure. */
    Future<weft_lss_request> start(const weft_lss_request &request) const
    {
        return start(request, itself);
    }

  private:
    template <class T>
    Future<T> start(const weft_lss_request &request, T (*read)(const weft_lss_request &)) const
    {
        auto call = std::make_shared<detail::LssCall<T>>();
        call->request = request;
        call->read = read;
        if constexpr (std::is_same_v<T, std::vector<weft_lss_device>>) {
            call->list = std::make_unique<weft_lss_list>();
            call->request.list = call->list.get();
        }
        return {call, [&](weft_future **future, weft_error * /* error */) {
                    return weft_lss_start(*this, &call->request, future);
                }};
    }
    static weft_lss_request with_value(weft_lss_service service, std::uint32_t value)
    {
        check(value > UINT16_MAX ? -ERANGE : 0);
        weft_lss_request request{};
        request.service = service;
        request.value = static_cast<std::uint16_t>(value);
        return request;
    }
    static weft_lss_request with_address(weft_lss_service service, const LssAddress &address,
                                         const LssAddress &known = {})
    {
        weft_lss_request request = with_value(service, 0);
        std::copy(address.begin(), address.end(), request.address);
        std::copy(known.begin(), known.end(), request.known);
        return request;
    }

    static void succeed(const weft_lss_request &request)
    {
        weft_error why{};
        if (request.status == -EREMOTEIO)
            weft_error_set(&why, "the device refused the LSS request: error %u, vendor's error %u",
                           request.error, request.vendor_error);
        else if (request.status == -ETIMEDOUT)
            weft_error_set(&why, "no device has answered the LSS request");
        if (request.status < 0)
            throw Error(request.status, why);
    }
    static weft_lss_request itself(const weft_lss_request &request)
    {
        succeed(request);
        return request;
    }
    static std::uint8_t node_id_of(const weft_lss_request &request)
    {
        return static_cast<std::uint8_t>(itself(request).value);
    }
    static LssAddress address_of(const weft_lss_request &request)
    {
        succeed(request);
        LssAddress address;
        std::copy_n(request.address, address.size(), address.begin());
        return address;
    }
    static std::vector<weft_lss_device> devices_of(const weft_lss_request &request)
    {
        succeed(request);
        return {request.list->devices, request.list->devices + request.list->count};
    }
};

} // namespace weft

#endif
