// Eight threads schedule, cancel and move the same few tasks while they expire.

#include "heap.hpp"
#include "stress_support.hpp"

#include <boost/asio/post.hpp>

#include <algorithm>
#include <array>
#include <mutex>

BOOST_AUTO_TEST_SUITE(races)

using namespace stress;

/// What the callers saw, to set against `stats()`.
struct race_totals : thread_safe_checker {
  std::atomic<std::uint64_t> accepted{0};
  std::atomic<std::uint64_t> audited{0};
  std::atomic<std::uint64_t> completed{0};
  std::atomic<std::uint64_t> failed{0};
  std::atomic<std::uint64_t> cancelled{0};
};

enum class kind : std::uint8_t { one_shot, fixed_rate, fixed_delay };

/// One task and all that was done to it. It is audited when the last racer lets go.
class contestant : public std::enable_shared_from_this<contestant> {
public:
  contestant(race_totals& totals, rng& random)
      : totals_(totals),
        kind_(random.one_in(4) ? kind(1 + random.below(2)) : kind::one_shot),
        suspends_(random.one_in(6)),
        throws_(random.one_in(10)) {}
  contestant(const contestant&) = delete;

  ~contestant() {
    const task_state outcome = task_.state();
    totals_.expect(wakes_ == 1, "a waiter is woken exactly once");
    totals_.expect(cancels_won_ <= 1, "only one cancel ends a task");
    totals_.expect(runs_after_cancel_ <= 1, "no run begins after a cancel");
    if (kind_ == kind::one_shot)
      audit_one_shot(outcome);
    else if (cancels_won_ == 0)
      totals_.expect(outcome == (throws_ ? task_state::failed : task_state::completed) &&
                         runs_ == series_length,
                     "a series that nobody cancelled runs to its end");
    else
      totals_.expect(outcome != task_state::completed, "a cancelled series does not complete");
    ++(outcome == task_state::completed ? totals_.completed
       : outcome == task_state::failed  ? totals_.failed
                                        : totals_.cancelled);
    task_ = {};
    ++totals_.audited;
  }

  void start(takt::scheduler& s, takt::duration delay) {
    const auto self = shared_from_this();
    auto capture = on_destruction([self] { self->released_ = true; });
    earliest_ = real_now() + delay;
    if (suspends_)
      task_ =
          schedule(s, delay, coroutine{[this, held = std::move(capture)](takt::run_context& run) {
                     return suspending_run(run);
                   }});
    else
      task_ = schedule(s, delay, body{[this, held = std::move(capture)](takt::run_context& run) {
                         enter(run);
                         leave(run);
                       }});
    ++totals_.accepted;
  }

  void await_end() {
    task_.async_wait(wait_handler{[self = shared_from_this()](const std::exception_ptr&) {
      self->totals_.expect(self->task_.is_done(), "a waiter is woken only at the end");
      self->totals_.expect(self->released_, "a done task's callable is destroyed");
      ++self->wakes_;
    }});
  }

  void cancel() {
    if (task_.cancel())
      ++cancels_won_;
  }

  void reschedule(takt::duration delay) {
    const std::lock_guard lock{moves_};
    const auto before = real_now();
    if (task_.reschedule(delay))
      earliest_ = before + delay;
  }

  void run_now() {
    const std::lock_guard lock{moves_};
    const auto before = real_now();
    if (task_.run_now())
      hurried_ = std::min(hurried_, before);
  }

  void pause() { task_.pause(); }
  void resume() { task_.resume(); }

  void inspect() {
    if (task_.is_done())
      totals_.expect(released_ && !running_ && task_.state() >= task_state::completed &&
                         task_.delay() == 0s,
                     "a done task is at rest");
  }

private:
  static constexpr std::uint64_t series_length = 5;

  template <class Body>
  takt::task<> schedule(takt::scheduler& s, takt::duration delay, Body f) {
    if (kind_ == kind::fixed_rate)
      return s.schedule_at_fixed_rate(delay, 20us, std::move(f));
    if (kind_ == kind::fixed_delay)
      return s.schedule_with_fixed_delay(delay, 20us, std::move(f));
    return s.schedule(delay, std::move(f));
  }

  void enter(takt::run_context& run) {
    totals_.expect(!running_.exchange(true, std::memory_order_relaxed), "runs never overlap");
    started_ = real_now();
    totals_.expect(started_ >= run.scheduled_time(), "no run starts before its scheduled time");
    totals_.expect(run.run_index() == runs_++, "each run sees the one before");
    if (cancels_won_ != 0) { // Only a run that was already under way, and it knows.
      ++runs_after_cancel_;
      totals_.expect(run.stop_token().stop_requested(), "cancel sets the token before it returns");
    }
  }

  void leave(takt::run_context& run) {
    running_.store(false, std::memory_order_relaxed);
    if (kind_ != kind::one_shot && runs_ < series_length)
      return;
    if (throws_)
      throw planned_failure{};
    run.finish();
  }

  asio::awaitable<void> suspending_run(takt::run_context& run) {
    co_await asio::this_coro::throw_if_cancelled(false);
    enter(run);
    co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
    leave(run);
  }

  void audit_one_shot(task_state outcome) {
    totals_.expect(runs_ <= 1, "a one-shot runs at most once");
    totals_.expect(cancels_won_ == 0 || runs_ == 0, "a cancelled one-shot never starts");
    if (runs_ == 0) {
      // A coroutine can also be stopped between its launch and its first statement.
      totals_.expect(outcome == task_state::cancelled && (cancels_won_ == 1 || suspends_),
                     "only a cancel keeps a one-shot from running");
      return;
    }
    totals_.expect(outcome == (throws_ ? task_state::failed : task_state::completed),
                   "the real outcome of a run stands");
    totals_.expect(started_ >= std::min(earliest_, hurried_), "an old deadline cannot fire");
  }

  race_totals& totals_;
  const kind kind_;
  const bool suspends_;
  const bool throws_;
  takt::task<> task_;
  std::atomic<int> wakes_{0};
  std::atomic<int> cancels_won_{0};
  std::atomic<bool> released_{false};
  std::atomic<bool> running_{false};

  // Tells which move came last. Cancels and expiry do not take it.
  std::mutex moves_;
  takt::time_point earliest_;
  takt::time_point hurried_ = takt::time_point::max();

  // Not atomic: ThreadSanitizer checks that the library orders the runs.
  std::uint64_t runs_ = 0;
  int runs_after_cancel_ = 0;
  takt::time_point started_;
};

class arena {
public:
  arena(takt::scheduler& s, race_totals& totals) : scheduler_(s), totals_(totals) {}

  void race(std::uint64_t seed, std::size_t operations) {
    rng random{seed};
    for (std::size_t i = 0; i < operations; ++i) {
      operate(slots_[random.below(slots_.size())], random);
      // With few cores, the racers would otherwise keep the scheduler's threads from any expiry.
      if (random.one_in(32) || totals_.accepted > totals_.audited + 8 * slots_.size())
        std::this_thread::yield();
    }
  }

  void clear() {
    for (shared_slot& each : slots_)
      replace(each, nullptr);
  }

private:
  struct shared_slot {
    std::mutex mutex;
    std::shared_ptr<contestant> occupant;
  };

  static void replace(shared_slot& where, std::shared_ptr<contestant> other) {
    std::unique_lock lock{where.mutex};
    where.occupant.swap(other);
    lock.unlock();
    if (other)
      other->cancel();
  }

  static takt::duration some_delay(rng& random) {
    return random.one_in(8) ? 1h : takt::duration{random.below(1 << random.below(20))};
  }

  void operate(shared_slot& where, rng& random) {
    std::unique_lock lock{where.mutex};
    auto target = where.occupant;
    lock.unlock();
    const int choice = random.below(16);
    if (!target || choice < 4) {
      target = std::make_shared<contestant>(totals_, random);
      target->start(scheduler_, some_delay(random));
      target->await_end();
      replace(where, std::move(target));
    } else if (choice < 6) {
      target->cancel();
    } else if (choice < 11) {
      target->reschedule(some_delay(random));
    } else if (choice == 11) {
      target->run_now();
    } else if (choice == 12) {
      target->pause();
    } else if (choice < 15) {
      target->resume();
    } else {
      target->inspect();
    }
  }

  takt::scheduler& scheduler_;
  race_totals& totals_;
  std::array<shared_slot, 64> slots_;
};

BOOST_AUTO_TEST_CASE(cancel_reschedule_and_expiry_race_on_eight_threads) {
  constexpr std::size_t racers = 8;
  constexpr std::size_t rounds = 5;
  constexpr std::size_t allowed_growth = 32'768;

  race_totals totals;
  takt::scheduler s{takt::threads::fixed(8), {.on_error = [](const auto&, const auto&) {}}};
  s.start_threads();
  // The scheduler is never idle, so it must give memory back as it goes.
  auto anchor = s.schedule(24h * 365, holding());
  arena field{s, totals};

  std::size_t first_weight = 0;
  for (std::size_t round = 0; round < rounds; ++round) {
    {
      std::array<std::jthread, racers> threads;
      for (std::size_t i = 0; i < racers; ++i)
        threads[i] =
            std::jthread{[&, i] { field.race(round * racers + i, repetitions(rounds * racers)); }};
    }
    field.clear();
    BOOST_REQUIRE(eventually([&] { return totals.audited == totals.accepted; }));
    if (round == 0)
      first_weight = heap::live_bytes();
    BOOST_TEST(heap::live_bytes() <= first_weight + allowed_growth);
  }

  const auto stats = s.stats();
  BOOST_TEST(stats.pending == 1U);
  BOOST_TEST(stats.completed == totals.completed);
  BOOST_TEST(stats.failed == totals.failed);
  BOOST_TEST(stats.cancelled == totals.cancelled);
  BOOST_TEST(stats.runs > 0U);
  BOOST_TEST(anchor.cancel());
  BOOST_TEST_MESSAGE(totals.accepted << " tasks: " << stats.completed << " completed, "
                                     << stats.failed << " failed, " << stats.cancelled
                                     << " cancelled, in " << stats.runs << " runs; heap from "
                                     << first_weight << " to " << heap::live_bytes() << " bytes");
}

BOOST_AUTO_TEST_SUITE_END()
