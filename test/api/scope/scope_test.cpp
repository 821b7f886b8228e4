#include "support/async_support.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

BOOST_FIXTURE_TEST_SUITE(scopes, async_support::fixture)

using namespace async_support;

BOOST_AUTO_TEST_CASE(cancel_ends_its_own_tasks_and_no_others) {
  takt::scope tasks{scheduler};
  takt::scope neighbour{scheduler};
  const auto capture = std::make_shared<int>();
  const std::array own{tasks.schedule(1s, holding(capture)),
                       tasks.schedule(1s, holding(capture), {.name = "with options"}),
                       tasks.schedule_at(time.wall_now() + 1s, holding(capture)),
                       tasks.schedule_at_fixed_rate(1s, 1s, holding(capture)),
                       tasks.schedule_with_fixed_delay(1s, 1s, holding(capture)),
                       tasks.retry({}, holding(capture))};
  own[0].pause();
  neighbour.schedule(2s, noting());
  scheduler.schedule(3s, noting());
  tasks.cancel();
  for (const auto& task : own)
    BOOST_TEST(task.state() == task_state::cancelled);
  BOOST_TEST(capture.use_count() == 1);
  time.advance(5s);
  BOOST_TEST(timeline() == "2 3");
}

BOOST_AUTO_TEST_CASE(it_takes_new_tasks_after_cancel) {
  takt::scope tasks{scheduler};
  tasks.schedule(1s, noting());
  tasks.cancel();
  tasks.schedule(2s, noting());
  time.advance(5s);
  BOOST_TEST(timeline() == "2");
}

BOOST_AUTO_TEST_CASE(its_destructor_cancels_and_does_not_wait_for_a_run) {
  takt::task<> suspended;
  {
    takt::scope tasks{scheduler};
    tasks.schedule(1s, noting());
    suspended = tasks.submit(sleeping(1h));
    poll();
  }
  BOOST_TEST(suspended.state() == task_state::running);
  time.advance(5s);
  BOOST_TEST(suspended.state() == task_state::cancelled);
  BOOST_TEST(timeline() == "0");
}

BOOST_AUTO_TEST_CASE(a_task_may_destroy_its_scope) {
  auto tasks = std::make_unique<takt::scope>(scheduler);
  const auto series =
      tasks->schedule_at_fixed_rate(1s, 1s, noting([&](run_context& context) {
                                      tasks.reset();
                                      BOOST_TEST(context.stop_token().stop_requested());
                                    }));
  tasks->schedule(2s, noting());
  time.advance(5s);
  BOOST_TEST(timeline() == "1");
  BOOST_TEST(series.state() == task_state::cancelled);
}

BOOST_AUTO_TEST_CASE(a_capture_may_hold_the_last_reference_to_the_scope) {
  auto shared = std::make_shared<takt::scope>(scheduler);
  takt::scope& tasks = *shared;
  const std::weak_ptr<takt::scope> watch = shared;
  tasks.schedule(1s, holding(std::move(shared)));
  tasks.schedule(2s, nothing());
  tasks.cancel();
  BOOST_TEST(watch.expired());
  BOOST_TEST(scheduler.stats().cancelled == 2U);
}

BOOST_AUTO_TEST_CASE(moving_hands_over_the_tasks_and_cancels_the_replaced_ones) {
  takt::scope target{scheduler};
  target.schedule(1s, noting());
  {
    takt::scope source{scheduler};
    source.schedule_at_fixed_rate(2s, 2s, noting());
    target = std::move(source);
    // NOLINTNEXTLINE(bugprone-use-after-move)
    BOOST_CHECK_THROW(source.submit(nothing()), std::logic_error);
  }
  time.advance(3s);
  target.cancel();
  time.advance(5s);
  BOOST_TEST(timeline() == "2");
}

BOOST_AUTO_TEST_CASE(a_call_overrides_only_the_fields_that_it_sets) {
  const auto strand = asio::make_strand(io);
  auto owner = std::make_shared<int>();
  takt::scope tasks{scheduler, {.name = "scope", .executor = strand, .owner = owner}};
  const body check = noting([&](run_context&) { BOOST_TEST(strand.running_in_this_thread()); });
  tasks.schedule(1s, check);
  tasks.schedule(2s, check, {.name = "call"});
  tasks.schedule(3s, check, {.timeout = 1s});
  tasks.schedule(4s, check, {.name = "orphan"});
  std::string names;
  for (const takt::task_info& task : scheduler.tasks())
    names += task.name + ' ';
  BOOST_TEST(names == "scope call scope orphan ");
  time.advance(3s);
  owner.reset();
  time.advance(3s);
  BOOST_TEST(timeline() == "1 2 3");
}

BOOST_AUTO_TEST_CASE(a_call_overrides_the_executor_and_the_owner) {
  const auto strand = asio::make_strand(io);
  const auto owner = std::make_shared<int>();
  takt::scope tasks{scheduler,
                    {.executor = asio::make_strand(io), .owner = std::make_shared<int>()}};
  tasks.submit(noting([&](run_context&) { BOOST_TEST(strand.running_in_this_thread()); }),
               {.executor = strand, .owner = owner});
  poll();
  BOOST_TEST(timeline() == "0");
}

BOOST_AUTO_TEST_CASE(a_call_inherits_or_overrides_the_timeout) {
  takt::scope tasks{scheduler, {.timeout = 2s}};
  const auto inherited = tasks.submit(sleeping(5s), {.name = "other field"});
  const auto overridden = tasks.submit(sleeping(5s), {.timeout = 10s});
  time.advance(5s);
  BOOST_TEST(code_of(error_of(inherited)) == timed_out);
  BOOST_TEST(overridden.state() == task_state::completed);
}

BOOST_AUTO_TEST_CASE(a_call_can_set_a_field_back_to_its_default) {
  takt::scope tasks{scheduler,
                    {.jitter = 1s,
                     .missed_runs = takt::missed_runs::skip,
                     .on_failure = takt::on_failure::keep_going}};
  const body work = noting([this](run_context& context) {
    if (context.run_index() == 0)
      time.spend(25s);
    if (context.run_index() == 3)
      throw std::runtime_error("the end");
  });
  tasks.schedule_at_fixed_rate(0s, 10s, work,
                               {.jitter = 0s,
                                .missed_runs = takt::missed_runs::catch_up,
                                .on_failure = takt::on_failure::stop});
  time.advance(1min);
  BOOST_TEST(timeline() == "0 25 25 30");
}

BOOST_AUTO_TEST_CASE(a_series_inherits_the_policies) {
  takt::scope tasks{
      scheduler,
      {.missed_runs = takt::missed_runs::skip, .on_failure = takt::on_failure::keep_going}};
  tasks.schedule_at_fixed_rate(0s, 10s, noting([this](run_context&) {
                                 time.spend(15s);
                                 throw std::runtime_error("each time");
                               }));
  time.advance(59s);
  BOOST_TEST(timeline() == "0 20 40");
}

BOOST_AUTO_TEST_CASE(joining_an_empty_scope_does_not_complete_inline) {
  takt::scope tasks{scheduler};
  completion done;
  scheduler.schedule(1h, nothing());
  tasks.async_join(into(done));
  BOOST_TEST(done.calls == 0);
  poll();
  check_once(done, success, 0s);
}

BOOST_AUTO_TEST_CASE(every_join_waits_for_tasks_that_are_added_meanwhile) {
  takt::scope tasks{scheduler};
  takt::scope neighbour{scheduler};
  completion first;
  completion second;
  neighbour.schedule(2s, nothing());
  tasks.schedule(1s, body{[&](run_context&) { tasks.schedule(3s, nothing(), {.name = "more"}); }});
  tasks.async_join(into(first));
  tasks.async_join(into(second));
  time.advance(1min);
  check_once(first, success, 4s);
  check_once(second, success, 4s);
}

BOOST_AUTO_TEST_CASE(a_join_outlives_the_scope_and_waits_for_a_cancelled_run_to_end) {
  const auto capture = std::make_shared<int>();
  completion done;
  done.then = [&] { BOOST_TEST(capture.use_count() == 1); };
  {
    takt::scope tasks{scheduler};
    tasks.submit(coroutine{[this, capture](run_context&) -> asio::awaitable<void> {
      co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation{});
      co_await scheduler.async_sleep(3s, asio::use_awaitable);
    }});
    tasks.async_join(into(done));
    poll();
  }
  time.advance(1min);
  check_once(done, success, 3s);
}

BOOST_AUTO_TEST_CASE(a_scope_that_outlives_its_scheduler_rejects_tasks) {
  auto parent = std::make_unique<takt::scheduler>(time);
  takt::scope tasks{*parent};
  const auto task = tasks.schedule(1s, nothing());
  parent.reset();
  BOOST_TEST(task.state() == task_state::cancelled);
  BOOST_CHECK_THROW(tasks.submit(nothing()), takt::rejected_error);
}

BOOST_AUTO_TEST_CASE(a_scope_that_outlives_its_executors_context_rejects_tasks) {
  auto other = std::make_unique<asio::io_context>();
  takt::scope tasks{scheduler, {.executor = asio::make_strand(*other)}};
  other.reset();
  BOOST_CHECK_THROW(tasks.submit(nothing()), takt::rejected_error);
  BOOST_CHECK_THROW(tasks.submit(nothing(), {.name = "named"}), takt::rejected_error);
}

BOOST_AUTO_TEST_CASE(scope_scheduler_handles_and_contexts_may_die_in_any_order) {
  std::array<std::size_t, 5> order{0, 1, 2, 3, 4};
  do {
    BOOST_TEST_INFO_SCOPE(order[0] << order[1] << order[2] << order[3] << order[4]);
    const auto capture = std::make_shared<int>();
    auto home = std::make_shared<asio::io_context>();
    auto other = std::make_shared<asio::io_context>();
    auto parent = std::make_shared<takt::scheduler>(home->get_executor());
    auto tasks = std::make_shared<takt::scope>(
        *parent, takt::task_options{.executor = asio::make_strand(*other)});
    auto handles = std::make_shared<std::vector<takt::task<>>>();
    *handles = {tasks->schedule(1h, holding(capture)),
                tasks->schedule_at_fixed_rate(0s, 1h, holding(capture)),
                tasks->submit(coroutine{[capture, &sleeper = *parent](run_context&) {
                  return sleeper.async_sleep(1h, asio::use_awaitable);
                }})};
    tasks->async_join([capture](error_code) {});
    while (handles->back().state() == task_state::waiting) {
      home->poll();
      other->poll();
    }

    std::array<std::shared_ptr<void>, 5> parts{std::move(home), std::move(other), std::move(parent),
                                               std::move(tasks), std::move(handles)};
    for (const std::size_t index : order)
      parts[index].reset();
    BOOST_TEST(capture.use_count() == 1);
  } while (std::ranges::next_permutation(order).found);
}

BOOST_AUTO_TEST_SUITE_END()
