#pragma once

#include <takt/scheduler.hpp>

#include <stdexcept>
#include <utility>

namespace takt {

/// A group of tasks that share options and end together, such as those of one connection. It has
/// the scheduler's scheduling calls. Every member is thread-safe.
class scope : public detail::scheduling_calls<scope> {
  using join_signature = void(boost::system::error_code);

public:
  /// `options` apply to each task, except for the fields that its own call sets.
  explicit scope(scheduler& parent, task_options options = {})
      : setup_(new detail::task_setup(parent.get_engine(), std::move(options), nullptr)) {
    setup_->is_scope = true;
    const auto lock = get_engine().lock();
    setup_->attach(nullptr); // If its context has closed, each task is rejected.
  }

  /// The source is left with no tasks, and throws `std::logic_error` if it is given any.
  scope(scope&&) noexcept = default;

  /// Cancels this scope's tasks, and takes over those of `other`.
  scope& operator=(scope&& other) noexcept {
    scope replaced{std::move(other)};
    setup_.swap(replaced.setup_);
    return *this;
  }

  /// Cancels, and never blocks.
  ~scope() { cancel(); }

  /// Cancels each unfinished task. The scope can take new ones afterwards.
  void cancel() noexcept {
    const detail::setup_ptr setup = setup_; // A capture's destructor may destroy the scope.
    if (!setup)
      return;
    auto lock = setup->get_engine().lock();
    detail::sweep current{detail::sweep::event::cancel, {}};
    for (detail::scope_member& member : setup->members)
      static_cast<detail::job&>(member).notice(current);
    setup->get_engine().finish(current, lock);
  }

  /// Completes with `void(error_code)` once the scope has no unfinished task. Cancelling the wait
  /// leaves the tasks alone.
  template <asio::completion_token_for<join_signature> Token =
                asio::default_completion_token_t<asio::any_io_executor>>
  auto async_join(Token&& token = {}) {
    return asio::async_initiate<Token, join_signature>(initiate_join{}, token,
                                                       detail::setup_ptr{get_scope()});
  }

private:
  friend scheduling_calls;

  struct initiate_join {
    template <class Handler>
    void operator()(Handler&& handler, detail::setup_ptr setup) const {
      detail::engine& engine = setup->get_engine();
      const auto start = [&](detail::async_waiter& op) {
        if (op.must_wait(setup->members.empty()))
          engine.add_waiter(op, setup.get());
      };
      detail::async_entry::launch<detail::async_waiter>(engine, std::forward<Handler>(handler),
                                                        start, engine);
    }
  };

  [[nodiscard]] detail::engine& get_engine() const { return get_scope()->get_engine(); }

  [[nodiscard]] detail::task_setup* get_scope() const {
    if (!setup_)
      throw std::logic_error("takt: the scope has been moved from");
    return setup_.get();
  }

  detail::setup_ptr setup_;
};

} // namespace takt
