// Every kind of user code calls back in, on several threads. Under a library lock it would hang.

#include "stress_support.hpp"

#include <array>
#include <mutex>
#include <stop_token>

BOOST_AUTO_TEST_SUITE(reentry)

using namespace stress;

enum caller : std::uint8_t {
  thread_start_hook,
  before_run_hook,
  after_run_hook,
  error_hook,
  rejection_hook,
  stop_callback,
  capture_destructor,
  exception_destructor,
  waiter,
  caller_count
};

class reentrancy_fixture {
public:
  explicit reentrancy_fixture(std::uint64_t seed) : random_(seed) {}

  /// Feeds in `count` tasks, each of which sets off more, and shuts down under the last of them.
  void run(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      ++allowance_;
      add_task();
      if (i % 32 == 0)
        add_series_that_stops_itself().wait();
    }
    scheduler_.shutdown_now();
    add_task();
    BOOST_REQUIRE(scheduler_.await_termination(patience));
    for (auto& task : recent_)
      exchange(task, {});
    BOOST_REQUIRE(eventually([&] { return woken_ == offered_ && released_ == offered_; }));

    const auto stats = scheduler_.stats();
    BOOST_TEST(stats.pending == 0U);
    BOOST_TEST(ended(stats) + stats.rejected == offered_ + extras_);
    BOOST_TEST(calls_[rejection_hook] == stats.rejected);
    BOOST_TEST(calls_[before_run_hook] == stats.runs);
    BOOST_TEST(calls_[after_run_hook] == stats.runs);
    for (const auto& calls : calls_)
      BOOST_CHECK_MESSAGE(calls > 0U, "caller " << &calls - calls_.data() << " took part");
  }

private:
  struct noisy_failure {
    std::shared_ptr<void> capture;
  };

  std::size_t roll(std::size_t limit) {
    const std::lock_guard lock{mutex_};
    return random_.below(limit);
  }

  takt::task<> exchange(takt::task<>& place, takt::task<> task) {
    const std::lock_guard lock{mutex_};
    return std::exchange(place, std::move(task));
  }

  takt::task<> some_task() {
    const std::lock_guard lock{mutex_};
    return recent_[random_.below(recent_.size())];
  }

  void call_back(caller who) {
    ++calls_[who];
    static_cast<void>(scheduler_.stats());
    switch (roll(8)) {
    case 0:
      some_task().cancel();
      break;
    case 1:
      some_task().reschedule(10us);
      break;
    case 2:
      some_task().run_now();
      break;
    case 3:
      static_cast<void>(scheduler_.tasks());
      break;
    case 4:
      if (allowance_-- > 0)
        add_task();
      else
        ++allowance_;
      break;
    default:
      break;
    }
  }

  void perform(takt::run_context& run) {
    const std::stop_callback on_stop{run.stop_token(), [this] { call_back(stop_callback); }};
    if (roll(2) == 0)
      some_task().cancel();
    if (roll(3) == 0)
      throw noisy_failure{on_destruction([this] { call_back(exception_destructor); })};
    if (run.run_index() == 2)
      run.finish();
  }

  /// Reaches a stop callback and `on_error` however the threads are interleaved.
  takt::task<> add_series_that_stops_itself() {
    const auto self = std::make_shared<takt::task<>>();
    body f = [this, self](takt::run_context& run) {
      const std::stop_callback on_stop{run.stop_token(), [this] { call_back(stop_callback); }};
      if (run.run_index() == 0)
        throw noisy_failure{on_destruction([this] { call_back(exception_destructor); })};
      self->cancel();
    };
    *self = scheduler_.schedule_with_fixed_delay(24h, 1us, std::move(f),
                                                 {.on_failure = takt::on_failure::keep_going});
    ++extras_;
    self->reschedule(0s);
    return *self;
  }

  void add_task() {
    ++offered_;
    auto capture = on_destruction([this] {
      call_back(capture_destructor);
      ++released_;
    });
    body f = [this, held = std::move(capture)](takt::run_context& run) { perform(run); };
    const takt::duration delay = roll(4) == 0 ? 1h : 0h;
    auto task = roll(2) == 0 ? scheduler_.schedule(delay, std::move(f))
                             : scheduler_.schedule_with_fixed_delay(delay, 1us, std::move(f));
    task.async_wait(wait_handler{[this](const std::exception_ptr&) {
      call_back(waiter);
      ++woken_;
    }});
    exchange(recent_[roll(recent_.size())], std::move(task)).cancel();
  }

  std::mutex mutex_;
  rng random_;
  std::array<takt::task<>, 8> recent_;
  std::array<std::atomic<std::size_t>, caller_count> calls_{};
  std::atomic<long> allowance_{0};
  std::atomic<std::size_t> offered_{0};
  std::size_t extras_ = 0;
  std::atomic<std::size_t> woken_{0};
  std::atomic<std::size_t> released_{0};
  takt::scheduler scheduler_{
      takt::threads::fixed(4),
      {.on_error = [this](const auto&, const auto&) { call_back(error_hook); },
       .before_run = [this](const auto&) { call_back(before_run_hook); },
       .after_run = [this](const auto&) { call_back(after_run_hook); },
       .on_thread_start = [this](std::size_t) { call_back(thread_start_hook); },
       .on_rejected = [this](const auto&) { call_back(rejection_hook); }}};
};

BOOST_AUTO_TEST_CASE(hooks_stop_callbacks_and_destructors_may_call_back_in_on_any_thread) {
  reentrancy_fixture{1}.run(500 + repetitions(200));
}

BOOST_AUTO_TEST_SUITE_END()
