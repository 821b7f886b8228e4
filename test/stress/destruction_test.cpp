// Whatever goes first, and on whichever thread, every task ends and lets go of its captures.

#include "stress_support.hpp"
#include "support/waiting.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

BOOST_AUTO_TEST_SUITE(destruction)

using namespace stress;

enum class part : char { scheduler = 's', scope = 'g', handles = 'h', home = '1', away = '2' };
constexpr std::array all_parts{part::home, part::away, part::scope, part::handles, part::scheduler};
static_assert(std::ranges::is_sorted(all_parts));

/// A scheduler with tasks in every state, on its own context and on another.
class world {
public:
  explicit world(bool owns_threads) {
    if (owns_threads)
      scheduler_.emplace(takt::threads::fixed(2));
    else
      scheduler_.emplace(home_->get_executor());
    scope_.emplace(*scheduler_);

    populate({});
    populate({.executor = away_->get_executor()});
    BOOST_REQUIRE(eventually([&] {
      poll();
      return suspended_ == 6;
    }));
    // This one is left in the other context's queue, or on its way there.
    handles_.push_back(scheduler_->submit(holding(capture()), {.executor = away_->get_executor()}));
    home_->poll();
  }

  void destroy(part which) {
    switch (which) {
    case part::scheduler:
      return scheduler_.reset();
    case part::scope:
      return scope_.reset();
    case part::handles:
      return handles_.clear();
    case part::home:
      return home_.reset();
    case part::away:
      return away_.reset();
    }
  }

  void poll() {
    for (auto* io : {&home_, &away_, &home_}) {
      if (*io) {
        (*io)->restart();
        (*io)->poll();
      }
    }
  }

  /// Handles work whatever has gone, and once nothing is left to run their tasks, those are done.
  void check_handles() {
    for (auto& task : handles_) {
      if (!home_ && !away_ && !scheduler_)
        BOOST_TEST(task.is_done());
      if (task.is_done()) {
        BOOST_TEST(task.state() != task_state::failed);
        BOOST_TEST(!(task.cancel() || task.reschedule(1s) || task.run_now() || task.resume()));
      }
    }
  }

  /// Has `which` destroyed by the capture of a task, and so in the middle of the next shutdown.
  void destroy_with_a_capture(part which) {
    scheduler_->schedule(10min, holding(on_destruction([this, which] { destroy(which); })));
  }

  [[nodiscard]] int captures() const { return captures_; }

private:
  std::shared_ptr<void> capture() {
    ++captures_;
    return on_destruction([this] { --captures_; });
  }

  asio::awaitable<void> suspend(bool on_own_timer) {
    const auto local = capture();
    const auto executor = co_await asio::this_coro::executor;
    // A coroutine has a strand, so this runs once it is suspended.
    asio::post(executor, [this] { ++suspended_; });
    if (on_own_timer) {
      asio::steady_timer timer{executor, 1h};
      co_await timer.async_wait(asio::use_awaitable);
    } else {
      co_await scheduler_->async_sleep(1h, asio::use_awaitable);
    }
  }

  coroutine sleeper(bool on_own_timer) {
    return [this, on_own_timer, held = capture()](takt::run_context&) {
      return suspend(on_own_timer);
    };
  }

  void populate(const takt::task_options& options) {
    handles_.push_back(scheduler_->submit(sleeper(true), options));
    handles_.push_back(scope_->submit(sleeper(false), options));
    handles_.push_back(scheduler_->schedule_at_fixed_rate(0s, 1h, sleeper(false), options));
    handles_.push_back(scope_->schedule_with_fixed_delay(1h, 1h, holding(capture()), options));
    handles_.push_back(scheduler_->schedule(1h, holding(capture()), options));
    handles_.back().async_wait(wait_handler{[held = capture()](const std::exception_ptr&) {}});
    handles_.push_back(scheduler_->schedule(1h, holding(capture()), options));
    handles_.back().pause();
  }

  std::atomic<int> captures_{0};
  std::atomic<int> suspended_{0};
  std::optional<asio::io_context> home_{std::in_place};
  std::optional<asio::io_context> away_{std::in_place};
  std::optional<takt::scheduler> scheduler_;
  std::optional<takt::scope> scope_;
  std::vector<takt::task<>> handles_;
};

void destroy_in_every_order(bool owns_threads, bool polls_between) {
  auto order = all_parts;
  do {
    // An owned context goes with its scheduler, so the place of the unused one makes no difference.
    if (owns_threads && order.front() != part::home)
      break;
    std::string name;
    for (const part each : order)
      name += static_cast<char>(each);
    BOOST_TEST_INFO_SCOPE("order " << name << ", polls between " << polls_between);
    world things{owns_threads};
    for (const part each : order) {
      things.destroy(each);
      if (polls_between)
        things.poll();
      things.check_handles();
    }
    BOOST_TEST(things.captures() == 0);
  } while (std::ranges::next_permutation(order).found);
}

BOOST_AUTO_TEST_CASE(scheduler_scope_handles_and_two_contexts_go_in_any_order) {
  destroy_in_every_order(false, false);
  destroy_in_every_order(false, true);
}

BOOST_AUTO_TEST_CASE(a_scheduler_with_threads_goes_in_any_order_too) {
  destroy_in_every_order(true, false);
  destroy_in_every_order(true, true);
}

BOOST_AUTO_TEST_CASE(any_other_part_may_go_while_the_scheduler_is_being_destroyed) {
  for (const part inner : {part::scope, part::handles, part::away, part::home}) {
    BOOST_TEST_INFO_SCOPE("part " << static_cast<char>(inner));
    world things{false};
    things.destroy_with_a_capture(inner);
    things.destroy(part::scheduler);
    for (const part each : all_parts)
      things.destroy(each);
    BOOST_TEST(things.captures() == 0);
  }
}

BOOST_AUTO_TEST_CASE(scheduler_scope_and_handles_go_at_the_same_moment_as_a_context) {
  for (std::size_t i = 0, count = repetitions(2000); i < count; ++i) {
    world things{false};
    const std::array contexts{part::home, part::away};
    {
      takt_test::latch start{4};
      std::vector<std::jthread> threads;
      for (const part each : {part::scheduler, part::scope, part::handles, contexts[i % 2]})
        threads.emplace_back([&, each] {
          start.arrive_and_wait();
          things.destroy(each);
        });
    }
    things.destroy(contexts[1 - i % 2]);
    BOOST_TEST(things.captures() == 0);
  }
}

asio::awaitable<void> nothing() {
  co_return;
}

/// Makes a scheduler whose last owner is a capture of one of its own tasks.
void drop_from_own_thread(takt::threads threads, std::size_t shape) {
  const auto alive = std::make_shared<std::atomic<int>>(0);
  auto s = std::make_shared<takt::scheduler>(
      threads, takt::scheduler_options{.on_thread_start = [alive](std::size_t) {
        ++*alive;
        thread_local const auto farewell = on_destruction([alive] { --*alive; });
      }});
  const std::weak_ptr<takt::scheduler> watch = s;
  auto bystander = s->schedule(1h, holding());

  takt::task<> last;
  if (shape == 0)
    last = s->schedule(1h, holding(s));
  else if (shape == 1)
    last = s->schedule_at_fixed_rate(1h, 1h, body{[s](takt::run_context& run) { run.finish(); }});
  else
    last = s->schedule(1h, coroutine{[s](takt::run_context&) { return nothing(); }});
  s.reset();
  last.reschedule(0s);

  BOOST_REQUIRE(last.wait_for(patience));
  BOOST_TEST(last.state() == task_state::completed);
  BOOST_TEST(watch.expired());
  BOOST_TEST(bystander.state() == task_state::cancelled);
  BOOST_TEST(eventually([&] { return *alive == 0; }));
}

BOOST_AUTO_TEST_CASE(a_capture_may_drop_the_last_reference_to_the_scheduler_on_its_own_thread) {
  for (std::size_t i = 0, count = repetitions(10'000); i < count; ++i)
    for (const auto& threads :
         {takt::threads::single(), takt::threads::fixed(3), takt::threads::cached()})
      for (std::size_t shape = 0; shape < 3; ++shape)
        drop_from_own_thread(threads, shape);
}

BOOST_AUTO_TEST_SUITE_END()
