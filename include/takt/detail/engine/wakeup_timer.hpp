#pragma once

#include <takt/detail/exec/handler_operation.hpp>
#include <takt/time_span.hpp>

#include <boost/asio/steady_timer.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

namespace takt::detail {

/// Room for one Asio operation at a time.
struct op_memory {
  alignas(std::max_align_t) std::array<std::byte, 320> bytes;
  bool in_use = false;
};

template <class T>
struct op_allocator {
  using value_type = T;

  explicit op_allocator(op_memory& block) noexcept : memory(&block) {}
  template <class U>
  op_allocator(const op_allocator<U>& other) noexcept : memory(other.memory) {}

  T* allocate(std::size_t count) {
    if (count * sizeof(T) > memory->bytes.size() || std::exchange(memory->in_use, true))
      return std::allocator<T>{}.allocate(count);
    return reinterpret_cast<T*>(memory->bytes.data());
  }

  void deallocate(T* block, std::size_t count) noexcept {
    if (static_cast<void*>(block) == memory->bytes.data())
      memory->in_use = false;
    else
      std::allocator<T>{}.deallocate(block, count);
  }

  friend bool operator==(op_allocator, op_allocator) = default;

  op_memory* memory;
};

/// Why a pass has come.
enum class wake_cause : std::uint8_t { posted, timer_expired, timer_cancelled };

/// Gets `Owner::on_wakeup` called on an executor, now or at a time. Guarded by the owner's lock.
///
/// At most one post and one timer wait are outstanding, each in memory set aside for it, so that
/// running out of memory cannot leave a task waiting for ever. The wait is also the outstanding
/// work that keeps `run()` alive. It is given up by cancelling it, because dropping a work guard
/// from outside a handler would stop an idle context.
template <class Owner>
class wakeup_timer {
public:
  wakeup_timer(Owner& owner, asio::any_io_executor executor)
      : owner_(owner), executor_(std::move(executor)) {}

  /// Whether a pass is on its way, or none can ever come.
  [[nodiscard]] bool is_wakeup_pending_or_closed() const noexcept {
    return posted_ || cancelled_ || !executor_;
  }

  /// Whether a pass will come by `time`.
  [[nodiscard]] bool fires_by(time_point time) const noexcept {
    return (waiting_ && expiry_ <= time) || is_wakeup_pending_or_closed();
  }

  /// Asks for a pass at once. Like `wake_at`, it returns false only if memory has run out.
  bool wake_now() noexcept {
    return is_wakeup_pending_or_closed() || post() || wait_until(time_point{});
  }

  bool wake_at(time_point time) noexcept { return fires_by(time) || wait_until(time) || post(); }

  /// A timer brings Asio's reactor, which costs every pass a system call, so a context that only
  /// ever gets submissions does without. Throws if the system refuses it.
  void prepare_timer() {
    if (!timer_ && executor_) [[unlikely]]
      make_timer();
  }

  /// Lets `run()` return.
  BOOST_NOINLINE void cancel() noexcept {
    if (waiting_ && timer_ && !std::exchange(cancelled_, true))
      timer_->cancel();
  }

  /// The first step of each pass.
  void acknowledge(wake_cause cause) noexcept {
    if (cause == wake_cause::posted)
      posted_ = false;
    else
      waiting_ = cancelled_ = false;
  }

  /// Lets go of the context.
  void close() noexcept {
    timer_.reset();
    executor_ = nullptr;
  }

private:
  struct handler {
    using allocator_type = op_allocator<void>;

    [[nodiscard]] allocator_type get_allocator() const noexcept { return allocator_type{*memory}; }
    void operator()() const { owner->on_wakeup(wake_cause::posted); }
    void operator()(boost::system::error_code error) const {
      owner->on_wakeup(error ? wake_cause::timer_cancelled : wake_cause::timer_expired);
    }

    boost::intrusive_ptr<Owner> owner;
    op_memory* memory;
  };

  BOOST_NOINLINE void make_timer() {
    asio::steady_timer timer{executor_};
    if (owner_.subscribe_timer_shutdown())
      timer_.emplace(std::move(timer));
  }

  bool post() noexcept try {
    post_to(executor_, handler{&owner_, &post_memory_});
    return posted_ = true;
  } catch (...) {
    return false;
  }

  bool wait_until(time_point time) noexcept try {
    if (waiting_) { // The pass that this causes sets the timer, once for any number of calls.
      cancel();
      return true;
    }
    prepare_timer();
    if (!timer_)
      return false;
    timer_->expires_at(time);
    timer_->async_wait(handler{&owner_, &wait_memory_});
    expiry_ = time;
    return waiting_ = true;
  } catch (...) {
    return false;
  }

  Owner& owner_;
  bool posted_ = false;
  bool waiting_ = false;
  bool cancelled_ = false;
  time_point expiry_{};
  asio::any_io_executor executor_; // Null once closed.
  std::optional<asio::steady_timer> timer_;
  op_memory post_memory_;
  op_memory wait_memory_;
};

} // namespace takt::detail
