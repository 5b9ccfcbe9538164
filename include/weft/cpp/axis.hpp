/* CiA 402 axes, alone and in groups. */
#ifndef WEFT_CPP_AXIS_HPP
#define WEFT_CPP_AXIS_HPP

#include <initializer_list>
#include <string>
#include <vector>

#include <weft/axis.h>
#include <weft/cpp/error.hpp>

namespace weft
{

/*
 * An axis of a cycle, which owns it. A command returns whether it was taken: an axis that has
 * tripped is a state for the loop to handle, and why() explains it. Misuse throws.
 */
class Axis
{
  public:
    Axis(weft_cycle *cycle, const std::string &name)
    {
        detail::call(weft_axis_open, cycle, name.c_str(), &axis_);
    }
    Axis(weft_axis *axis) noexcept : axis_(axis)
    {
    }
    operator weft_axis *() const noexcept
    {
        return axis_;
    }
    const char *name() const noexcept
    {
        return weft_axis_name(axis_);
    }
    bool enable() const noexcept
    {
        return weft_axis_enable(axis_) == 0;
    }
    void disable() const noexcept
    {
        weft_axis_disable(axis_);
    }
    void quick_stop() const noexcept
    {
        weft_axis_quick_stop(axis_);
    }
    void reset() const noexcept
    {
        weft_axis_reset(axis_);
    }
    bool move_to(double position) const
    {
        return taken(weft_axis_move_to(axis_, position));
    }
    bool move_by(double distance) const
    {
        return taken(weft_axis_move_by(axis_, distance));
    }
    bool jog(double velocity) const
    {
        return taken(weft_axis_jog(axis_, velocity));
    }
    bool halt() const
    {
        return taken(weft_axis_halt(axis_));
    }
    bool home() const
    {
        return taken(weft_axis_home(axis_));
    }
    bool set_position(double position) const
    {
        return taken(weft_axis_set_position(axis_, position));
    }
    bool set_velocity(double velocity) const
    {
        return taken(weft_axis_set_velocity(axis_, velocity));
    }
    bool set_torque(double torque) const
    {
        return taken(weft_axis_set_torque(axis_, torque));
    }
    void set_mode(weft_402_mode mode) const
    {
        check(weft_axis_set_mode(axis_, mode));
    }
    void set_profile(double speed, double acceleration = 0) const
    {
        check(weft_axis_set_profile(axis_, speed, acceleration));
    }
    double position() const noexcept
    {
        return weft_axis_position(axis_);
    }
    double velocity() const noexcept
    {
        return weft_axis_velocity(axis_);
    }
    double torque() const noexcept
    {
        return weft_axis_torque(axis_);
    }
    bool ready() const noexcept
    {
        return weft_axis_ready(axis_);
    }
    bool busy() const noexcept
    {
        return weft_axis_busy(axis_);
    }
    struct weft_axis_status status() const noexcept
    {
        return weft_axis_status(axis_);
    }
    /* Why it is not ready; empty if it is. */
    std::string why() const
    {
        weft_error error;
        return weft_axis_check(axis_, &error) ? error.message : "";
    }

  private:
    static bool taken(int status)
    {
        return (status == -ENOTSUP || status == -EINVAL ? check(status) : status) == 0;
    }
    weft_axis *axis_ = nullptr;
};

/* Axes that are enabled and stopped together. Their cycle owns it. */
class Group
{
  public:
    Group(weft_cycle *cycle, std::initializer_list<const char *> names)
    {
        detail::call(weft_group_open, cycle, names.begin(), names.size(), &group_);
    }
    operator weft_group *() const noexcept
    {
        return group_;
    }
    std::vector<Axis> axes() const
    {
        std::vector<Axis> all;
        while (weft_axis *axis = weft_group_axis(group_, all.size()))
            all.emplace_back(axis);
        return all;
    }
    bool enable() const noexcept
    {
        return weft_group_enable(group_) == 0;
    }
    void disable() const noexcept
    {
        weft_group_disable(group_);
    }
    void quick_stop() const noexcept
    {
        weft_group_quick_stop(group_);
    }
    void reset() const noexcept
    {
        weft_group_reset(group_);
    }
    bool ready() const noexcept
    {
        return weft_group_ready(group_);
    }
    bool busy() const noexcept
    {
        return weft_group_busy(group_);
    }
    /* Why it is not ready; empty if it is. */
    std::string why() const
    {
        weft_error error;
        return weft_group_check(group_, &error) ? error.message : "";
    }

  private:
    weft_group *group_ = nullptr;
};

} // namespace weft

#endif
