#pragma once

// Joins a `cancel_after_state` to a handler, and chooses where its cancellation is emitted.

#include <takt/detail/exec/executor_traits.hpp>
#include <takt/detail/ops/cancel_after_state.hpp>
#include <takt/detail/ops/timed_op.hpp>

#include <boost/asio/associator.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/is_executor.hpp>

#include <concepts>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace takt::detail {

template <class Handler>
using executor_of = asio::associated_executor_t<Handler, asio::system_executor>;

/// The handler's executor is one that takt can post to.
template <class Handler>
concept has_io_executor = has_execution_context<executor_of<Handler>> &&
                          std::constructible_from<asio::any_io_executor, executor_of<Handler>>;

/// The handler runs wherever its operation completes: a plain callback's does, and `use_future`'s.
template <class Handler>
concept runs_anywhere =
    !has_io_executor<Handler> && (!has_associated_executor<Handler> ||
                                  (asio::is_executor<executor_of<Handler>>::value &&
                                   asio::execution::is_executor<executor_of<Handler>>::value));

template <class Initiation>
concept has_executor = requires(const Initiation& initiation) {
  { initiation.get_executor() } -> std::convertible_to<asio::any_io_executor>;
};

/// To check a token, Asio tries it on a stand-in operation, which other adapters may have wrapped.
template <class Initiation>
inline constexpr bool is_archetype = false;
template <class... Signatures>
inline constexpr bool is_archetype<asio::detail::initiation_archetype<Signatures...>> = true;
template <template <class...> class Wrapper, class... Inner>
inline constexpr bool is_archetype<Wrapper<Inner...>> = (is_archetype<Inner> || ...);

/// Adds what depends on the handler's type: its allocator, and an executor that takt cannot post
/// to, such as an `io_context::strand` or that of an `any_completion_handler`.
template <class Handler>
class handler_timeout final : public cancel_after_state {
  static constexpr bool forwards = !has_io_executor<Handler> && !runs_anywhere<Handler>;
  using memory = handler_memory<handler_timeout, Handler>;

public:
  static pointer create(engine& eng, asio::any_io_executor executor, const Handler& handler) {
    return &memory::create(handler, [&](void* block) {
      return ::new (block) handler_timeout(eng, std::move(executor), handler);
    });
  }

private:
  handler_timeout(engine& eng, asio::any_io_executor executor, const Handler& handler)
      : cancel_after_state(eng, std::move(executor)),
        allocator_(allocator_of(handler)),
        target_(target_for(handler, this->executor())) {}

  static auto target_for(const Handler& handler, const asio::any_io_executor& fallback) {
    if constexpr (forwards)
      return asio::get_associated_executor(handler, fallback);
    else
      return nullptr;
  }

  void destroy() noexcept override { memory::destroy(*this, allocator_); }

  bool forward([[maybe_unused]] emitter last, [[maybe_unused]] engine_lock& lock) override {
    if constexpr (forwards) {
      const auto target = target_; // This object may be gone once the lock is released.
      const unlock_guard unlocked{lock};
      asio::dispatch(target, std::move(last));
    }
    return forwards;
  }

  [[no_unique_address]] handler_allocator_t<Handler> allocator_;
  decltype(target_for(std::declval<const Handler&>(), {})) target_;
};

/// Stands in for a handler, with the timeout's cancellation slot in place of its own.
template <class Handler>
class timeout_handler {
public:
  using cancellation_slot_type = asio::cancellation_slot;

  timeout_handler(Handler handler, engine& eng, asio::any_io_executor executor)
      : handler_(std::move(handler)),
        timeout_(handler_timeout<Handler>::create(eng, std::move(executor), handler_)) {
    timeout_->outer_slot.connect(handler_, *timeout_);
  }
  timeout_handler(timeout_handler&&) noexcept = default;

  ~timeout_handler() {
    if (timeout_)
      timeout_->finish(false);
  }

  [[nodiscard]] const Handler& get() const noexcept { return handler_; }
  [[nodiscard]] cancel_after_state& timeout() const noexcept { return *timeout_; }
  [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept {
    on_step();
    return timeout_->slot();
  }

  void on_step() const noexcept {
    if (timeout_)
      timeout_->on_step();
  }

  void exempt_from_drain() noexcept {
    timeout_->exempt_from_drain();
    if constexpr (requires { handler_.exempt_from_drain(); })
      handler_.exempt_from_drain();
  }

  template <class... Args>
  void operator()(Args&&... args) {
    timeout_->outer_slot.clear(handler_);
    const op_guard guard = std::exchange(timeout_, nullptr)->finish(true);
    std::move(handler_)(std::forward<Args>(args)...);
  }

private:
  Handler handler_;
  cancel_after_state::pointer timeout_;
};

/// Also runs on the timeout's executor, which may be a strand that was made for the purpose.
template <class Handler>
struct bound_timeout_handler : timeout_handler<Handler> {
  using timeout_handler<Handler>::timeout_handler;
  using executor_type = asio::any_io_executor;

  [[nodiscard]] executor_type get_executor() const noexcept {
    this->on_step();
    return this->timeout().executor();
  }
};

/// Some operations, such as those of Beast's `ssl_stream`, name their result by `return_type`.
template <class Result>
struct return_type_of {};
template <class Result>
  requires requires { typename Result::return_type; }
struct return_type_of<Result> {
  using return_type = typename Result::return_type;
};

template <class Initiation>
struct executor_type_of {};
template <class Initiation>
  requires requires { typename Initiation::executor_type; }
struct executor_type_of<Initiation> {
  using executor_type = typename Initiation::executor_type;
};

/// The engine that one of takt's own operations waits in.
inline const engine& engine_of(const initiation& operation) noexcept {
  return *operation.eng;
}

template <class Initiation>
struct timeout_initiation : executor_type_of<Initiation> {
  template <class Handler, class... Args>
  void operator()(Handler&& handler, Args&&... args) && {
    using type = std::decay_t<Handler>;
    static_assert(has_executor<Initiation> || !runs_anywhere<type> || is_archetype<Initiation>,
                  "takt: cancel_after cannot tell which strand this operation is on. Give it "
                  "asio::bind_executor(stream.get_executor(), handler)");
    using wrapper =
        std::conditional_t<can_bind<type>(), bound_timeout_handler<type>, timeout_handler<type>>;
    asio::any_io_executor executor = executor_for(handler);
    if (can_bind<type>() && needs_strand<type>(executor))
      executor = make_task_strand(executor);
    wrapper wrapped{std::forward<Handler>(handler), *eng, std::move(executor)};
    const cancel_after_state::starter start{wrapped.timeout(), delay};
    std::move(inner)(std::move(wrapped), std::forward<Args>(args)...);
  }

  template <class Handler, class... Args>
  void operator()(Handler&& handler, Args&&... args) const& {
    timeout_initiation{*this}(std::forward<Handler>(handler), std::forward<Args>(args)...);
  }

  [[nodiscard]] auto get_executor() const noexcept
    requires requires(const Initiation& initiation) { initiation.get_executor(); }
  {
    return inner.get_executor();
  }

  static constexpr bool is_takts_own = requires(const Initiation& wrapped) { engine_of(wrapped); };

  friend const engine& engine_of(const std::same_as<timeout_initiation> auto& self) noexcept
    requires is_takts_own
  {
    return engine_of(self.inner);
  }

  Initiation inner;
  engine_ptr eng;
  duration delay;

private:
  // Whether the handler would run on an `any_io_executor` anyway.
  template <class Handler>
  static constexpr bool can_bind() {
    if constexpr (runs_anywhere<Handler> && has_executor<Initiation>)
      return std::same_as<std::remove_cvref_t<decltype(inner.get_executor())>,
                          asio::any_io_executor>;
    else
      return std::same_as<executor_of<Handler>, asio::any_io_executor>;
  }

  // On several threads, an emission could race with the completion. takt knows about the threads of
  // its own pools, and its own operations have no I/O object that a user could put on a strand.
  template <class Handler>
  [[nodiscard]] bool needs_strand(const asio::any_io_executor& executor) const {
    if (!executor)
      return false;
    if (!is_takts_own || !runs_anywhere<Handler>) {
      if (&context_of(executor) != eng->context())
        return false;
      const engine_lock lock = eng->lock();
      if (!eng->pool() || eng->pool()->max_size() == 1)
        return false;
    }
    return !is_strand(executor);
  }

  template <class Handler>
  [[nodiscard]] asio::any_io_executor executor_for(const Handler& handler) const {
    if constexpr (has_io_executor<Handler>) {
      return asio::get_associated_executor(handler, asio::system_executor{});
    } else if constexpr (is_takts_own) {
      return executor_of_engine(engine_of(inner));
    } else if constexpr (has_executor<Initiation>) {
      return inner.get_executor();
    } else {
      check_erased(asio::get_associated_executor(handler, asio::system_executor{}));
      return executor_of_engine(*eng);
    }
  }

  static asio::any_io_executor executor_of_engine(const engine& source) {
    const engine_lock lock = source.lock();
    return source.executor();
  }

  // Only at run time does an erased handler show whether it has an executor.
  template <class Executor>
  static void check_erased(const Executor& executor) {
    if constexpr (requires { executor.template target<asio::system_executor>(); })
      if (executor.template target<asio::system_executor>())
        throw std::logic_error("takt: cancel_after cannot tell which strand this operation is on. "
                               "Give its handler one with asio::bind_executor");
  }
};

} // namespace takt::detail

template <template <class, class> class Associator, class Handler, class Default>
struct boost::asio::associator<Associator, takt::detail::timeout_handler<Handler>, Default>
    : Associator<Handler, Default> {
  static typename Associator<Handler, Default>::type
  get(const takt::detail::timeout_handler<Handler>& handler,
      const Default& fallback = {}) noexcept {
    if constexpr (std::is_same_v<Associator<Handler, Default>,
                                 associated_executor<Handler, Default>>)
      handler.on_step();
    return Associator<Handler, Default>::get(handler.get(), fallback);
  }
};

template <template <class, class> class Associator, class Handler, class Default>
struct boost::asio::associator<Associator, takt::detail::bound_timeout_handler<Handler>, Default>
    : boost::asio::associator<Associator, takt::detail::timeout_handler<Handler>, Default> {};
