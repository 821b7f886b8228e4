#pragma once

#include <takt/detail/ops/wait_op.hpp>
#include <takt/detail/support/access.hpp>
#include <takt/detail/task/task_control.hpp>

#include <boost/asio/async_result.hpp>

#include <concepts>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace takt {

/// A copyable handle to a task. Dropping it does not cancel the task, and it may outlive the
/// scheduler and the context. Every member is thread-safe.
///
/// A default-constructed handle has no task: its mutators return false, and the members that need a
/// task throw `std::logic_error`.
template <class R = void>
class task {
public:
  /// The result's type.
  using value_type = R;
  /// The type of `get_executor()`.
  using executor_type = boost::asio::any_io_executor;

  /// Has no task.
  task() noexcept = default;

  /// Whether it has a task.
  [[nodiscard]] bool valid() const noexcept { return task_ != nullptr; }

  /// Waits, then returns a copy of the result. Rethrows the task's exception, or throws
  /// `cancelled_error`.
  R get() const { // NOLINT(modernize-use-nodiscard): it is also called for what it throws
    static_assert(std::is_void_v<R> || std::copy_constructible<R>,
                  "takt: get() copies the result; use take() for a move-only one");
    wait();
    if constexpr (std::is_void_v<R> || std::copy_constructible<R>) // Or a second error follows.
      return detail::result_of<R>(*task_).copy();
  }

  /// Like `get`, but moves the result out. Later reads throw `std::logic_error`.
  R take() const { // NOLINT(modernize-use-nodiscard)
    wait();
    return detail::result_of<R>(*task_).take();
  }

  /// Blocks until the task is done: its body has returned and its callable is destroyed.
  /// @throws boost::system::system_error `resource_deadlock_would_occur` if that cannot happen.
  void wait() const { detail::wait_until(impl(), detail::never); }

  /// Like `wait`, for at most `timeout` of real time. Returns whether the task is done.
  bool wait_for(time_span timeout) const { // NOLINT(modernize-use-nodiscard)
    if (detail::or_zero(timeout, "timeout") == duration{})
      return impl().is_done();
    return detail::wait_until(impl(), detail::real_deadline(timeout));
  }

  /// Completes with `void(std::exception_ptr, R)`, or `void(std::exception_ptr)` for `task<>`. The
  /// result is copied, or taken if it cannot be. After any type of cancellation it completes with a
  /// `system_error` of `operation_aborted`, and leaves the task alone.
  template <boost::asio::completion_token_for<typename detail::wait_signature<R>::type> Token =
                boost::asio::default_completion_token_t<executor_type>>
  auto async_wait(Token&& token = {}) const& { // NOLINT(modernize-use-nodiscard): often void
    static_assert(std::is_void_v<R> || std::default_initializable<R>,
                  "takt: async_wait needs a default-constructible result to pass with an error");
    return boost::asio::async_initiate<Token, typename detail::wait_signature<R>::type>(
        detail::initiate<detail::wait_op<R>>{{&impl().get_engine()}}, token,
        detail::task_ptr{&impl()});
  }

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
  /// A compile error, which says what to write.
  template <class Token = boost::asio::default_completion_token_t<executor_type>>
  auto async_wait(Token&& token = {}) const&& {
    static_assert(!std::is_same_v<Token, Token>,
                  "takt: name the task before calling async_wait on it. GCC 12 destroys a lambda "
                  "twice if it is a temporary inside a co_await expression");
    return async_wait(std::forward<Token>(token));
  }
#endif

  // NOLINTBEGIN(modernize-use-nodiscard): these are mostly called for their effect

  /// Returns true if this very call ended a waiting or paused task, or a series. No new run begins
  /// after that. A run in progress, even one about to enter its body, is asked to stop but not
  /// waited for. A running one-shot keeps its own outcome.
  bool cancel() const noexcept { return task_ && detail::cancel(*task_); }

  /// Makes the next run due `delay` from now. False for a done task or a running one-shot.
  /// @throws std::invalid_argument for a NaN.
  bool reschedule(time_span delay) const {
    return task_ && detail::reschedule(*task_, detail::or_zero(delay, "delay"));
  }

  /// Brings a one-shot forward, or gives a series one extra run. Calls coalesce.
  bool run_now() const noexcept { return task_ && detail::run_now(*task_); }

  /// Keeps the next run from starting. False if there is none to hold, or after shutdown.
  bool pause() const noexcept { return task_ && detail::pause(*task_); }

  /// Undoes `pause`. An overdue task runs once.
  bool resume() const noexcept { return task_ && detail::resume(*task_); }

  // NOLINTEND(modernize-use-nodiscard)

  /// What the task is doing, or how it has ended.
  [[nodiscard]] task_state state() const { return detail::state_of(impl()); }
  /// Whether it has completed, failed or been cancelled. False with no task.
  [[nodiscard]] bool is_done() const noexcept { return task_ && task_->is_done(); }
  /// Whether it is a series. False with no task.
  [[nodiscard]] bool is_periodic() const noexcept { return task_ && task_->is_series(); }

  /// The time left until the next run. Zero if that is overdue, or if the task is running or done.
  [[nodiscard]] duration delay() const noexcept {
    return task_ ? detail::delay_of(*task_) : duration{};
  }

  /// Where the task runs: for a series or a coroutine, its strand. Null once that context is gone.
  [[nodiscard]] executor_type get_executor() const {
    detail::engine& eng = impl().get_engine();
    const auto lock = eng.lock();
    eng.expose_executor();
    return task_->executor();
  }

  /// Whether both are handles to the same task.
  friend bool operator==(const task&, const task&) = default;

private:
  friend detail::access;

  explicit task(detail::task_ptr shared) noexcept : task_(std::move(shared)) {}

  [[nodiscard]] detail::basic_task& impl() const {
    if (!task_)
      throw std::logic_error("takt: the handle has no task");
    return *task_;
  }

  detail::task_ptr task_;
};

} // namespace takt
