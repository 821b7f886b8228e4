#pragma once

#include <takt/detail/ops/timed_op.hpp>
#include <takt/detail/task/basic_task.hpp>
#include <takt/detail/task/result_slot.hpp>

#include <boost/asio/async_result.hpp>

#include <concepts>
#include <exception>
#include <stdexcept>
#include <tuple>
#include <type_traits>
#include <utility>

namespace takt {
namespace detail {

template <class R>
result_slot<R>& result_of(basic_task& task) {
  if (std::exception_ptr error = task.read_error())
    std::rethrow_exception(std::move(error));
  return *static_cast<result_slot<R>*>(task.result());
}

template <class R>
struct wait_signature : std::type_identity<void(std::exception_ptr, R)> {};
template <>
struct wait_signature<void> : std::type_identity<void(std::exception_ptr)> {};

/// The operation behind `async_wait`. The outcome is read on the handler's executor, so a failure
/// counts as seen only once it is delivered.
template <class R>
class task_waiter : public wait_op {
public:
  explicit task_waiter(task_ptr task) noexcept
      : wait_op(task->get_engine()), task_(std::move(task)) {
    task_->expect_read();
  }
  ~task_waiter() override { task_->stop_expecting_read(); }

  void start() noexcept {
    if (must_wait(task_->is_done()))
      task_->add_waiter(*this);
  }

  auto take_result() {
    std::exception_ptr error =
        result_ ? capture_error([this] { return boost::system::system_error{result_}; })
                : task_->read_error();
    if constexpr (std::is_void_v<R>) {
      return std::tuple{std::move(error)};
    } else {
      using result = std::tuple<std::exception_ptr, R>;
      try {
        if constexpr (std::copy_constructible<R>)
          return error ? result{error, R{}} : result{nullptr, result_of<R>(*task_).copy()};
        else
          return error ? result{error, R{}} : result{nullptr, result_of<R>(*task_).take()};
      } catch (...) {
        return result{std::current_exception(), R{}};
      }
    }
  }

private:
  task_ptr task_;
};

template <class R>
struct initiate_wait : initiation {
  template <class Handler>
  void operator()(Handler&& handler, task_ptr task) const {
    const engine_ptr pinned = owner; // The handler may own this object.
    timed_op::launch<task_waiter<R>>(
        *pinned, std::forward<Handler>(handler), [](auto& op) { op.start(); }, std::move(task));
  }
};

/// Lets takt's own layers see inside a handle.
struct task_access {
  template <class Task>
  static basic_task& of(const Task& handle) {
    return handle.checked();
  }
};

} // namespace detail

/// A copyable handle to a task. Dropping it does not cancel the task, and it may outlive the
/// scheduler and the context. Every member is thread-safe.
///
/// A default-constructed handle has no task: its mutators return false, and the members that need a
/// task throw `std::logic_error`.
template <class R = void>
class task {
public:
  using value_type = R;
  using executor_type = boost::asio::any_io_executor;

  task() noexcept = default;
  explicit task(detail::task_ptr shared) noexcept : task_(std::move(shared)) {}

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
  void wait() const { checked().wait_until(detail::never); }

  /// Like `wait`, for at most `timeout` of real time. Returns whether the task is done.
  bool wait_for(time_span timeout) const { // NOLINT(modernize-use-nodiscard)
    if (detail::or_zero(timeout, "timeout") == duration{})
      return checked().is_done();
    return checked().wait_until(detail::real_deadline(timeout));
  }

  /// Completes with `void(std::exception_ptr, R)`, or `void(std::exception_ptr)` for `task<>`. The
  /// result is copied, or taken if it cannot be. Cancelling the wait leaves the task alone.
  template <boost::asio::completion_token_for<typename detail::wait_signature<R>::type> Token =
                boost::asio::default_completion_token_t<executor_type>>
  auto async_wait(Token&& token = {}) const& { // NOLINT(modernize-use-nodiscard): often void
    static_assert(std::is_void_v<R> || std::default_initializable<R>,
                  "takt: async_wait needs a default-constructible result to pass with an error");
    return boost::asio::async_initiate<Token, typename detail::wait_signature<R>::type>(
        detail::initiate_wait<R>{{&checked().get_engine()}}, token, detail::task_ptr{&checked()});
  }

#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 13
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
  /// after that. A run in progress is asked to stop, and a running one-shot keeps its own outcome.
  bool cancel() const noexcept { return task_ && task_->cancel(); }

  /// Makes the next run due `delay` from now. False for a done task or a running one-shot.
  bool reschedule(time_span delay) const {
    return task_ && task_->reschedule(detail::or_zero(delay, "delay"));
  }

  /// Brings a one-shot forward, or gives a series one extra run. Calls coalesce.
  bool run_now() const noexcept { return task_ && task_->run_now(); }

  /// Keeps the next run from starting. False if there is none to hold, or after shutdown.
  bool pause() const noexcept { return task_ && task_->pause(); }

  /// Undoes `pause`. An overdue task runs once.
  bool resume() const noexcept { return task_ && task_->resume(); }

  // NOLINTEND(modernize-use-nodiscard)

  [[nodiscard]] task_state state() const { return checked().state(); }
  [[nodiscard]] bool is_done() const noexcept { return task_ && task_->is_done(); }
  [[nodiscard]] bool is_periodic() const noexcept { return task_ && task_->is_periodic(); }

  /// The time left until the next run. Zero if that is overdue, or if the task is running or done.
  [[nodiscard]] duration delay() const noexcept { return task_ ? task_->delay() : duration{}; }

  /// Where the task runs: for a series or a coroutine, its strand. Null once that context is gone.
  [[nodiscard]] executor_type get_executor() const {
    detail::engine& owner = checked().get_engine();
    const auto lock = owner.lock();
    if (owner.pool())
      owner.pool()->on_executor_exposed();
    return task_->executor();
  }

  /// Whether both are handles to the same task.
  friend bool operator==(const task&, const task&) = default;

private:
  friend detail::task_access;

  [[nodiscard]] detail::basic_task& checked() const {
    if (!task_)
      throw std::logic_error("takt: the handle has no task");
    return *task_;
  }

  detail::task_ptr task_;
};

} // namespace takt
