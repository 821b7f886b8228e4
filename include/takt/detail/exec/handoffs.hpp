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
  void begin_handler() noexcept {
    change([&] { ++handlers_.busy; });
  }

  void end_handler() noexcept {
    change([&] { --handlers_.busy; });
  }

  /// `run` stands for the coroutine in `end_coroutine`.
  void begin_coroutine(const void* run, const asio::any_io_executor& strand) noexcept {
    change([&] {
      auto found = std::ranges::find(strands_, strand,
                                     [](auto& each) -> auto& { return each.second.executor; });
      if (found == strands_.end())
        found = strands_.try_emplace(++last_strand_id_, strand_state{strand}).first;
      coroutines_.emplace(run, found->first);
      ++found->second.coroutines;
      ++found->second.work.busy;
    });
  }

  void end_coroutine(const void* run) noexcept {
    change([&] {
      const auto node = coroutines_.extract(run);
      if (const auto found = strands_.find(node ? node.mapped() : no_strand);
          found != strands_.end()) {
        --found->second.work.busy;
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
      operations_.emplace(op, found == strands_.end() ? no_strand : found->first);
      if (found != strands_.end())
        --found->second.work.busy;
    });
  }

  /// It is about to be posted, and counts as a handler from now on.
  void post_operation(const void* op) noexcept {
    change([&] { mark_posted(op); });
  }

  /// It is about to be destroyed. If this returns true, `end_handler` must follow.
  [[nodiscard]] bool end_operation(const void* op) noexcept {
    const std::lock_guard lock{mutex_};
    mark_posted(op);
    return operations_.erase(op) != 0;
  }

  struct status {
    bool is_busy;
    std::uint64_t changes; ///< So far. It tells whether anything has happened between two calls.
  };

  [[nodiscard]] status look() noexcept {
    const std::lock_guard lock{mutex_};
    const auto has_work = [](auto& each) { return each.second.work.check(); };
    return {handlers_.check() || std::ranges::any_of(strands_, has_work), changes_};
  }

  /// Blocks until something has happened since `seen`, for at most `limit`.
  void wait(status seen, duration limit) {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, limit, [&] { return changes_ != seen.changes; });
  }

  /// What is busy now is no longer waited for.
  void give_up() noexcept {
    const std::lock_guard lock{mutex_};
    handlers_.give_up();
    for (auto& [id, strand] : strands_)
      strand.work.give_up();
  }

private:
  using strand_id = std::uint64_t;
  static constexpr strand_id no_strand = 0;
  static constexpr strand_id posted = ~strand_id{0};

  struct tally {
    void give_up() noexcept { given_up = std::max<std::ptrdiff_t>(busy, 0); }

    // Whether there is work to wait for. That which was given up on may have ended since.
    bool check() noexcept {
      given_up = std::clamp<std::ptrdiff_t>(busy, 0, given_up);
      return busy > given_up;
    }

    std::ptrdiff_t busy = 0;
    std::ptrdiff_t given_up = 0;
  };

  struct strand_state {
    asio::any_io_executor executor;
    std::size_t coroutines = 0;
    tally work{}; // Its coroutines, less the operations that they await.
  };

  void change(auto action) noexcept try {
    const std::lock_guard lock{mutex_};
    ++changes_;
    changed_.notify_one();
    action();
  } catch (const std::bad_alloc&) {
    // Intended: see above.
  }

  void mark_posted(const void* op) noexcept {
    const auto found = operations_.find(op);
    if (found == operations_.end() || found->second == posted)
      return;
    ++handlers_.busy;
    if (const auto owner = strands_.find(std::exchange(found->second, posted));
        owner != strands_.end())
      ++owner->second.work.busy;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t changes_ = 0;
  tally handlers_;
  strand_id last_strand_id_ = no_strand;
  std::map<strand_id, strand_state> strands_;
  std::map<const void*, strand_id> coroutines_;
  std::map<const void*, strand_id> operations_;
};

/// Counts as a busy handler for as long as it lives. Each constructor does nothing for null.
class handoff {
public:
  handoff() = default;

  explicit handoff(std::shared_ptr<handoffs> work) noexcept : work_(std::move(work)) {
    if (work_) [[unlikely]]
      work_->begin_handler();
  }

  /// Takes the place of an operation that is about to be destroyed, if that was recorded.
  handoff(std::shared_ptr<handoffs> work, const void* op) noexcept
      : work_(work && work->end_operation(op) ? std::move(work) : nullptr) {}

  handoff(const handoff& other) noexcept : handoff(other.work_) {}
  handoff(handoff&&) noexcept = default;

  ~handoff() {
    if (work_) [[unlikely]]
      work_->end_handler();
  }

  /// For an operation that is being started. This object must last until its deadline is set.
  void begin_operation(const void* op) const noexcept {
    if (work_) [[unlikely]]
      work_->begin_operation(op);
  }

private:
  std::shared_ptr<handoffs> work_;
};

} // namespace takt::detail
