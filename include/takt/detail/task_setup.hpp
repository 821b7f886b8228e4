#pragma once

#include <takt/detail/engine.hpp>
#include <takt/detail/executors.hpp>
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

class task_setup;
using setup_ptr = boost::intrusive_ptr<task_setup>;

/// A task's place in its scope's list.
struct scope_member : list_hook<scope_member> {};

/// Checked `task_options`. A scope is one of these, and shares it with each of its tasks that
/// needs nothing else, so that a connection pays for its options once.
class task_setup final : public attachment, public boost::intrusive_ref_counter<task_setup> {
public:
  using strand_maker = asio::any_io_executor (*)(const asio::any_io_executor&);

  /// Takes from `scope`, if there is one, what `options` leaves unset.
  task_setup(engine& target, task_options&& options, task_setup* scope)
      : missed(options.missed_runs.value_or(scope ? scope->missed : missed_runs::catch_up)),
        failure(options.on_failure.value_or(scope ? scope->failure : on_failure::stop)),
        engine_(&target) {
    if (scope) {
      owner = scope->owner;
      has_owner = scope->has_owner;
      if (scope->rare_)
        rare() = *scope->rare_;
      rare().scope = scope;
    }
    if (options.owner) {
      if (never_had_object(*options.owner))
        throw std::invalid_argument("takt: owner never had an object");
      owner = std::move(*options.owner);
      has_owner = true;
    }
    if (!options.name.empty())
      rare().name = std::move(options.name);
    if (options.timeout)
      rare().timeout = options.timeout->positive("timeout");
    if (options.jitter)
      rare().jitter = options.jitter->not_negative("jitter");
    executor = std::move(options.executor);
  }

  task_setup(const task_setup&) = delete;

  ~task_setup() {
    if (!is_attached_)
      return;
    const guard lock = engine_->lock();
    unlink();
    executor = nullptr;
  }

  static bool sets_nothing(const task_options& options) noexcept {
    return options.name.empty() && !options.executor && !options.owner && !options.timeout &&
           !options.jitter && !options.missed_runs && !options.on_failure;
  }

  [[nodiscard]] engine& get_engine() const noexcept { return *engine_; }
  [[nodiscard]] std::string_view name() const noexcept {
    return rare_ ? rare_->name : std::string_view{};
  }
  [[nodiscard]] duration timeout() const noexcept { return rare_ ? rare_->timeout : duration{}; }
  [[nodiscard]] duration jitter() const noexcept { return rare_ ? rare_->jitter : duration{}; }
  /// The scope that its tasks belong to, if any.
  [[nodiscard]] task_setup* scope() noexcept { return is_scope ? this : parent(); }

  // The rest needs the lock.

  /// Settles the executor, on a strand if `make_strand` is given. False if its context has closed.
  bool attach(strand_maker make_strand) {
    if (is_attached_)
      return executor || !context;
    if (const task_setup* scope = parent(); !executor && scope && scope->context) {
      if (!scope->executor)
        return false;
      executor = scope->executor;
    }
    const bool on_home = !executor;
    if (on_home && !make_strand)
      return true;
    is_attached_ = true; // From here on, the executor is destroyed under the lock.
    if (on_home)
      executor = engine_->executor();
    context = &context_of(executor);
    if (!engine_->watch_context(*context)) {
      executor = nullptr;
      return false;
    }
    engine_->users.add(*this);
    is_on_strand = is_strand(executor);
    if (make_strand && !std::exchange(is_on_strand, true))
      executor = make_strand(executor);
    is_io_strand = executor.target_type() == typeid(io_strand);
    // Inside the scheduler's own strand, a task that is meant to run beside it would block it.
    may_run_inline = on_home || (context == engine_->context() && !engine_->is_on_strand());
    return true;
  }

  /// For a task that was refused: no closing context would take this executor away.
  void drop_unattached_executor() noexcept {
    if (!is_attached_)
      executor = nullptr;
  }

  /// Unfinished tasks keep their own context running too.
  void add_task(entry& task) {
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

  void remove_task(entry& task) noexcept {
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
  struct rare_options {
    std::string name;
    duration timeout{};
    duration jitter{};
    setup_ptr scope;
  };

  static bool never_had_object(const std::weak_ptr<const void>& owner) noexcept {
    const std::weak_ptr<const void> empty;
    return !owner.owner_before(empty) && !empty.owner_before(owner);
  }

  [[nodiscard]] bool is_foreign() const noexcept {
    return context && context != engine_->context();
  }
  [[nodiscard]] task_setup* parent() const noexcept { return rare_ ? rare_->scope.get() : nullptr; }

  rare_options& rare() {
    if (!rare_)
      rare_ = std::make_unique<rare_options>();
    return *rare_;
  }

  bool is_attached_ = false;
  engine_ptr engine_;
  std::unique_ptr<rare_options> rare_;

public:
  std::weak_ptr<const void> owner;
  list_of<scope_member> members; ///< A scope's unfinished tasks.
};

} // namespace takt::detail
