#pragma once

#include <takt/detail/queue/async_ops.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <tuple>
#include <utility>
#include <vector>

namespace takt::detail::queue {

/// `async_take_batch`. As the first consumer it takes elements before it is full, which makes
/// room for producers. Like that of a `take_op`, they are in flight until the upcall.
template <class Store>
class batch_op : public op_on<Store> {
  using op_on<Store>::queue_;
  using value_type = typename Store::value_type;

public:
  using op_on<Store>::op_on;

  void start(std::uint64_t most, duration wait) {
    most_ = most;
    wait_ = wait;
    const std::lock_guard lock{*queue_};
    queue_->timer.prepare(queue_->completions.executor(), queue_);
    queue_->start_consumer(*this, queue_);
  }

  bool try_perform() noexcept final {
    const bool is_new = items_.empty();
    try {
      queue_->store.begin_takes(items_, most_);
    } catch (const std::bad_alloc&) { // What it has will do.
      if (items_.empty())
        this->error = asio::error::no_memory;
      return true;
    }
    if (items_.empty()) {
      if (queue_->is_exhausted())
        this->error = queue_errc::closed;
      return this->error.failed();
    }
    if (items_.size() == most_ || queue_->closed || wait_ == duration{})
      return true;
    if (is_new)
      deadline_ = saturating_add(queue_->timer.clock().now(), wait_);
    return queue_->timer.has_reached(deadline_);
  }

  [[nodiscard]] time_point deadline() const noexcept final { return deadline_; }

  [[nodiscard]] std::uint64_t shortfall() const noexcept final {
    return items_.empty() ? 0 : most_ - items_.size();
  }

  void abort() noexcept {
    const std::lock_guard lock{*queue_};
    if (!items_.empty() && !queue_->is_shut_down) {
      queue_->store.roll_back_from(items_, 0);
      this->error = asio::error::operation_aborted;
    }
    if (this->is_waiting)
      queue_->fail(*this, asio::error::operation_aborted);
  }

  /// If a move throws, the elements before that one are the batch, and the rest go back.
  std::tuple<error_code, std::vector<value_type>> take_result() {
    std::vector<value_type> batch;
    try {
      if (!this->error) {
        batch.reserve(items_.size());
        for (auto& item : items_)
          batch.push_back(std::move(item.value()));
      }
    } catch (...) {
      if (batch.empty())
        this->error = current_failure();
    }
    delivered_ = batch.size();
    return {this->error, std::move(batch)};
  }

protected:
  ~batch_op() { queue_->end_takes(items_, delivered_); }

private:
  std::vector<typename Store::item_type> items_;
  std::uint64_t most_ = 0;
  duration wait_{};
  time_point deadline_ = never;
  std::size_t delivered_ = 0;
};

} // namespace takt::detail::queue
