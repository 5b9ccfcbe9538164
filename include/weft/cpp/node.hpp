/* A CANopen device with lambdas as its callbacks. */
#ifndef WEFT_CPP_NODE_HPP
#define WEFT_CPP_NODE_HPP

#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include <weft/cpp/handle.hpp>
#include <weft/cpp/value.hpp>
#include <weft/node.h>
#include <weft/objects.h>

namespace weft
{

/* Typed numbers of a node that another owns, by name or as "6041:00". Each call looks that up. */
class Objects
{
  public:
    Objects(weft_node *node) noexcept : node_(node)
    {
    }
    weft_node *get() const noexcept
    {
        return node_;
    }
    template <class T> T read(const char *object) const
    {
        const weft_entry *entry = find(object);
        detail::require_room<T>(entry->type, object);
        detail::Wide<T> value = 0;
        if constexpr (std::is_floating_point_v<T>)
            check(weft_node_read_real(node_, entry, &value));
        else
            check(weft_node_read(node_, entry, &value));
        return static_cast<T>(value);
    }
    template <class T> void write(const char *object, T value) const
    {
        const weft_entry *entry = find(object);
        if constexpr (std::is_floating_point_v<T>)
            check(weft_node_set_real(node_, entry, value));
        else
            check(weft_node_set(node_, entry, detail::widen(value, entry->type)));
    }

  protected:
    const weft_entry *find(const char *object) const
    {
        const weft_entry *entry = nullptr;
        detail::call(weft_dict_lookup, weft_node_dict(node_), object, &entry);
        return entry;
    }

  private:
    weft_node *node_;
};

/* Those of weft_node_options, each optional. */
struct NodeCallbacks {
    std::function<void(Objects, weft_nmt_state)> on_state;
    std::function<void(Objects, weft_nmt_command)> on_reset;
    std::function<void(Objects, std::uint8_t counter)> on_sync;
    std::function<void(Objects, std::int64_t unix_ns)> on_time;
    std::function<void(Objects, std::uint8_t producer, const weft_emcy *)> on_emcy;
    std::function<void(Objects, std::uint8_t producer, weft_nmt_state)> on_heartbeat;
    std::function<void(Objects, std::uint32_t bit_rate)> on_bit_rate;
};

struct Node : detail::Handle<weft_node, weft_node_close>, Objects {
    Node(weft_core *core, std::uint8_t id, weft_dict *dict, NodeCallbacks callbacks = {},
         weft_node_options options = {})
        : Objects(nullptr)
    {
        NodeCallbacks *kept = keep(std::move(callbacks));
        detail::connect<&NodeCallbacks::on_state>(options.on_state, kept);
        detail::connect<&NodeCallbacks::on_reset>(options.on_reset, kept);
        detail::connect<&NodeCallbacks::on_sync>(options.on_sync, kept);
        detail::connect<&NodeCallbacks::on_time>(options.on_time, kept);
        detail::connect<&NodeCallbacks::on_emcy>(options.on_emcy, kept);
        detail::connect<&NodeCallbacks::on_heartbeat>(options.on_heartbeat, kept);
        detail::connect<&NodeCallbacks::on_bit_rate>(options.on_bit_rate, kept);
        options.arg = kept;
        options.id = id;
        options.dict = dict;
        open(weft_node_open, core, &options);
        closes_on(core, weft_core_call);
        Objects::operator=(static_cast<weft_node *>(*this));
    }
    void start() const
    {
        check(weft_node_start(*this));
    }

    /* Those of weft_handler, each optional. The node keeps them until it is closed. */
    struct Handler {
        std::function<weft_abort(weft_object_call *)> on_read;
        std::function<weft_abort(weft_object_call *)> on_write;
        std::function<void(Objects, const weft_entry *)> on_received;
        std::function<void(const weft_object_call *, weft_abort)> on_abort;
    };
    void handle(const char *object, Handler handler, weft_handler options = {})
    {
        const weft_entry *entry = find(object);
        Handler *kept = keep(std::move(handler));
        detail::connect<&Handler::on_read>(options.on_read, kept);
        detail::connect<&Handler::on_write>(options.on_write, kept);
        detail::connect<&Handler::on_received>(options.on_received, kept);
        detail::connect<&Handler::on_abort>(options.on_abort, kept);
        options.arg = kept;
        check(weft_node_handle(*this, entry->index, entry->sub, &options));
    }
};

} // namespace weft

#endif
