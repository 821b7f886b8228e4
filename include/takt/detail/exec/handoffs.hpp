#pragma once

#include <takt/detail/exec/executor_traits.hpp>
#include <takt/time_span.hpp>

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <set>
#include <utility>

namespace takt::detail {

/// The work that schedulers on one virtual time have on foreign contexts, so that the clock need
/// not move while another thread is busy with it. Two things are busy:
///  - a handler of takt's, from when it is posted until it has returned;
///  - a task's coroutine, unless it awaits one of takt's operations, which may need the clock to
///    move. An operation is taken to be a coroutine's if it was started on that one's strand.
///
/// Thread-safe. Its lock may be taken under an engine's or a queue's. What it has no memory to
/// record, it does not wait for.
class handoffs {
public:
  /// Names a piece of work. Later ones are greater, and zero is none.
  using serial = std::uint64_t;

  [[nodiscard]] serial begin_handler() noexcept {
    const std::lock_guard lock{mutex_};
    return add_handler();
  }

  void end_handler(serial handler) noexcept {
    change([&] { handlers_.erase(handler); });
  }

  /// `run` stands for the coroutine in `end_coroutine`.
  void begin_coroutine(const void* run, const asio::any_io_executor& strand) noexcept {
    change([&] {
      auto found = std::ranges::find(strands_, strand,
                                     [](auto& each) -> auto& { return each.second.executor; });
      if (found == strands_.end()) {
        // It must not stay without a coroutine, as its context may be destroyed.
        decltype(strands_) added{{++last_serial_, {strand}}};
        coroutines_.emplace(run, last_serial_);
        found = strands_.insert(added.extract(added.begin())).position;
      } else {
        coroutines_.emplace(run, found->first);
      }
      ++found->second.coroutines;
      add_busy(found->second);
    });
  }

  void end_coroutine(const void* run) noexcept {
    change([&] {
      const auto node = coroutines_.extract(run);
      if (const auto found = strands_.find(node ? node.mapped() : 0); found != strands_.end()) {
        --found->second.busy;
        if (--found->second.coroutines == 0)
          strands_.erase(found);
      }
    });
  }

  /// An operation whose handler is foreign is being started on this thread.
  void begin_operation(const void* op) noexcept {
    change([&] {
      const auto found = std::ranges::find_if(
          strands_, [](const auto& each) { return is_inside_strand(each.second.executor); });
      operations_.emplace(op, op_state{found == strands_.end() ? 0 : found->first});
      if (found != strands_.end())
        --found->second.busy;
    });
  }

  /// It is about to be posted, and counts as a handler from now on.
  void post_operation(const void* op) noexcept {
    const std::lock_guard lock{mutex_};
    if (const auto found = operations_.find(op); found != operations_.end())
      mark_posted(found->second);
  }

  /// It is about to be destroyed. Returns the handler that it counts as, if it was recorded.
  [[nodiscard]] serial end_operation(const void* op) noexcept {
    const std::lock_guard lock{mutex_};
    const auto node = operations_.extract(op);
    return node ? mark_posted(node.mapped()) : 0;
  }

  struct status {
    serial oldest_busy;
    std::uint64_t changes; ///< So far. It tells whether anything has happened between two calls.
  };

  [[nodiscard]] status look() noexcept {
    const std::lock_guard lock{mutex_};
    serial oldest = handlers_.empty() ? 0 : *handlers_.begin();
    for (const auto& [id, strand] : strands_)
      if (strand.busy > strand.given_up && (oldest == 0 || strand.busy_since < oldest))
        oldest = strand.busy_since;
    return {oldest, changes_};
  }

  /// Blocks until something has happened since `seen`, for at most `limit`.
  void wait(status seen, duration limit) {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, limit, [&] { return changes_ != seen.changes; });
  }

  /// What is busy now is no longer waited for.
  void give_up() noexcept {
    const std::lock_guard lock{mutex_};
    handlers_.clear();
    for (auto& [id, strand] : strands_)
      strand.given_up = std::max<std::ptrdiff_t>(strand.busy, 0);
  }

private:
  struct strand_state {
    asio::any_io_executor executor;
    std::size_t coroutines = 0;
    std::ptrdiff_t busy = 0; // Its coroutines, less the operations that they await.
    std::ptrdiff_t given_up = 0;
    serial busy_since = 0;
  };

  struct op_state {
    serial strand;
    std::optional<serial> handler{}; // Once it has been posted.
  };

  void change(auto action) noexcept try {
    const std::lock_guard lock{mutex_};
    ++changes_;
    changed_.notify_one();
    action();
  } catch (const std::bad_alloc&) {
    // Intended: see above.
  }

  serial add_handler() noexcept try {
    ++changes_;
    return *handlers_.insert(++last_serial_).first;
  } catch (const std::bad_alloc&) {
    return 0;
  }

  void add_busy(strand_state& strand) noexcept {
    // Coroutines that were given up on may have ended, or begun to wait, since.
    strand.given_up = std::clamp<std::ptrdiff_t>(strand.busy, 0, strand.given_up);
    if (strand.busy++ == strand.given_up)
      strand.busy_since = ++last_serial_;
  }

  serial mark_posted(op_state& op) noexcept {
    if (op.handler)
      return *op.handler;
    if (const auto owner = strands_.find(op.strand); owner != strands_.end())
      add_busy(owner->second);
    return op.handler.emplace(add_handler());
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t changes_ = 0;
  serial last_serial_ = 0;
  std::set<serial> handlers_;
  std::map<serial, strand_state> strands_;
  std::map<const void*, serial> coroutines_; // To their strands.
  std::map<const void*, op_state> operations_;
};

/// Counts as a busy handler for as long as it lives. Each constructor does nothing for null.
class handoff {
public:
  handoff() = default;

  explicit handoff(std::shared_ptr<handoffs> work) noexcept
      : work_(std::move(work)), handler_(work_ ? work_->begin_handler() : 0) {}

  /// Takes the place of an operation that is about to be destroyed.
  handoff(std::shared_ptr<handoffs> work, const void* op) noexcept
      : work_(std::move(work)), handler_(work_ ? work_->end_operation(op) : 0) {}

  handoff(const handoff& other) noexcept : handoff(other.work_) {}
  handoff(handoff&&) noexcept = default;

  ~handoff() {
    if (work_ && handler_ != 0) [[unlikely]]
      work_->end_handler(handler_);
  }

  /// For an operation that is being started. This object must last until its deadline is set.
  void begin_operation(const void* op) const noexcept {
    if (work_) [[unlikely]]
      work_->begin_operation(op);
  }

private:
  std::shared_ptr<handoffs> work_;
  handoffs::serial handler_ = 0;
};

} // namespace takt::detail
