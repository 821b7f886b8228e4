#pragma once

// Asio's rules for an asynchronous operation, written once: associated executor, allocator and
// cancellation slot, outstanding work, and memory freed before the upcall.

#include <takt/detail/config.hpp>
#include <takt/detail/exec/slot_connection.hpp>
#include <takt/detail/support/thread_state.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/recycling_allocator.hpp>
#include <boost/asio/system_executor.hpp>

#include <concepts>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>

namespace takt::detail {

/// An executor that queues work on a context of the user's. Posting to any other, such as that of
/// `use_future`, might start Asio's hidden system threads.
template <class Executor>
concept has_execution_context =
    (std::same_as<Executor, asio::any_io_executor> ||
     asio::can_require<Executor, asio::execution::outstanding_work_t::tracked_t>::value) &&
    requires(const Executor& executor) {
      {
        asio::query(executor, asio::execution::context)
      } -> std::convertible_to<asio::execution_context&>;
    };

template <has_execution_context Executor>
asio::execution_context& context_of(const Executor& executor) {
  return asio::query(executor, asio::execution::context);
}

template <class Handler>
concept has_associated_executor =
    !std::same_as<asio::associated_executor_t<Handler, asio::system_executor>,
                  asio::system_executor>;

/// `asio::post`, but it sees through an erased `io_context` executor. Erasure costs a second
/// allocation and several indirect calls, about as much as the rest of an operation.
template <class Executor, class Function>
void post_to(const Executor& executor, Function function) {
#ifndef BOOST_ASIO_NO_TYPEID
  if constexpr (std::same_as<Executor, asio::any_io_executor>) {
    using plain = asio::io_context::executor_type;
    if (executor.target_type() == typeid(plain))
      return post_to(*executor.template target<plain>(), std::move(function));
  }
#endif
  asio::post(executor, std::move(function));
}

template <class Handler>
using handler_allocator_t = asio::associated_allocator_t<Handler, asio::recycling_allocator<void>>;

template <class Handler>
handler_allocator_t<Handler> allocator_of(const Handler& handler) noexcept {
  return asio::get_associated_allocator(handler, asio::recycling_allocator<void>{});
}

/// Keeps a `T` in memory from a handler's allocator.
template <class T, class Handler>
class handler_memory {
  using allocator =
      typename std::allocator_traits<handler_allocator_t<Handler>>::template rebind_alloc<T>;
  using traits = std::allocator_traits<allocator>;

public:
  /// `construct` makes the object at the address that it is given, and may move from `handler`.
  template <class Construct>
  static T& create(const Handler& handler, Construct construct) {
    allocator memory{allocator_of(handler)};
    auto free = [&memory](T* block) { traits::deallocate(memory, block, 1); };
    std::unique_ptr<T, decltype(free)> block{traits::allocate(memory, 1), free};
    construct(static_cast<void*>(block.get()));
    return *block.release();
  }

  static void destroy(T& object, const handler_allocator_t<Handler>& from) noexcept {
    allocator memory{from};
    object.~T();
    traits::deallocate(memory, &object, 1);
  }
};

/// A waiting completion handler, with its type erased. `io_ex` is the I/O object's executor.
class operation {
public:
  /// Queues the upcall, and gives up ownership. Runs no user code, so a lock may be held. Returns
  /// false, with the operation intact, if the executor did not take it.
  [[nodiscard]] virtual bool post(const asio::any_io_executor& io_ex) noexcept = 0;

  /// Like `post`, but may make the upcall at once. Call it on `io_ex`, with no lock held.
  [[nodiscard]] virtual bool dispatch() = 0;

  /// Destroys the handler without calling it. No lock may be held.
  virtual void destroy() noexcept = 0;

  /// The context that the upcall is queued on, or null if it goes through `io_ex`. The operation
  /// must be posted or destroyed before that context has closed.
  [[nodiscard]] virtual asio::execution_context* handler_context() const noexcept = 0;

  /// Virtual, so that it is the same for every shared library.
  [[nodiscard]] virtual thread_state& this_thread() const noexcept {
    return this_librarys_thread_state();
  }

protected:
  ~operation() = default;
};

/// A call of `op_ptr::submit` that is in progress on this thread.
struct submit_frame : call_frame<submit_frame> {
  explicit submit_frame(operation& sent) noexcept
      : call_frame(sent.this_thread().submit), op(&sent) {}

  operation* op;
  bool returned = false;
};

/// Owns an operation on its way through an executor. An executor that fails or is shut down
/// destroys the function that it was given. During `submit`, ownership then returns to the caller.
class op_ptr {
public:
  explicit op_ptr(operation& op) noexcept : op_(&op) {}
  op_ptr(op_ptr&& other) noexcept : op_(std::exchange(other.op_, nullptr)) {}

  ~op_ptr() {
    if (!op_)
      return;
    if (submit_frame* const current = frame())
      current->returned = true;
    else
      op_->destroy();
  }

  operation& release() noexcept {
    if (submit_frame* const current = frame())
      current->op = nullptr;
    return *std::exchange(op_, nullptr);
  }

  /// Calls `send`, and returns whether the executor kept `op`. Only a handler's own exception
  /// passes through.
  template <class Send>
  static bool submit(operation& op, Send send) {
    submit_frame here{op};
    try {
      send();
    } catch (...) {
      if (!here.returned)
        throw;
    }
    return !here.returned;
  }

private:
  [[nodiscard]] submit_frame* frame() const noexcept {
    submit_frame* const current = op_->this_thread().submit;
    return current && current->op == op_ ? current : nullptr;
  }

  operation* op_;
};

/// What is particular to one kind of operation.
template <class State>
concept operation_state = std::derived_from<State, operation> && requires(State& state) {
  state.abort();       // Per-operation cancellation. May come after completion, until the upcall.
  state.take_result(); // The handler's arguments as a tuple. Called just before the upcall.
};

/// Joins a `State` to a handler.
template <operation_state State, class Handler>
class handler_operation final : public State {
  using executor_type = asio::associated_executor_t<Handler, asio::any_io_executor>;
  using memory = handler_memory<handler_operation, Handler>;

  static constexpr bool posts_directly =
      has_associated_executor<Handler> && has_execution_context<executor_type>;
  // A state may have an executor for a handler that has none, in place of `io_ex`.
  static constexpr bool uses_states_executor = requires(const State& state) { state.executor; };

public:
  /// The caller owns the result until it has been posted, dispatched or destroyed.
  template <class... Args>
  static State& create(Handler handler, const asio::any_io_executor& io_ex, Args&&... args) {
    return memory::create(handler, [&](void* block) {
      return ::new (block)
          handler_operation(std::move(handler), io_ex, std::forward<Args>(args)...);
    });
  }

  bool post(const asio::any_io_executor& io_ex) noexcept override {
    return op_ptr::submit(*this, [&] {
      if constexpr (posts_directly) {
        op_handler<&handler_operation::upcall> last{*this}; // First, as `get_executor` may throw.
        post_to(work_.get_executor(), std::move(last));
      } else if constexpr (uses_states_executor) {
        post_to(*this->executor, op_handler<&handler_operation::upcall>{*this});
      } else {
        post_to(io_ex, op_handler<&handler_operation::forward>{*this});
      }
    });
  }

  bool dispatch() override {
    return op_ptr::submit(*this, [this] { forward(); });
  }

  void destroy() noexcept override { take_handler(); }

  [[nodiscard]] asio::execution_context* handler_context() const noexcept override {
    if constexpr (posts_directly)
      return &context_of(work_.get_executor());
    else if constexpr (uses_states_executor)
      return &context_of(*this->executor);
    else
      return nullptr;
  }

private:
  struct no_work {};
  using work_type = std::conditional_t<has_associated_executor<Handler>,
                                       asio::executor_work_guard<executor_type>, no_work>;

  template <void (handler_operation::*Action)()>
  struct op_handler {
    using allocator_type = handler_allocator_t<Handler>;

    explicit op_handler(handler_operation& self)
        : allocator(allocator_of(self.handler_)), op(self) {}
    [[nodiscard]] allocator_type get_allocator() const noexcept { return allocator; }
    void operator()() { (static_cast<handler_operation&>(op.release()).*Action)(); }

    [[no_unique_address]] allocator_type allocator;
    op_ptr op;
  };

  friend slot_connection<handler_operation>;
  void on_cancellation(asio::cancellation_type /*type*/) { this->abort(); }

  // What a state wants kept until the handler has returned.
  auto take_guard() noexcept {
    if constexpr (requires { this->take_upcall_guard(); })
      return this->take_upcall_guard();
    else
      return no_work{};
  }

  template <class... Args>
  handler_operation(Handler&& handler, const asio::any_io_executor& io_ex, Args&&... args)
      : State(std::forward<Args>(args)...),
        work_(work_for(handler, io_ex)),
        handler_(std::move(handler)) {
    slot_.connect(handler_, *this);
  }

  static work_type work_for(const Handler& handler, const asio::any_io_executor& io_ex) {
    if constexpr (has_associated_executor<Handler>)
      return work_type{asio::get_associated_executor(handler, io_ex)};
    else
      return {};
  }

  void forward() {
    if constexpr (has_associated_executor<Handler>)
      asio::dispatch(work_.get_executor(), op_handler<&handler_operation::upcall>{*this});
    else if constexpr (uses_states_executor) // A copy, as the upcall destroys the state.
      decltype(this->executor) {
        this->executor
      } -> execute(op_handler<&handler_operation::upcall>{*this});
    else
      upcall();
  }

  // The slot is not thread-safe, so it stays connected until here, on the handler's executor.
  void upcall() {
    slot_.clear(handler_);
    [[maybe_unused]] const auto kept = take_guard();
    [[maybe_unused]] const work_type work{std::move(work_)};
    op_ptr owner{*this}; // In case making the result throws.
    auto arguments = this->take_result();
    owner.release();
    std::apply(take_handler(), std::move(arguments));
  }

  // The handler may own the memory that the operation lives in, so it leaves first.
  Handler take_handler() noexcept {
    slot_.disconnect();
    const auto allocator = allocator_of(handler_);
    Handler handler{std::move(handler_)};
    memory::destroy(*this, allocator);
    return handler;
  }

  [[no_unique_address]] work_type work_;
  Handler handler_;
  slot_connection<handler_operation> slot_;
};

} // namespace takt::detail
