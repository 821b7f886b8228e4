#pragma once

#include <takt/detail/ops/timed_op.hpp>
#include <takt/detail/task/basic_task.hpp>
#include <takt/detail/task/result_slot.hpp>

#include <concepts>
#include <exception>
#include <tuple>
#include <type_traits>
#include <utility>

namespace takt::detail {

/// For a task that is done. Throws unless it has completed.
template <class R>
result_slot<R>& result_of(basic_task& task) {
  if (std::exception_ptr error = task.read_error())
    std::rethrow_exception(std::move(error));
  return *static_cast<result_slot<R>*>(task.result());
}

template <class R>
struct wait_signature : std::type_identity<void(std::exception_ptr, R)> {};
template <>
struct wait_signature<void> : std::type_identity<void(std::exception_ptr)> {};

/// The operation behind `async_wait`. The outcome is read on the handler's executor, so a failure
/// counts as seen only once it is delivered.
template <class R>
class wait_op : public waiter_op {
public:
  wait_op(engine& eng, task_ptr task) noexcept : waiter_op(eng), task_(std::move(task)) {
    task_->expect_read();
  }
  ~wait_op() override { task_->stop_expecting_read(); }

  auto take_result() {
    std::exception_ptr error =
        this->error() ? capture_error([this] { return boost::system::system_error{this->error()}; })
                      : task_->read_error();
    if constexpr (std::is_void_v<R>) {
      return std::tuple{std::move(error)};
    } else {
      using result = std::tuple<std::exception_ptr, R>;
      try {
        if constexpr (std::copy_constructible<R>)
          return error ? result{error, R{}} : result{nullptr, result_of<R>(*task_).copy()};
        else
          return error ? result{error, R{}} : result{nullptr, result_of<R>(*task_).take()};
      } catch (...) {
        return result{std::current_exception(), R{}};
      }
    }
  }

  void start() noexcept { wait_for(task_.get(), task_->is_done()); }

private:
  task_ptr task_;
};

} // namespace takt::detail
