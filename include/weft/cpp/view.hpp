/* The process image: typed variables, of one bus or of a cycle over several. */
#ifndef WEFT_CPP_VIEW_HPP
#define WEFT_CPP_VIEW_HPP

#include <chrono>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include <weft/cpp/clock.hpp>
#include <weft/cpp/handle.hpp>
#include <weft/cpp/value.hpp>
#include <weft/cycle.h>
#include <weft/view.h>

namespace weft
{

/* Mapped objects. The look-up fails unless T can hold all their values. */
template <class T> struct Input : weft_var {
    /* Its value in the payload of PDO number `pdo`, as a driver is given that. */
    T decode(std::uint64_t payload) const noexcept
    {
        std::int64_t value = weft_var_decode(this, payload);
        if (type == WEFT_R32 || type == WEFT_R64)
            return static_cast<T>(weft_raw_to_real(type, static_cast<std::uint64_t>(value)));
        return static_cast<T>(value);
    }
};
template <class T> struct Output : weft_var {
};

/* What became of a commit: see weft_view_commit(). */
enum class Commit { sent = 0, held = WEFT_COMMIT_HELD, stalled = -ECANCELED };

class View : public detail::Handle<weft_view, weft_view_close>
{
  public:
    explicit View(weft_master *master)
    {
        open(weft_view_open, master);
        closes_on(weft_master_core(master), weft_core_call);
    }
    template <class T> Input<T> input(std::uint8_t node_id, const char *object) const
    {
        Input<T> var{};
        detail::call(weft_view_input, *this, node_id, object, &var);
        detail::require_room<T>(var.type, object);
        return var;
    }
    template <class T> Output<T> output(std::uint8_t node_id, const char *object) const
    {
        Output<T> var{};
        detail::call(weft_view_output, *this, node_id, object, &var);
        detail::require_room<T>(var.type, object);
        return var;
    }
    /* Returns how many cycles were missed, or nothing after the timeout. */
    std::optional<int> wait(Timeout timeout) const
    {
        return detail::unless(-ETIMEDOUT, weft_view_wait(*this, timeout.count()));
    }
    void read() const noexcept
    {
        weft_view_read(*this);
    }
    /* Of an input, or of an output as it is staged. */
    template <template <class> class Var, class T> T get(const Var<T> &var) const noexcept
    {
        if constexpr (std::is_floating_point_v<T>)
            return static_cast<T>(weft_view_get_real(*this, &var));
        else
            return static_cast<T>(weft_view_get(*this, &var));
    }
    template <class T> bool fresh(const Input<T> &var) const noexcept
    {
        return weft_view_fresh(*this, &var);
    }
    /* Nothing if it has not arrived since its node booted. */
    template <class T>
    std::optional<std::chrono::nanoseconds> age(const Input<T> &var) const noexcept
    {
        std::int64_t age_ns = weft_view_age_ns(*this, &var);
        if (age_ns == WEFT_NEVER)
            return std::nullopt;
        return std::chrono::nanoseconds(age_ns);
    }
    bool restarted(std::uint8_t node_id) const noexcept
    {
        return weft_view_restarted(*this, node_id);
    }
    bool alive(std::uint8_t node_id) const noexcept
    {
        return weft_view_alive(*this, node_id);
    }
    void acknowledge(std::uint8_t node_id) const noexcept
    {
        weft_view_acknowledge(*this, node_id);
    }
    /* The value is not converted to T on the way, so one that does not fit is refused. */
    template <class T, class Value> void set(const Output<T> &var, Value value) const
    {
        if constexpr (std::is_floating_point_v<Value>)
            check(weft_view_set_real(*this, &var, value));
        else
            check(weft_view_set(*this, &var, detail::widen(value, var.type)));
    }
    Commit commit() const noexcept
    {
        return static_cast<Commit>(weft_view_commit(*this));
    }
    bool stalled() const noexcept
    {
        return weft_view_stalled(*this);
    }
    void resume() const noexcept
    {
        weft_view_resume(*this);
    }
    void unsupervise() const noexcept
    {
        weft_view_unsupervise(*this);
    }

  private:
    friend struct Cycle;
    View(const weft_cycle *cycle, const char *bus)
    {
        open([=](weft_view **view, weft_error *error) {
            *view = weft_cycle_view(cycle, bus);
            return *view ? 0
                         : WEFT_FAIL(error, -ENOENT, "the cycle has no bus '%s'", bus ? bus : "");
        });
    }
};

struct Cycle : detail::Handle<weft_cycle, weft_cycle_close> {
    /* Over the buses of these names, or over all. Without a network it is empty, for add(). */
    explicit Cycle(weft_network *network = nullptr, const std::vector<const char *> &buses = {},
                   weft_cycle_options options = {})
    {
        if (!buses.empty()) {
            options.buses = buses.data();
            options.bus_count = buses.size();
        }
        open(weft_cycle_open, network, &options);
        closes_off_the_loop();
    }
    void add(weft_master *master) const
    {
        detail::call(weft_cycle_add, *this, master);
    }
    View view(const char *bus = nullptr) const
    {
        return {*this, bus};
    }
    /* Returns how many cycles were missed, or nothing after the timeout. */
    std::optional<int> wait(Timeout timeout) const
    {
        return detail::unless(-ETIMEDOUT, weft_cycle_wait(*this, timeout.count()));
    }
    /* Returns how many cycles have ended, or nothing if the views hold different ones. */
    std::optional<int> read() const
    {
        return detail::unless(-EAGAIN, weft_cycle_read(*this));
    }
    Commit commit() const noexcept
    {
        return static_cast<Commit>(weft_cycle_commit(*this));
    }
    void sync() const
    {
        check(weft_cycle_sync(*this));
    }
    bool stalled() const noexcept
    {
        return weft_cycle_stalled(*this);
    }
    void resume() const noexcept
    {
        weft_cycle_resume(*this);
    }
};

} // namespace weft

#endif
