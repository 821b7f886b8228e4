#pragma once

#include <takt/detail/exec/executor_traits.hpp>
#include <takt/time_span.hpp>

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/assert.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <chrono>
#include <utility>

namespace takt::detail {

/// A timer whose wait does not keep `run()` going. Guarded by the owner's lock.
///
/// Asio counts every wait as outstanding work. So this takes one off the context's count, and puts
/// it back just before Asio takes its own off.
template <class Owner>
class background_timer {
public:
  explicit background_timer(asio::execution_context& context)
      : queue_(asio::use_service<handler_queue>(context)), timer_(inline_executor{&context}) {}
  background_timer(const background_timer&) = delete;

  /// Only the context's destruction ends a wait, and that expects its count to be right.
  ~background_timer() {
    if (is_waiting_)
      queue_.work_started();
  }

  /// Has `owner.on_background_timer()` called at `time`, unless a wait is pending already. Call it
  /// from a handler, so that the count cannot fall to zero here.
  void start(time_point time, Owner& owner) {
    if (is_waiting_)
      return;
    timer_.expires_at(time);
    timer_.async_wait([self = boost::intrusive_ptr<Owner>{&owner}](boost::system::error_code) {
      self->on_background_timer();
    });
    is_waiting_ = true;
    queue_.work_finished();
  }

  /// The first step of `on_background_timer`.
  void acknowledge() noexcept {
    BOOST_ASSERT(is_waiting_);
    is_waiting_ = false;
    queue_.work_started();
  }

private:
  // Any other executor would count work of its own.
  struct inline_executor {
    [[nodiscard]] asio::execution_context& query(asio::execution::context_t) const noexcept {
      return *context;
    }
    template <class Function>
    void execute(Function function) const {
      std::move(function)();
    }
    friend bool operator==(inline_executor, inline_executor) = default;

    asio::execution_context* context;
  };

  using clock = std::chrono::steady_clock;

  handler_queue& queue_;
  asio::basic_waitable_timer<clock, asio::wait_traits<clock>, inline_executor> timer_;
  bool is_waiting_ = false;
};

} // namespace takt::detail
