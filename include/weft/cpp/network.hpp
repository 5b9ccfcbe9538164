/* A network file at work, and the drivers of its nodes. */
#ifndef WEFT_CPP_NETWORK_HPP
#define WEFT_CPP_NETWORK_HPP

#include <cstdint>
#include <functional>
#include <string>
#include <utility>

#include <weft/cpp/handle.hpp>
#include <weft/cpp/sdo.hpp>
#include <weft/driver.h>
#include <weft/master.h>
#include <weft/network.h>

namespace weft
{

/* As weft_driver_options. An exception from the first two lambdas is logged and fails the step. */
struct Driver {
    std::uint8_t node_id = WEFT_ALL_NODES;
    weft_driver_mode mode = WEFT_ON_SHARD;
    weft_worker *worker = nullptr;
    std::function<void(Sdo)> on_configure;
    std::function<void(Sdo)> on_deconfigure;
    std::function<void(const weft_event *)> on_event;
    std::function<void(unsigned number, std::uint64_t payload)> on_pdo;
    std::function<void(std::uint8_t counter)> on_sync;
};

/* Where `bus` may be left out, it is the first. */
class Network : public detail::Handle<weft_network, weft_network_close>
{
  public:
    Network(weft_loop *loop, const std::string &path, weft_network_options options = {},
            std::function<void(const weft_event *)> on_event = {})
    {
        options.config = *keep(Config(path));
        if (on_event) {
            options.on_event = detail::invoke<decltype(on_event)>;
            options.arg = keep(std::move(on_event));
        }
        open(weft_network_open, loop, &options);
        closes_off_the_loop();
    }
    void start() const
    {
        check(weft_network_start(*this));
    }
    weft_master *master(const char *bus = nullptr) const
    {
        weft_master *found = weft_network_master(*this, bus);
        if (found)
            return found;
        weft_error error;
        weft_error_set(&error, "the network has no bus '%s'", bus ? bus : "");
        throw Error(-ENOENT, error);
    }
    Sdo sdo(std::uint8_t node_id, const char *bus = nullptr) const
    {
        weft_sdo *client = nullptr;
        check(weft_master_sdo(master(bus), node_id, &client));
        return client;
    }
    weft_timing timing(const char *bus = nullptr) const
    {
        weft_timing counted;
        check(weft_master_timing(master(bus), &counted));
        return counted;
    }
    /* The network keeps the driver, so that it is deconfigured at the shutdown. */
    void add(Driver driver, const char *bus = nullptr)
    {
        Driver *kept = keep(std::move(driver));
        weft_driver_options options{};
        options.node_id = kept->node_id;
        options.mode = kept->mode;
        options.worker = kept->worker;
        options.on_configure = kept->on_configure ? step<&Driver::on_configure> : nullptr;
        options.on_deconfigure = kept->on_deconfigure ? step<&Driver::on_deconfigure> : nullptr;
        detail::connect<&Driver::on_event>(options.on_event, kept);
        detail::connect<&Driver::on_pdo>(options.on_pdo, kept);
        detail::connect<&Driver::on_sync>(options.on_sync, kept);
        options.arg = kept;
        weft_driver *opened = nullptr;
        detail::call(weft_driver_open, master(bus), &options, &opened);
    }

  private:
    struct Config : detail::Handle<weft_config, weft_config_close> {
        explicit Config(const std::string &path)
        {
            open(weft_config_load, path.c_str());
        }
    };
    template <auto Member> static int step(void *arg, weft_sdo *sdo) noexcept
    {
        auto *driver = static_cast<Driver *>(arg);
        try {
            (driver->*Member)(sdo);
            return 0;
        } catch (const std::exception &failure) {
            weft_log(WEFT_LOG_ERROR, "the driver of node %d: %s", driver->node_id, failure.what());
            return detail::status_of(failure);
        }
    }
};

} // namespace weft

#endif
