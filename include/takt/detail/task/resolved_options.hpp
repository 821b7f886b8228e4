#pragma once

#include <takt/detail/engine/engine.hpp>

#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace takt::detail {

class resolved_options;
class scope_state;
using options_ptr = boost::intrusive_ptr<resolved_options>;

/// Null for a task that needs no strand. It is a pointer so that only programs with series or
/// coroutines compile strands.
using strand_maker = asio::any_io_executor (*)(const asio::any_io_executor&);

/// Checked `task_options`, with the gaps filled in from the scope's.
class resolved_options : public executor_registration,
                         public boost::intrusive_ref_counter<resolved_options> {
public:
  /// `parent` is the scope, or null.
  resolved_options(engine& target, task_options&& options, resolved_options* parent)
      : missed(options.missed_runs.value_or(parent ? parent->missed : missed_runs::catch_up)),
        failure(options.on_failure.value_or(parent ? parent->failure : on_failure::stop)),
        has_owner(options.owner || (parent && parent->has_owner)),
        engine_(&target) {
    if (parent) {
      owner = parent->owner;
      scope = parent->scope;
      cold() = parent->cold_ ? *parent->cold_ : cold_options{};
      cold().parent = parent;
    }
    if (options.owner)
      owner = std::move(*options.owner);
    if (has_owner && never_had_object(owner))
      throw std::invalid_argument("takt: owner never had an object");
    if (!options.name.empty())
      cold().name = std::move(options.name);
    if (options.timeout)
      cold().timeout = positive(*options.timeout, "timeout");
    if (options.jitter)
      cold().jitter = not_negative(*options.jitter, "jitter");
    if (options.slack)
      cold().slack = not_negative(*options.slack, "slack");
    executor = std::move(options.executor);
  }

  virtual ~resolved_options() {
    if (!is_registered_)
      return;
    const engine_lock lock = engine_->lock();
    unlink();
    executor = nullptr;
  }

  static bool sets_at_most_slack(const task_options& options) noexcept {
    return options.name.empty() && !options.executor && !options.owner && !options.timeout &&
           !options.jitter && !options.missed_runs && !options.on_failure;
  }

  [[nodiscard]] engine& get_engine() const noexcept { return *engine_; }
  [[nodiscard]] std::string_view name() const noexcept {
    return cold_ ? cold_->name : std::string_view{};
  }
  /// Zero for none, like `jitter`.
  [[nodiscard]] duration timeout() const noexcept { return cold_ ? cold_->timeout : duration{}; }
  [[nodiscard]] duration jitter() const noexcept { return cold_ ? cold_->jitter : duration{}; }
  [[nodiscard]] std::optional<duration> slack() const noexcept {
    return cold_ ? cold_->slack : std::nullopt;
  }

  // The rest needs the lock.

  /// Whether the tasks run on another context than the engine's.
  [[nodiscard]] bool is_foreign() const noexcept {
    return context && context != engine_->context();
  }

  /// Null unless virtual time must wait for them.
  [[nodiscard]] std::shared_ptr<handoffs> get_handoffs() const noexcept {
    return engine_->clock().handoffs_if(is_foreign());
  }

  /// Decides where the tasks run. Returns false if that context has been shut down.
  bool resolve_executor(strand_maker make_strand) {
    if (is_registered_)
      return executor || !context;
    if (!executor && cold_ && cold_->parent && cold_->parent->context) {
      executor = cold_->parent->executor;
      if (!executor) {
        context = cold_->parent->context;
        return false;
      }
    }
    const bool uses_default_executor = !executor;
    if (uses_default_executor && !make_strand)
      return true;
    if (uses_default_executor && !engine_->executor())
      return false;
    is_registered_ = true; // From here on, the executor is destroyed under the lock.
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
    is_io_strand = executor.target<io_strand>() != nullptr;
    // Inside the scheduler's own strand, a task that is meant to run beside it would block it.
    may_run_inline = uses_default_executor || (!is_foreign() && !engine_->is_on_strand());
    return true;
  }

  /// For a task that was rejected: the shutdown of its context would not take this executor away.
  void drop_unregistered_executor() noexcept {
    if (!is_registered_)
      executor = nullptr;
  }

  /// Unfinished tasks keep their own context running too.
  void add_task(timer_entry& task) {
    if (is_foreign()) {
      auto held = work ? nullptr : std::make_unique<outstanding_work>(executor);
      engine_->users.add(context, task);
      if (held)
        work = std::move(held);
    }
    ++unfinished;
  }

  void remove_task(timer_entry& task) noexcept {
    BOOST_ASSERT(unfinished != 0);
    if (is_foreign())
      engine_->users.remove(context, &task);
    if (--unfinished == 0 && work)
      std::exchange(work, nullptr)->keep_context_from_stopping();
  }

  std::weak_ptr<const void> owner;
  scope_state* scope = nullptr; ///< This object itself, its parent, or null.
  const missed_runs missed;
  const on_failure failure;
  const bool has_owner;
  bool is_on_strand = false;
  bool is_io_strand = false;
  bool may_run_inline = false;

private:
  // What few tasks have, kept apart so that the others are smaller.
  struct cold_options {
    std::string name;
    duration timeout{};
    duration jitter{};
    std::optional<duration> slack;
    options_ptr parent;
  };

  cold_options& cold() {
    if (!cold_)
      cold_ = std::make_unique<cold_options>();
    return *cold_;
  }

  bool is_registered_ = false;
  engine_ptr engine_;
  std::unique_ptr<cold_options> cold_;
};

} // namespace takt::detail
