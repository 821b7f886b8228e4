// Shutdown and destruction, on virtual time and then on real threads.

#include "fleet_support.hpp"
#include "support/waiting.hpp"

#include <array>
#include <mutex>
#include <thread>

BOOST_AUTO_TEST_SUITE(lifetimes)

using namespace takt_test::durable;
using takt_test::eventually;
using takt_test::waitable_counter;

BOOST_FIXTURE_TEST_CASE(shutdown_waits_for_the_run_and_claims_no_more, fleet) {
  process& only = add_slow(1min, 100s);
  time.advance(1min);
  only.jobs->async_shutdown(1h, done());
  time.advance(99s);
  BOOST_TEST(!result);
  time.advance(1s);
  BOOST_TEST(!result.value());
  BOOST_TEST(all_status(*only.jobs).at(0).succeeded == 1U);
  BOOST_CHECK_THROW(only.jobs->schedule("more", takt::every{1s}, takt::at_most_once, noting()),
                    takt::rejected_error);
  BOOST_TEST(scheduler.stats().pending == 0U);
  io.run(); // It has no work left.
  BOOST_TEST(occurrences() == "60");
}

BOOST_FIXTURE_TEST_CASE(the_grace_interrupts_a_run_and_frees_it_at_once, fleet) {
  process& first = add_slow(1h, 10min);
  time.advance(1h);
  first.jobs->async_shutdown(7s, done());
  time.advance(7s);
  BOOST_TEST(result.value() == asio::error::timed_out);
  BOOST_TEST(reported(durable_errc::interrupted) == 1);
  add(1h);
  time.advance(0s);
  BOOST_TEST(occurrences() == "3600 3600");
}

BOOST_FIXTURE_TEST_CASE(shutdown_tries_the_store_until_the_grace_is_over, fleet) {
  process& only = add_slow(1h, 1s);
  time.advance(1h);
  store.set_reachable(false);
  only.jobs->async_shutdown(10s, done());
  time.advance(9s);
  BOOST_TEST(!result);
  time.advance(2s);
  BOOST_TEST(result.value() == durable_errc::store_unreachable);
  BOOST_TEST(reported(durable_errc::lease_lost) == 1);
}

BOOST_FIXTURE_TEST_CASE(the_schedulers_drain_sees_the_run_through, fleet) {
  add_slow(1min, 100s);
  time.advance(1min);
  scheduler.async_shutdown(1h, done());
  time.advance(100s);
  BOOST_TEST(!result.value());
  BOOST_TEST(record().succeeded == 1);
  BOOST_TEST(occurrences() == "60");
  BOOST_TEST(reports.empty());
}

BOOST_FIXTURE_TEST_CASE(shutdown_now_interrupts_the_run, fleet) {
  add_slow(1min, 100s);
  time.advance(1min);
  scheduler.shutdown_now();
  io.run();
  BOOST_TEST(record().interrupted == 1);
  BOOST_TEST(record().holder.empty());
}

BOOST_FIXTURE_TEST_CASE(a_body_may_destroy_its_durable_scheduler, fleet) {
  process& only = add();
  only.jobs->schedule("job", takt::every{1min}, takt::at_least_once,
                      plain_body{[&](takt::job_run& run) {
                        only.jobs.reset();
                        BOOST_TEST(run.stop_requested());
                      }});
  time.advance(5min);
  BOOST_TEST(record().succeeded == 1);
}

takt::job_record record_in(takt::memory_store& store) {
  const auto records = store.load({"app", {}, {}}, {}).records;
  return records.empty() ? takt::job_record{} : records.front();
}

BOOST_AUTO_TEST_CASE(the_three_may_be_destroyed_in_any_order_during_a_run) {
  for (const bool is_virtual : {true, false}) {
    std::array order{0, 1, 2};
    do {
      takt::memory_store store;
      auto io = std::make_unique<asio::io_context>();
      auto time = std::make_unique<takt::virtual_time>(*io);
      const takt::scheduler_options quiet{.on_error = [](auto&, auto) {}};
      auto s = is_virtual ? std::make_unique<takt::scheduler>(*time, quiet)
                          : std::make_unique<takt::scheduler>(io->get_executor(), quiet);
      auto jobs = std::make_unique<takt::durable_scheduler>(*s, store, "app");
      auto capture = std::make_shared<bool>(false);
      jobs->schedule("job", takt::every{24h * 365 * 200}, takt::at_most_once,
                     coroutine_body{[&s, capture](takt::job_run&) {
                       *capture = true;
                       return s->async_sleep(1h, asio::use_awaitable);
                     }});
      jobs->async_run_now("job", done_handler{[](error_code) {}});
      while (!*capture)
        io->run_one();
      for (const int next : order) {
        if (next == 0)
          jobs.reset();
        else if (next == 1)
          s.reset();
        else
          time.reset(), io.reset();
        if (io && order[0] != 0)
          io->poll();
      }
      BOOST_TEST(record_in(store).interrupted == 1);
      BOOST_TEST(capture.use_count() == 1);
    } while (std::ranges::next_permutation(order).found);
  }
}

BOOST_AUTO_TEST_CASE(a_process_without_jobs_lets_run_return) {
  asio::io_context io;
  takt::scheduler s{io.get_executor()};
  takt::durable_scheduler jobs{s, takt::memory_store{}, "app"};
  error_code result;
  jobs.async_pause("job", done_handler{[&](error_code error) { result = error; }});
  io.run();
  BOOST_TEST(result == durable_errc::no_such_job);
}

// One thread, and a job that starts at once.
struct threaded {
  void start_job(takt::duration lease_time, plain_body body) {
    jobs.emplace(s, connected_store{store, line}, "app", takt::durable_options{lease_time});
    jobs->schedule("job", takt::every{24h * 365 * 200}, takt::at_least_once, std::move(body));
    jobs->async_run_now("job", done_handler{[](error_code) {}});
  }

  takt::memory_store store;
  std::shared_ptr<connection> line = std::make_shared<connection>();
  takt_test::gate gate;
  waitable_counter events;
  takt::scheduler s{takt::threads::single(), {.on_error = [](auto&, auto) {}}};
  std::optional<takt::durable_scheduler> jobs;
};

BOOST_FIXTURE_TEST_CASE(a_body_that_holds_every_thread_delays_no_renewal, threaded) {
  std::mutex mutex;
  std::vector<std::thread::id> callers;
  line->before_call = [&] {
    const std::lock_guard lock{mutex};
    callers.push_back(std::this_thread::get_id());
  };
  std::thread::id worker;
  start_job(300ms, [&](takt::job_run&) {
    worker = std::this_thread::get_id();
    gate.blocker()();
  });
  BOOST_TEST(gate.arrived.reaches(1));
  BOOST_TEST(eventually([&] { return record_in(store).heartbeat > 6; }));
  gate.open();
  BOOST_TEST(eventually([&] { return record_in(store).succeeded == 1; }));
  jobs.reset();
  BOOST_TEST(std::ranges::count(callers, worker) == 0);
  BOOST_TEST(std::ranges::count(callers, std::this_thread::get_id()) == 0);
}

BOOST_FIXTURE_TEST_CASE(a_run_is_stopped_while_a_store_call_hangs, threaded) {
  line->before_call = [&] {
    if (events.count() == 1)
      gate.blocker()();
  };
  start_job(300ms, [&](takt::job_run& run) {
    events.add();
    const std::stop_callback on_stop{run.stop_token(), events.adder()};
    events.reaches(2);
  });
  BOOST_TEST(events.reaches(2));
  gate.open();
  BOOST_TEST(eventually([&] { return record_in(store).succeeded == 1; }));
}

BOOST_FIXTURE_TEST_CASE(the_claim_outlasts_the_destructor_until_the_body_ends, threaded) {
  start_job(600ms, [&](takt::job_run& run) {
    gate.blocker()();
    run.throw_if_stopped();
  });
  BOOST_TEST(gate.arrived.reaches(1));
  jobs.reset();
  const std::int64_t heartbeat = record_in(store).heartbeat;
  BOOST_TEST(eventually([&] { return record_in(store).heartbeat > heartbeat; }));
  gate.open();
  s.shutdown();
  BOOST_TEST(s.await_termination(takt_test::patience));
  BOOST_TEST(record_in(store).interrupted == 1);
}

BOOST_AUTO_TEST_CASE(replicas_come_and_go_on_real_threads_without_overlap) {
  takt::memory_store store;
  std::atomic<int> inside{0};
  std::atomic<int> overlaps{0};
  std::atomic<int> bodies{0};
  const auto churn = [&] {
    for (int round = 0; round < 25; ++round) {
      waitable_counter stored;
      takt::scheduler s{takt::threads::fixed(2), {.on_error = [](auto&, auto) {}}};
      takt::durable_scheduler jobs{s, store, "app"};
      jobs.schedule("job", takt::every{24h * 365 * 200}, takt::at_most_once,
                    plain_body{[&](takt::job_run&) {
                      overlaps += inside++;
                      ++bodies;
                      std::this_thread::yield();
                      --inside;
                    }});
      for (int i = 1; i <= 5; ++i) {
        jobs.async_run_now("job", done_handler{[&](error_code) { stored.add(); }});
        stored.reaches(i);
      }
      if (round % 2 == 0)
        s.shutdown();
    }
  };
  {
    const std::array<std::jthread, 3> replicas{std::jthread{churn}, std::jthread{churn},
                                               std::jthread{churn}};
  }
  BOOST_TEST(overlaps == 0);
  BOOST_TEST(bodies > 0);
  BOOST_TEST(record_in(store).succeeded == bodies);
  BOOST_TEST(record_in(store).holder.empty());
}

BOOST_FIXTURE_TEST_CASE(the_grace_counts_from_the_call_after_the_scheduler_has_shut_down, fleet) {
  takt::durable_scheduler jobs{scheduler, store, "app", {.lease = 6h}};
  jobs.schedule("job", takt::every{24h}, takt::at_most_once, lasting(5h));
  time.advance(24h);
  scheduler.shutdown();
  time.advance(30min);
  jobs.async_shutdown(10min, done());
  time.advance(9min);
  BOOST_TEST(!result);
  time.advance(2min);
  BOOST_TEST(result.has_value());
}

// AddressSanitizer judges this one.
BOOST_FIXTURE_TEST_CASE(on_error_may_destroy_the_scheduler, fleet) {
  std::unique_ptr<takt::scheduler> own;
  own = std::make_unique<takt::scheduler>(
      time, takt::scheduler_options{.on_error = [&own](auto&&...) { own.reset(); }});
  const auto line = std::make_shared<connection>();
  takt::durable_scheduler jobs{*own, connected_store{store, line}, "app"};
  jobs.schedule("job", takt::every{1h}, takt::at_most_once, noting());
  time.advance(1s);
  line->is_cut = true;
  time.advance(1min);
  BOOST_TEST(!own);
}

BOOST_AUTO_TEST_SUITE_END()
