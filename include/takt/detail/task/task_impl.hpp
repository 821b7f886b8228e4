#pragma once

#include <takt/detail/task/body_traits.hpp>
#include <takt/detail/task/coroutine_runner.hpp>
#include <takt/detail/task/result_slot.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

namespace takt::detail {

/// A whole task, in one allocation: `basic_task`, `extended_task` or `series_task`, a recurrence, a
/// callable `F` and its result `R`.
template <class Base, recurrence_value Recurrence, class R, class F>
class task_impl final : public Base {
public:
  /// `setup` is the engine for a `basic_task`, and otherwise the options.
  template <class Setup, class G>
  static task_impl* create(engine& eng, Setup&& setup, G&& body, Recurrence&& rule) {
    const task_allocator::block block = eng.memory.allocate<task_impl>();
    try {
      return ::new (block.address)
          task_impl(std::forward<Setup>(setup), block, std::forward<G>(body), std::move(rule));
    } catch (...) {
      eng.memory.deallocate<task_impl>(block);
      throw;
    }
  }

  ~task_impl() override {
    if (this->outcome() == task_state::failed)
      std::destroy_at(&error_);
  }

private:
  struct user_state {
    template <class G>
    user_state(G&& callable, Recurrence&& value)
        : body(std::forward<G>(callable)), rule(std::move(value)) {}

    F body;
    [[no_unique_address]] Recurrence rule;
  };

  struct no_runner {
    explicit no_runner(Base& /*task*/) noexcept {}
  };

  static constexpr bool is_trivial = std::is_same_v<Base, basic_task> &&
                                     std::is_trivially_destructible_v<F> &&
                                     std::is_trivially_destructible_v<result_slot<R>>;

  template <class Setup, class G>
  task_impl(Setup&& setup, task_allocator::block block, G&& body, Recurrence&& rule)
      : Base(std::forward<Setup>(setup),
             (is_trivial ? unsigned{task_status::trivial} : 0U) |
                 (block.is_in_slab ? unsigned{task_status::in_slab} : 0U),
             Recurrence::is_series),
        runner_(*this),
        user_(std::forward<G>(body), std::move(rule)) {}

  [[nodiscard]] bool is_series() const noexcept override { return Recurrence::is_series; }
  [[nodiscard]] void* result() noexcept override { return &result_; }
  [[nodiscard]] std::exception_ptr stored_error() const noexcept override { return error_; }

  [[nodiscard]] recurrence* get_recurrence() noexcept override {
    if constexpr (std::is_same_v<Recurrence, once>)
      return nullptr;
    else
      return &user_.rule;
  }

  [[nodiscard]] async_runner* runner() noexcept override {
    if constexpr (is_coroutine<F>)
      return &runner_;
    else
      return nullptr;
  }

  void destroy_callable(run_result& result) noexcept override {
    std::destroy_at(&user_);
    std::exception_ptr error = std::move(result.error); // Its destructor is user code too.
    if (result.outcome == task_state::failed)
      std::construct_at(&error_, std::move(error));
  }

  void destroy_self() noexcept override {
    engine& eng = *this->engine_;
    const task_allocator::block block{this, this->status_.test(task_status::in_slab)};
    this->~task_impl();
    eng.memory.template deallocate<task_impl>(block);
  }

  void execute(run_record& record, engine_lock& lock) noexcept override {
    if constexpr (is_coroutine<F>) {
      runner_.execute(&make_coroutine, record, lock);
    } else {
      run_result result = call(record, lock);
      this->end_run(record, result, lock);
    }
  }

  run_result call(run_record& record, engine_lock& lock) noexcept {
    const unlock_guard unlocked{lock};
    this->before_body(record);
    std::exception_ptr error;
    try {
      if constexpr (takes_context<F>) {
        auto context = access::make<run_context>(*this, record);
        result_.fill([&]() -> decltype(auto) { return std::invoke(user_.body, context); });
      } else {
        result_.fill(user_.body);
      }
    } catch (...) {
      error = std::current_exception();
    }
    return this->review_run(record, std::exchange(error, nullptr));
  }

  static asio::awaitable<void> make_coroutine(extended_task& task, run_context& context) {
    auto& self = static_cast<task_impl&>(task);
    if constexpr (std::is_void_v<awaited_result<returned_by<F>>>)
      return self.start_body(context);
    else
      return self.await_result(context);
  }

  auto start_body([[maybe_unused]] run_context& context) {
    if constexpr (takes_context<F>)
      return as_awaitable(std::invoke(user_.body, context));
    else
      return as_awaitable(std::invoke(user_.body));
  }

  asio::awaitable<void> await_result(run_context& context) {
    auto value = co_await start_body(context);
    result_.fill([&]() -> decltype(auto) { return std::move(value); });
  }

  [[no_unique_address]] std::conditional_t<is_coroutine<F>, coroutine_runner<>, no_runner> runner_;
  union {
    user_state user_;
    std::exception_ptr error_; // Of a task that has failed, after `destroy_callable`.
  };
  [[no_unique_address]] result_slot<R> result_;
};

// With eight bytes of captures, a plain task and the heap's header share one cache line.
static_assert(sizeof(basic_task) <= 48);

} // namespace takt::detail
