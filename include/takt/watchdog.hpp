#pragma once

#include <takt/detail/watchdog/watchdog_impl.hpp>
#include <takt/scope.hpp>

#include <array>
#include <cstddef>
#include <new>
#include <type_traits>
#include <utility>

namespace takt {

/// Calls a callback once a timeout has passed with no `restart`: an idle timeout, or a debounce.
///
/// It is meant to be a member of the object that it watches, and can be neither copied nor moved.
/// It starts stopped. Every member is thread-safe. It never fires early, and may be late by 1% of
/// the timeout, or by the option `slack`. Calls of the callback never overlap.
///
/// The callback is any task body, and each call is a one-shot task with the given options. While
/// the watchdog is armed, it keeps `run()` going and is in flight for a drain. `shutdown_now` stops
/// it for good. It may outlive its scope, its scheduler and their contexts.
class watchdog {
public:
  /// @throws std::invalid_argument for an empty callback or a bad option.
  template <task_body_argument F>
  watchdog(scheduler& host, F&& callback) {
    if constexpr (detail::is_plain_function<std::decay_t<F>>)
      emplace<detail::basic_task>(detail::access::engine_of(host), nullptr,
                                  std::forward<F>(callback));
    else
      create(detail::access::engine_of(host), nullptr, nullptr, std::forward<F>(callback));
  }

  /// Likewise, with options for each call.
  template <task_body_argument F>
  watchdog(scheduler& host, F&& callback, task_options options) {
    create(detail::access::engine_of(host), nullptr, &options, std::forward<F>(callback));
  }

  /// It takes the scope's options. Cancelling the scope, as `run_while` does, also stops it.
  template <task_body_argument F>
  watchdog(scope& host, F&& callback, task_options options = {}) {
    create(host.get_engine(), host.get_scope(), &options, std::forward<F>(callback));
  }

  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;

  /// Stops it, and asks a call in progress to stop. As with a scope, it does not wait: on the
  /// callback's own strand no call follows, but on another thread one may still be running.
  ~watchdog() {
    state().close();
    state().~watchdog_state();
  }

  /// Arms it to fire `timeout` from now, in place of any earlier deadline. It allocates nothing,
  /// and usually takes no lock unless it moves the deadline earlier.
  /// @throws std::invalid_argument for a NaN.
  BOOST_FORCEINLINE void restart(time_span timeout) {
    state().restart(detail::or_zero(timeout, "timeout"));
  }

  /// Returns whether this call kept it from firing. A call in progress is left alone.
  bool stop() noexcept { return state().stop(); }

  /// True from a `restart` until it is stopped or its callback begins.
  [[nodiscard]] bool is_armed() const noexcept { return state().is_armed(); }

private:
  template <class F>
  void create(detail::engine& owner, detail::scope_state* group, task_options* options,
              F&& callback) {
    auto&& body = detail::to_task_body<false>(std::forward<F>(callback));
    constexpr bool needs_strand = detail::is_coroutine<std::decay_t<decltype(body)>>;
    emplace<detail::extended_task>(owner, detail::options_for(owner, group, options, needs_strand),
                                   std::forward<decltype(body)>(body));
  }

  template <class Base, class F>
  void emplace(detail::engine& owner, detail::options_ptr options, F&& callback) {
    using type = detail::watchdog_impl<Base, std::decay_t<F>>;
    static_assert(sizeof(type) <= sizeof storage_);
    detail::check_body(callback);
    [[maybe_unused]] const detail::watchdog_state* const made =
        ::new (storage_.data()) type(owner, std::move(options), std::forward<F>(callback));
    BOOST_ASSERT(made == &state());
  }

  [[nodiscard]] detail::watchdog_state& state() const noexcept {
    return *std::launder(reinterpret_cast<detail::watchdog_state*>(storage_.data()));
  }

  // Its type depends on the callback's, which saves a function pointer: 64 bytes in all.
  alignas(detail::watchdog_state) mutable std::array<
      std::byte, sizeof(detail::watchdog_state) + alignof(detail::watchdog_state)> storage_;
};

} // namespace takt
