#pragma once

#include <takt/detail/watchdog/watchdog_state.hpp>

#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

namespace takt::detail {

/// A whole watchdog. Its runs are tasks on `Base`, which is `basic_task` or `extended_task`.
///
/// A run takes the callback `F` away and gives it back afterwards, so the watchdog can be destroyed
/// during the call. That is done under the lock, so a callback whose move is user code is on the
/// heap.
template <class Base, class F>
class watchdog_impl final : public watchdog_state {
  static constexpr bool is_inline =
      std::is_trivially_copyable_v<F> && sizeof(F) <= sizeof(void*) && alignof(F) <= alignof(void*);
  using stored = std::conditional_t<is_inline, F, std::unique_ptr<F>>;

public:
  template <class G>
  watchdog_impl(engine& eng, options_ptr options, G&& callback)
      : watchdog_state(eng, std::move(options)) {
    stored made = store(std::forward<G>(callback));
    open(strand_maker_for<F>());
    std::construct_at(std::addressof(callback_), std::move(made));
  }

  ~watchdog_impl() override {
    if (!callback_in_task)
      std::destroy_at(std::addressof(callback_));
  }

private:
  // The body of the task.
  class run final : public watchdog_run {
  public:
    explicit run(watchdog_impl& source) noexcept
        : watchdog_run{source.get_engine(), &source}, callback_(std::move(source.callback_)) {
      std::destroy_at(std::addressof(source.callback_));
      source.run_ = this;
    }
    run(const run&) = delete;

    ~run() {
      const engine_lock lock = eng.lock();
      if (auto* const source = static_cast<watchdog_impl*>(watchdog)) {
        std::construct_at(std::addressof(source->callback_), std::move(callback_));
        source->on_run_end(must_retry);
      }
    }

    template <class... Context>
      requires(sizeof...(Context) == (takes_context<F> ? 1 : 0))
    auto operator()(Context&... context) {
      if constexpr (is_coroutine<F>)
        return await_callback(context...);
      else if (claim())
        static_cast<void>(std::invoke(callback(), context...));
    }

  private:
    template <class... Context>
    asio::awaitable<void> await_callback(Context&... context) {
      if (claim())
        co_await as_awaitable(std::invoke(callback(), context...));
    }

    bool claim() noexcept {
      const engine_lock lock = eng.lock();
      return watchdog && watchdog->claim();
    }

    F& callback() noexcept {
      if constexpr (is_inline)
        return callback_;
      else
        return *callback_;
    }

    stored callback_;
  };

  template <class G>
  static stored store(G&& callback) {
    if constexpr (is_inline)
      return std::forward<G>(callback);
    else
      return std::make_unique<F>(std::forward<G>(callback));
  }

  watchdog_run& make_run() override {
    using task = task_impl<Base, once, void, run>;
    basic_task* made = nullptr;
    if constexpr (std::is_same_v<Base, basic_task>)
      made = task::create(get_engine(), get_engine(), *this, {});
    else
      made = task::create(get_engine(), options_ptr{options()}, *this, {});
    run_->task = made;
    return *run_;
  }

  [[nodiscard]] watchdog_run& current_run() noexcept override { return *run_; }

  union {
    stored callback_;
    run* run_; // While `callback_in_task`.
  };
};

} // namespace takt::detail
