#pragma once

#include <takt/detail/task/basic_task.hpp>
#include <takt/detail/task/body_traits.hpp>
#include <takt/detail/task/result_slot.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

namespace takt::detail {

/// Adds the callable and the result to a kind of task, in the same allocation.
template <class Kind, class R, class F>
class callable_holder : public Kind {
public:
  template <class G, class... Args>
  explicit callable_holder(G&& body, Args&&... args)
      : Kind(std::forward<Args>(args)...), body_(std::forward<G>(body)) {
    this->is_inert_ = std::is_same_v<Kind, basic_task> && std::is_trivially_destructible_v<F> &&
                      std::is_trivially_destructible_v<result_slot<R>>;
  }

  ~callable_holder() override {
    if (this->outcome() == task_state::failed)
      std::destroy_at(&error_);
  }

  [[nodiscard]] void* result() noexcept final { return &result_; }

protected:
  void discard(run_result& result) noexcept final {
    std::destroy_at(std::addressof(body_));
    std::exception_ptr error = std::move(result.error); // Its destructor is user code too.
    if (result.outcome == task_state::failed)
      std::construct_at(&error_, std::move(error));
    this->discard_plan();
  }

  [[nodiscard]] std::exception_ptr stored_error() const noexcept final { return error_; }

  union {
    F body_;
    std::exception_ptr error_; // Of a task that has failed, after `discard`.
  };
  [[no_unique_address]] result_slot<R> result_;
};

/// A task whose run is one call.
template <class Kind, class R, class F>
class function_task final : public callable_holder<Kind, R, F> {
public:
  using callable_holder<Kind, R, F>::callable_holder;

private:
  void free() noexcept override { this->dispose(this); }

  void execute(run& record, engine_lock& lock) noexcept override {
    std::exception_ptr error;
    try {
      if constexpr (takes_context<F>) {
        run_context context{*this, record};
        this->result_.fill([&]() -> decltype(auto) { return std::invoke(this->body_, context); });
      } else {
        this->result_.fill(this->body_);
      }
    } catch (...) {
      error = std::current_exception();
    }
    Kind::end_run(record, std::move(error), lock);
  }
};

/// Gives each task of this kind its own strand.
template <class Kind>
class stranded : public Kind {
protected:
  template <class... Args>
  explicit stranded(Args&&... args) : Kind(std::forward<Args>(args)...) {}

  [[nodiscard]] resolved_options::strand_maker strand_maker() const noexcept final {
    return &make_task_strand<asio::any_io_executor>;
  }
};

} // namespace takt::detail
