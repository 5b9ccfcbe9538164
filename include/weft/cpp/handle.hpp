/* Owning a C object, and the lambdas that it calls. */
#ifndef WEFT_CPP_HANDLE_HPP
#define WEFT_CPP_HANDLE_HPP

#include <cstdio>
#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <utility>

#include <weft/cpp/error.hpp>
#include <weft/loop.h>

namespace weft
{

namespace detail
{

/* Closes a C object, and only then lets go of what its callbacks use. */
template <class T, void (*Close)(T *)> class Handle
{
  public:
    operator T *() const noexcept
    {
        return object_.get();
    }

  protected:
    template <class Open, class... Args> void open(Open function, Args... args)
    {
        T *object = nullptr;
        call(function, args..., &object);
        object_.reset(object);
    }
    template <class Value> Value *keep(Value value)
    {
        auto kept = std::make_shared<Value>(std::move(value));
        object_.get_deleter().kept.push_back(kept);
        return kept.get();
    }
    /* Closing enters the strand of `home`, a strand or a core, as `enter` does. */
    template <class Home> void closes_on(Home *home, int (*enter)(Home *, int (*)(void *), void *))
    {
        object_.get_deleter().task_may_close = [=] {
            auto nothing = [](void * /* arg */) { return 0; };
            return enter(home, nothing, nullptr) != -EDEADLK;
        };
    }
    void closes_off_the_loop()
    {
        object_.get_deleter().task_may_close = [] { return false; };
    }

  private:
    struct Closer {
        std::list<std::shared_ptr<void>> kept;
        std::function<bool()> task_may_close;
        void operator()(T *object) const noexcept
        {
            /* There the object would stay open, and go on to send or to call freed lambdas. */
            if (task_may_close && weft_in_loop() && !task_may_close()) {
                std::fputs("weft: a handle is destroyed by a task that cannot close it; "
                           "destroy it on an application thread\n",
                           stderr);
                std::terminate();
            }
            Close(object);
        }
    };
    std::unique_ptr<T, Closer> object_;
};

/* A C callback whose `arg` is a Function. */
template <class Function, class Result, class... Args>
// NOLINTNEXTLINE(bugprone-exception-escape): it must end the program, not unwind through C.
Result invoke(void *function, Args... args) noexcept
{
    return static_cast<Result>((*static_cast<Function *>(function))(args...));
}

/* Points a C callback, whose `arg` is `owner`, to a member of that, unless it is empty. */
template <auto Member, class Owner, class Result, class... Args>
void connect(Result (*&callback)(void *, Args...), const Owner *owner)
{
    callback = nullptr;
    if (owner->*Member)
        callback = [](void *arg, Args... args) noexcept {
            return (static_cast<Owner *>(arg)->*Member)(args...);
        };
}

} // namespace detail

} // namespace weft

#endif
