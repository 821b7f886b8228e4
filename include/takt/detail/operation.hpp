#pragma once

// Asio's rules for an asynchronous operation, written once: associated executor, allocator and
// cancellation slot, outstanding work, and memory freed before the upcall.

#include <takt/detail/config.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/cancellation_type.hpp>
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
concept has_own_context =
    (std::same_as<Executor, asio::any_io_executor> ||
     asio::can_require<Executor, asio::execution::outstanding_work_t::tracked_t>::value) &&
    requires(const Executor& executor) {
      {
        asio::query(executor, asio::execution::context)
      } -> std::convertible_to<asio::execution_context&>;
    };

template <has_own_context Executor>
asio::execution_context& context_of(const Executor& executor) {
  return asio::query(executor, asio::execution::context);
}

template <class Handler>
concept names_an_executor =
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

/// A waiting completion handler, with its type erased. `home` is the I/O object's executor.
class operation {
public:
  /// Queues the upcall, and gives up ownership. Runs no user code, so a lock may be held. Returns
  /// false, with the operation intact, if the executor did not take it.
  [[nodiscard]] virtual bool post(const asio::any_io_executor& home) noexcept = 0;

  /// Like `post`, but may make the upcall at once. Call it on `home`, with no lock held.
  [[nodiscard]] virtual bool dispatch() = 0;

  /// Destroys the handler without calling it. No lock may be held.
  virtual void destroy() noexcept = 0;

  /// The context that the upcall is queued on, or null if it goes through `home`. The operation
  /// must be posted or destroyed before that context has closed.
  [[nodiscard]] virtual asio::execution_context* handler_context() const noexcept = 0;

protected:
  ~operation() = default;
};

/// Owns an operation on its way through an executor. An executor that fails or is closing destroys
/// the function it was given; during `send` that hands the operation back instead of ending it.
class operation_in_transit {
public:
  explicit operation_in_transit(operation& op) noexcept : op_(&op) {}
  operation_in_transit(operation_in_transit&& other) noexcept
      : op_(std::exchange(other.op_, nullptr)) {}
  operation_in_transit& operator=(operation_in_transit&&) = delete;

  ~operation_in_transit() {
    if (op_ && current && current->op == op_)
      current->returned = true;
    else if (op_)
      op_->destroy();
  }

  operation& arrive() noexcept {
    if (current && current->op == op_)
      current->op = nullptr;
    return *std::exchange(op_, nullptr);
  }

  /// Calls `submit`, and returns whether the executor kept `op`. Only a handler's own exception
  /// passes through.
  template <class Submit>
  static bool send(operation& op, Submit submit) {
    attempt here{op};
    try {
      submit();
    } catch (...) {
      if (!here.returned)
        throw;
    }
    return !here.returned;
  }

private:
  struct attempt {
    explicit attempt(operation& sent) noexcept : op(&sent), outer(std::exchange(current, this)) {}
    attempt(const attempt&) = delete;
    ~attempt() { current = outer; }

    operation* op;
    attempt* outer;
    bool returned = false;
  };

  static inline thread_local attempt* current = nullptr;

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
  using handler_allocator = asio::associated_allocator_t<Handler, asio::recycling_allocator<void>>;
  using allocator =
      typename std::allocator_traits<handler_allocator>::template rebind_alloc<handler_operation>;
  using traits = std::allocator_traits<allocator>;

  static constexpr bool posts_directly =
      names_an_executor<Handler> && has_own_context<executor_type>;

public:
  /// The caller owns the result until it has been posted, dispatched or destroyed.
  template <class... Args>
  static State& create(Handler handler, const asio::any_io_executor& home, Args&&... args) {
    allocator memory{allocator_of(handler)};
    auto free = [&memory](handler_operation* block) { traits::deallocate(memory, block, 1); };
    std::unique_ptr<handler_operation, decltype(free)> block{traits::allocate(memory, 1), free};
    ::new (static_cast<void*>(block.get()))
        handler_operation(std::move(handler), home, std::forward<Args>(args)...);
    return *block.release();
  }

  bool post(const asio::any_io_executor& home) noexcept override {
    return operation_in_transit::send(*this, [&] {
      if constexpr (posts_directly) {
        step<&handler_operation::upcall> last{*this}; // Before `get_executor`, which may throw.
        post_to(work_.get_executor(), std::move(last));
      } else {
        post_to(home, step<&handler_operation::forward>{*this});
      }
    });
  }

  bool dispatch() override {
    return operation_in_transit::send(*this, [this] { forward(); });
  }

  void destroy() noexcept override { release(); }

  [[nodiscard]] asio::execution_context* handler_context() const noexcept override {
    if constexpr (posts_directly)
      return &context_of(work_.get_executor());
    else
      return nullptr;
  }

private:
  struct no_work {};
  using work_type = std::conditional_t<names_an_executor<Handler>,
                                       asio::executor_work_guard<executor_type>, no_work>;

  template <void (handler_operation::*Action)()>
  struct step {
    using allocator_type = handler_allocator;

    explicit step(handler_operation& self) : memory(allocator_of(self.handler_)), op(self) {}
    [[nodiscard]] allocator_type get_allocator() const noexcept { return memory; }
    void operator()() { (static_cast<handler_operation&>(op.arrive()).*Action)(); }

    [[no_unique_address]] allocator_type memory;
    operation_in_transit op;
  };

  // Lives in the cancellation slot. An operation that is destroyed without an upcall cannot tell
  // whether the signal still exists, so whichever of the two ends first unlinks the other.
  struct canceller {
    explicit canceller(handler_operation& target) noexcept : op(&target) {}
    canceller(const canceller&) = delete;

    ~canceller() {
      if (op)
        op->canceller_ = nullptr;
    }

    void operator()(asio::cancellation_type type) const {
      if (op && type != asio::cancellation_type::none)
        op->abort();
    }

    handler_operation* op;
  };

  template <class... Args>
  handler_operation(Handler&& handler, const asio::any_io_executor& home, Args&&... args)
      : State(std::forward<Args>(args)...),
        work_(work_for(handler, home)),
        handler_(std::move(handler)) {
    if (auto slot = asio::get_associated_cancellation_slot(handler_); slot.is_connected())
      canceller_ = &slot.template emplace<canceller>(*this);
  }

  static handler_allocator allocator_of(const Handler& handler) noexcept {
    return asio::get_associated_allocator(handler, asio::recycling_allocator<void>{});
  }

  static work_type work_for(const Handler& handler, const asio::any_io_executor& home) {
    if constexpr (names_an_executor<Handler>)
      return work_type{asio::get_associated_executor(handler, home)};
    else
      return {};
  }

  void forward() {
    if constexpr (names_an_executor<Handler>)
      asio::dispatch(work_.get_executor(), step<&handler_operation::upcall>{*this});
    else
      upcall();
  }

  // The slot is not thread-safe, so it stays connected until here, on the handler's executor.
  void upcall() {
    if (canceller_)
      asio::get_associated_cancellation_slot(handler_).clear();
    [[maybe_unused]] const work_type work{std::move(work_)};
    operation_in_transit owner{*this}; // In case making the result throws.
    auto arguments = this->take_result();
    owner.arrive();
    std::apply(release(), std::move(arguments));
  }

  // The handler may own the memory that the operation lives in, so it leaves first.
  Handler release() noexcept {
    if (canceller_)
      canceller_->op = nullptr;
    allocator memory{allocator_of(handler_)};
    Handler handler{std::move(handler_)};
    this->~handler_operation();
    traits::deallocate(memory, this, 1);
    return handler;
  }

  [[no_unique_address]] work_type work_;
  Handler handler_;
  canceller* canceller_ = nullptr;
};

} // namespace takt::detail
