/* Futures that the program completes itself, and futures made from several others. */
#ifndef WEFT_CPP_PROMISE_HPP
#define WEFT_CPP_PROMISE_HPP

#include <exception>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <weft/cpp/future.hpp>

namespace weft
{

/* For one thread at a time, which may be any. Destroying it unfulfilled gives ECANCELED. */
template <class T> class Promise
{
  public:
    Promise()
        : outcome_(std::make_shared<detail::Outcome<T>>()), future_(outcome_, weft_future_open),
          open_(weft_future_retain(future_))
    {
    }
    /* There is one: a second call gives an empty future. */
    Future<T> get_future() noexcept
    {
        return std::move(future_);
    }
    /* A second result throws EALREADY. One that comes after a cancellation is dropped. */
    void set_value(detail::Stored<T> value = {})
    {
        outcome_->settle(finish().get(), [&] { return std::move(value); });
    }
    void set_exception(std::exception_ptr failure)
    {
        outcome_->fail(finish().get(), std::move(failure));
    }
    /* Whether nobody wants the result any more. */
    bool cancelled() const noexcept
    {
        return open_ && weft_future_poll(open_.get(), nullptr, nullptr);
    }

  private:
    struct Abandon {
        void operator()(weft_future *future) const noexcept
        {
            weft_future_complete(future, -ECANCELED, nullptr);
            weft_future_close(future);
        }
    };
    detail::Reference finish()
    {
        check(open_ ? 0 : -EALREADY);
        return detail::Reference(open_.release());
    }

    std::shared_ptr<detail::Outcome<T>> outcome_;
    Future<T> future_;
    std::unique_ptr<weft_future, Abandon> open_;
};

namespace detail
{

/* Owns the inputs of weft_future_all() or weft_future_any(). */
template <class T, class Result> class Join final : public Producer<Result>
{
  public:
    explicit Join(std::vector<Future<T>> inputs) : inputs_(std::move(inputs))
    {
    }
    template <class Open> static Future<Result> open(Open function, std::vector<Future<T>> inputs)
    {
        std::vector<weft_future *> pointers;
        pointers.reserve(inputs.size());
        for (const Future<T> &input : inputs)
            pointers.push_back(require(input));
        return {std::make_shared<Join>(std::move(inputs)), function, pointers.data(),
                pointers.size()};
    }
    Result take(int status, void *value) override
    {
        Future<T> *decisive = find(status, value);
        if (status < 0 && decisive)
            decisive->get(); /* It throws the failure with its words. */
        check(status);
        if constexpr (std::is_void_v<T>) {
            return;
        } else if constexpr (std::is_same_v<Result, T>) {
            return decisive->get();
        } else {
            Result values;
            values.reserve(inputs_.size());
            for (Future<T> &input : inputs_)
                values.push_back(input.get());
            return values;
        }
    }
    Source stop(int /* status */) noexcept override
    {
        for (Future<T> &input : inputs_)
            input.cancel();
        return {};
    }

  private:
    /* An input that is complete with this status and, unless it is NULL, this value. */
    Future<T> *find(int status, const void *value)
    {
        for (Future<T> &input : inputs_) {
            int its_status = 0;
            void *its_value = nullptr;
            if (weft_future_poll(input, &its_status, &its_value) && its_status == status &&
                (!value || its_value == value))
                return &input;
        }
        return nullptr;
    }

    std::vector<Future<T>> inputs_;
};

} // namespace detail

/* All the values in order, or the first failure. Taking the result cancels what is left. */
template <class T> auto when_all(std::vector<Future<T>> futures)
{
    using Values = std::conditional_t<std::is_void_v<T>, void, std::vector<detail::Stored<T>>>;
    return detail::Join<T, Values>::open(weft_future_all, std::move(futures));
}

/* The result of the first to be ready. Taking it cancels the others. */
template <class T> Future<T> when_any(std::vector<Future<T>> futures)
{
    return detail::Join<T, T>::open(weft_future_any, std::move(futures));
}

} // namespace weft

#endif
