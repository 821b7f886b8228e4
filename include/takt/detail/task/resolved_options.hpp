#pragma once

#include <takt/detail/engine/engine.hpp>
#include <takt/detail/exec/executor_traits.hpp>
#include <takt/options.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace takt::detail {

class resolved_options;
using options_ptr = boost::intrusive_ptr<resolved_options>;

/// A task's place in its scope's list.
struct scope_member : list_hook<scope_member> {};

/// Checked `task_options`. A scope is one of these, and shares it with each of its tasks that
/// needs nothing else, so that a connection pays for its options once.
class resolved_options final : public executor_registration,
                               public boost::intrusive_ref_counter<resolved_options> {
public:
  using strand_maker = asio::any_io_executor (*)(const asio::any_io_executor&);

  /// Takes from `scope`, if there is one, what `options` leaves unset.
  resolved_options(engine& target, task_options&& options, resolved_options* scope)
      : missed(options.missed_runs.value_or(scope ? scope->missed : missed_runs::catch_up)),
        failure(options.on_failure.value_or(scope ? scope->failure : on_failure::stop)),
        engine_(&target) {
    if (scope) {
      owner = scope->owner;
      has_owner = scope->has_owner;
      if (scope->cold_)
        cold() = *scope->cold_;
      cold().scope = scope;
    }
    if (options.owner) {
      if (is_default_constructed(*options.owner))
        throw std::invalid_argument("takt: owner never had an object");
      owner = std::move(*options.owner);
      has_owner = true;
    }
    if (!options.name.empty())
      cold().name = std::move(options.name);
    if (options.timeout)
      cold().timeout = positive(*options.timeout, "timeout");
    if (options.jitter)
      cold().jitter = not_negative(*options.jitter, "jitter");
    executor = std::move(options.executor);
  }

  resolved_options(const resolved_options&) = delete;

  ~resolved_options() {
    if (!is_attached_)
      return;
    const engine_lock lock = engine_->lock();
    unlink();
    executor = nullptr;
  }

  static bool sets_nothing(const task_options& options) noexcept {
    return options.name.empty() && !options.executor && !options.owner && !options.timeout &&
           !options.jitter && !options.missed_runs && !options.on_failure;
  }

  [[nodiscard]] engine& get_engine() const noexcept { return *engine_; }
  [[nodiscard]] std::string_view name() const noexcept {
    return cold_ ? cold_->name : std::string_view{};
  }
  [[nodiscard]] duration timeout() const noexcept { return cold_ ? cold_->timeout : duration{}; }
  [[nodiscard]] duration jitter() const noexcept { return cold_ ? cold_->jitter : duration{}; }
  /// The scope that its tasks belong to, if any.
  [[nodiscard]] resolved_options* scope() noexcept { return is_scope ? this : parent(); }

  // The rest needs the lock.

  /// Settles the executor, on a strand if `make_strand` is given. False if its context has closed.
  bool attach(strand_maker make_strand) {
    if (is_attached_)
      return executor || !context;
    if (const resolved_options* scope = parent(); !executor && scope && scope->context) {
      if (!scope->executor)
        return false;
      executor = scope->executor;
    }
    const bool uses_default_executor = !executor;
    if (uses_default_executor && !make_strand)
      return true;
    is_attached_ = true; // From here on, the executor is destroyed under the lock.
    if (uses_default_executor)
      executor = engine_->executor();
    context = &context_of(executor);
    if (!engine_->subscribe_context_shutdown(*context)) {
      executor = nullptr;
      return false;
    }
    engine_->users.add(*this);
    is_on_strand = is_strand(executor);
    if (make_strand && !std::exchange(is_on_strand, true))
      executor = make_strand(executor);
    is_io_strand = executor.target_type() == typeid(io_strand);
    // Inside the scheduler's own strand, a task that is meant to run beside it would block it.
    may_run_inline =
        uses_default_executor || (context == engine_->context() && !engine_->is_on_strand());
    return true;
  }

  /// For a task that was refused: no closing context would take this executor away.
  void drop_unattached_executor() noexcept {
    if (!is_attached_)
      executor = nullptr;
  }

  /// Unfinished tasks keep their own context running too.
  void add_task(timer_entry& task) {
    if (is_foreign()) {
      auto first = work ? nullptr
                        : std::make_unique<asio::any_io_executor>(
                              asio::prefer(executor, asio::execution::outstanding_work.tracked));
      engine_->users.add(context, task);
      if (first)
        work = std::move(first);
    }
    ++unfinished;
  }

  void remove_task(timer_entry& task) noexcept {
    if (is_foreign())
      engine_->users.remove(context, &task);
    if (--unfinished != 0 || !work)
      return;
    try { // Dropping the last work outside a handler would stop an idle context.
      asio::post(executor, [held = std::move(work)] {});
    } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): it is dropped here instead
    }
  }

  const missed_runs missed;
  const on_failure failure;
  bool has_owner = false;
  bool is_scope = false;
  bool is_on_strand = false;
  bool is_io_strand = false;
  bool may_run_inline = false;
  /// Calls of `run_while` that are waiting for this scope to empty. Needs no lock.
  std::atomic<std::uint32_t> closers{0};

private:
  struct cold_options {
    std::string name;
    duration timeout{};
    duration jitter{};
    options_ptr scope;
  };

  static bool is_default_constructed(const std::weak_ptr<const void>& owner) noexcept {
    const std::weak_ptr<const void> empty;
    return !owner.owner_before(empty) && !empty.owner_before(owner);
  }

  [[nodiscard]] bool is_foreign() const noexcept {
    return context && context != engine_->context();
  }
  [[nodiscard]] resolved_options* parent() const noexcept {
    return cold_ ? cold_->scope.get() : nullptr;
  }

  cold_options& cold() {
    if (!cold_)
      cold_ = std::make_unique<cold_options>();
    return *cold_;
  }

  bool is_attached_ = false;
  engine_ptr engine_;
  std::unique_ptr<cold_options> cold_;

public:
  std::weak_ptr<const void> owner;
  list_of<scope_member> members; ///< A scope's unfinished tasks.
};

} // namespace takt::detail
