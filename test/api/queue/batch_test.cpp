#include "support/fixture.hpp"
#include "support/queue_support.hpp"
#include "support/waiting.hpp"

#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <future>
#include <numeric>
#include <stdexcept>

BOOST_AUTO_TEST_SUITE(batches)

using namespace queue_support;

struct batch_probe {
  struct recorder {
    void operator()(error_code code, const std::vector<item>& batch) const {
      BOOST_TEST(!self->error.has_value());
      self->error = code;
      for (const item& each : batch)
        self->values.push_back(*each);
    }

    batch_probe* self;
  };

  auto handler() { return asio::bind_cancellation_slot(signal.slot(), recorder{this}); }
  void cancel() { signal.emit(asio::cancellation_type::total); }
  [[nodiscard]] bool took(const numbers& expected) const {
    return error == success && values == expected;
  }
  [[nodiscard]] bool failed(error_code code) const { return error == code && values.empty(); }

  asio::cancellation_signal signal;
  std::optional<error_code> error;
  numbers values;
};

struct batch_fixture : takt_test::fixture {
  void put(const numbers& values) {
    for (const int value : values)
      queue.add(make(value));
  }

  batch_probe first;
  batch_probe second;
  item_queue queue{scheduler};
  item_delay_queue later{scheduler};
};

BOOST_FIXTURE_TEST_SUITE(on_virtual_time, batch_fixture)

BOOST_AUTO_TEST_CASE(a_full_batch_completes_at_once_but_not_inside_the_call) {
  put({1, 2, 3, 4});
  queue.async_take_batch(3, 1h, first.handler());
  BOOST_TEST(!first.error);
  queue.async_take_batch(3, 1h, second.handler());
  put({5, 6, 7});
  time.advance(0s);
  BOOST_TEST((first.took({1, 2, 3}) && second.took({4, 5, 6})));
  BOOST_TEST((contents(queue) == numbers{7}));
}

BOOST_AUTO_TEST_CASE(the_wait_counts_from_the_first_element) {
  queue.async_take_batch(100, 50ms, first.handler());
  queue.async_take_batch(100, 50ms, second.handler());
  time.advance(1h);
  put({1});
  time.advance(30ms);
  put({2});
  time.advance(20ms - 1ns);
  BOOST_TEST(!first.error);
  time.advance(1ns);
  BOOST_TEST(first.took({1, 2}));
  put({3});
  time.advance(50ms - 1ns);
  BOOST_TEST(!second.error);
  time.advance(1ns);
  BOOST_TEST(second.took({3}));
}

BOOST_AUTO_TEST_CASE(no_wait_takes_what_is_there_and_a_huge_one_never_ends) {
  put({1, 2});
  queue.async_take_batch(100, -1s, first.handler());
  queue.async_take_batch(100, std::chrono::hours::max(), second.handler());
  put({3});
  time.advance(std::chrono::years{100});
  BOOST_TEST((first.took({1, 2}) && !second.error));
}

BOOST_AUTO_TEST_CASE(closing_completes_the_batch_and_only_then_reports_closed) {
  queue.async_take_batch(100, 1h, first.handler());
  queue.async_take_batch(100, 1h, second.handler());
  put({1, 2});
  queue.close();
  time.advance(0s);
  BOOST_TEST((first.took({1, 2}) && second.failed(closed)));
}

BOOST_AUTO_TEST_CASE(a_batch_may_be_larger_than_the_capacity) {
  item_queue narrow{scheduler, 2};
  narrow.async_take_batch(5, 1h, first.handler());
  for (int value = 1; value <= 7; ++value)
    narrow.async_put(make(value), [](error_code error) { BOOST_TEST(!error); });
  time.advance(0s);
  BOOST_TEST(first.took({1, 2, 3, 4, 5}));
  BOOST_TEST((contents(narrow) == numbers{6, 7}));

  narrow.async_take_batch(5, 1h, second.handler());
  for (int value = 1; value <= 5; ++value)
    BOOST_TEST(narrow.offer(make(value)));
  time.advance(0s);
  BOOST_TEST(second.took({1, 2, 3, 4, 5}));
}

BOOST_AUTO_TEST_CASE(cancelling_loses_nothing_even_once_it_is_full_or_closed) {
  queue.async_take_batch(3, 1h, first.handler());
  queue.async_take_batch(3, 1h, second.handler());
  put({1, 2});
  first.cancel();
  put({3, 4});
  queue.close();
  second.cancel();
  time.advance(0s);
  BOOST_TEST((first.failed(aborted) && second.failed(aborted)));
  BOOST_TEST((contents(queue) == numbers{1, 2, 3, 4}));
}

BOOST_AUTO_TEST_CASE(a_batch_keeps_its_place_among_single_takes) {
  probe before;
  probe after;
  queue.async_take(before.handler());
  queue.async_take_batch(2, 1h, first.handler());
  queue.async_take(after.handler());
  put({1, 2, 3, 4});
  time.advance(0s);
  BOOST_TEST((before.took(1) && first.took({2, 3}) && after.took(4)));
}

BOOST_AUTO_TEST_CASE(a_delayed_element_joins_when_it_is_due) {
  later.put(make(2), 1h + 50ms);
  later.put(make(1), 1h);
  later.put(make(3), 2h);
  later.async_take_batch(100, 50ms, first.handler());
  later.async_take_batch(100, 50ms, second.handler());
  time.advance(1h + 49ms);
  BOOST_TEST(!first.error);
  time.advance(1ms);
  BOOST_TEST(first.took({1, 2}));
  later.close();
  time.advance(1h - 51ms);
  BOOST_TEST(!second.error);
  time.advance(1ms);
  BOOST_TEST(second.took({3}));
}

BOOST_AUTO_TEST_CASE(a_delay_queue_goes_by_the_schedulers_clock) {
  probe taken;
  later.put(make(1), 24h);
  later.put(make(2), 48h);
  later.async_take(taken.handler());
  time.advance(24h - 1ns);
  BOOST_TEST(taken.waits());
  time.advance(1ns);
  BOOST_TEST((taken.took(1) && !later.poll() && !later.poll_for(1ms)));
  time.advance(24h);
  BOOST_TEST((contents(later) == numbers{2}));
}

BOOST_AUTO_TEST_CASE(a_blocked_thread_wakes_when_virtual_time_makes_the_head_due) {
  for (int round = 0; round < 50; ++round) {
    later.put(make(round), 1h);
    std::stop_source give_up;
    auto taken = std::async(std::launch::async, [&] { return later.take(give_up.get_token()); });
    if (round == 0)
      let_others_block();
    time.advance(1h);
    taken.wait_for(takt_test::patience);
    give_up.request_stop();
    BOOST_REQUIRE(*taken.get() == round);
  }
}

BOOST_AUTO_TEST_CASE(the_schedulers_shutdown_leaves_a_batch_alone) {
  queue.async_take_batch(100, 1s, first.handler());
  put({1});
  std::optional<error_code> drained;
  scheduler.async_shutdown(1h, [&](error_code error) { drained = error; });
  time.advance(0s);
  BOOST_TEST((drained == success));
  scheduler.shutdown_now();
  time.advance(1s);
  BOOST_TEST(first.took({1}));
}

BOOST_AUTO_TEST_CASE(destroying_the_queue_aborts_a_batch) {
  {
    item_queue brief{scheduler};
    brief.async_take_batch(100, 1s, first.handler());
    brief.add(make(1));
  }
  time.advance(1h);
  BOOST_TEST(first.failed(aborted));
}

BOOST_AUTO_TEST_CASE(the_handlers_executor_and_allocator_are_used) {
  const auto strand = asio::make_strand(io);
  allocations log;
  bool was_right = false;
  const auto check = [&](error_code, const std::vector<item>&) {
    was_right = strand.running_in_this_thread() && log.live == 0;
  };
  queue.async_take_batch(
      1, 1s,
      asio::bind_allocator(counting_allocator<void>{log}, asio::bind_executor(strand, check)));
  BOOST_TEST(log.live == 1);
  put({1});
  time.advance(0s);
  BOOST_TEST(was_right);
}

BOOST_AUTO_TEST_CASE(a_completion_that_could_not_be_posted_is_tried_again) {
  allocations log;
  queue.async_take_batch(100, 1s,
                         asio::bind_allocator(counting_allocator<void>{log}, first.handler()));
  put({1});
  log.refuse = true;
  time.advance(1s);
  BOOST_TEST(!first.error);
  log.refuse = false;
  time.advance(1s);
  BOOST_TEST(first.took({1}));
}

BOOST_AUTO_TEST_CASE(an_infinite_size_is_no_limit) {
  static_assert(takt::count_limit{std::numeric_limits<double>::infinity()} > 1'000'000'000U);
  put({1, 2});
  queue.async_take_batch(std::numeric_limits<float>::infinity(), 0s, first.handler());
  time.advance(0s);
  BOOST_TEST(first.took({1, 2}));
}

BOOST_AUTO_TEST_CASE(a_bad_argument_is_named) {
  const auto names = [](std::string_view name) {
    return [name](const std::exception& error) {
      return std::string_view{error.what()}.find(name) != std::string_view::npos;
    };
  };
  const std::chrono::duration<double> not_a_number{std::numeric_limits<double>::quiet_NaN()};
  for (const int size : {0, -1})
    BOOST_CHECK_EXCEPTION((void)queue.async_take_batch(size, 1s, asio::deferred),
                          std::invalid_argument, names("max_size"));
  BOOST_CHECK_EXCEPTION((void)queue.async_take_batch(1, not_a_number, asio::deferred),
                        std::invalid_argument, names("max_wait"));
  BOOST_CHECK_THROW(item_queue{}.async_take_batch(1, 1s, first.handler()), std::logic_error);
}

BOOST_AUTO_TEST_SUITE_END()

void check_real_waits(asio::io_context& io, item_queue& queue) {
  batch_probe partial;
  const auto began = std::chrono::steady_clock::now();
  queue.async_take_batch(100, 10ms, partial.handler());
  queue.add(make(1));
  io.restart();
  io.run();
  BOOST_TEST(partial.took({1}));
  BOOST_TEST((std::chrono::steady_clock::now() - began >= 10ms));

  batch_probe full;
  queue.async_take_batch(2, 1h, full.handler());
  queue.add(make(1));
  queue.add(make(2));
  BOOST_TEST(!poll(io), "its timer is still set");
  BOOST_TEST(full.took({1, 2}));
}

BOOST_AUTO_TEST_CASE(on_the_real_clock_it_waits_and_keeps_run_going) {
  asio::io_context io;
  item_queue on_context{io};
  check_real_waits(io, on_context);
  auto scheduler = std::make_unique<takt::scheduler>(io);
  item_queue on_scheduler{*scheduler};
  check_real_waits(io, on_scheduler);
  scheduler.reset();
  check_real_waits(io, on_scheduler);
}

BOOST_AUTO_TEST_CASE(destroying_the_context_gives_the_elements_back) {
  for (const bool is_virtual : {false, true}) {
    batch_probe lost;
    std::optional<item_queue> queue;
    {
      asio::io_context io;
      takt::virtual_time time{io};
      takt::scheduler simulated{time};
      if (is_virtual)
        queue.emplace(simulated);
      else
        queue.emplace(io);
      queue->async_take_batch(100, 1h, lost.handler());
      queue->add(make(1));
      queue->add(make(2));
    }
    BOOST_TEST((!lost.error && contents(*queue) == numbers{1, 2}));
  }
}

BOOST_AUTO_TEST_CASE(a_move_that_throws_cuts_the_batch_short_and_loses_nothing) {
  struct fragile {
    fragile(int number, const int& bad) : value(number), refused(&bad) {}
    // NOLINTNEXTLINE(performance-noexcept-move-constructor,bugprone-exception-escape)
    fragile(fragile&& other) : value(other.value), refused(other.refused) {
      if (value == *refused)
        throw std::runtime_error("stuck");
    }

    int value;
    const int* refused;
  };
  asio::io_context io;
  takt::blocking_queue<fragile> queue{io};
  int refused = 0;
  for (int value = 1; value <= 4; ++value)
    queue.add(fragile{value, refused});
  const auto take = [&] {
    std::pair<error_code, numbers> result;
    queue.async_take_batch(10, 0s, [&](error_code error, const std::vector<fragile>& batch) {
      result.first = error;
      for (const fragile& each : batch)
        result.second.push_back(each.value);
    });
    poll(io);
    return result;
  };
  refused = 3;
  BOOST_TEST((take() == std::pair{success, numbers{1, 2}}));
  BOOST_TEST((take() == std::pair{error_code{takt::queue_errc::move_failed}, numbers{}}));
  refused = 0;
  BOOST_TEST((take() == std::pair{success, numbers{3, 4}}));
}

BOOST_AUTO_TEST_CASE(each_element_is_delivered_once_among_threads_and_cancellations) {
  constexpr int count = 5000;
  takt::scheduler scheduler{takt::threads::fixed(2)};
  item_queue queue{scheduler, 16};
  const auto consume = [&] {
    numbers seen;
    const auto note = [&seen](error_code error, const std::vector<item>& batch) {
      for (const item& each : batch)
        seen.push_back(*each);
      return error;
    };
    for (int round = 0;; ++round) {
      const auto limit = round % 2 == 0 ? 20us : 1h;
      if (queue.async_take_batch(37, 200us, scheduler.cancel_after(limit, asio::use_future(note)))
              .get() == closed)
        return seen;
    }
  };
  auto one = std::async(std::launch::async, consume);
  auto other = std::async(std::launch::async, consume);
  numbers expected(count);
  std::iota(expected.begin(), expected.end(), 0);
  for (const int value : expected)
    queue.put(make(value));
  queue.close();
  numbers all = one.get();
  std::ranges::copy(other.get(), std::back_inserter(all));
  std::ranges::sort(all);
  BOOST_TEST((all == expected));
}

BOOST_AUTO_TEST_SUITE_END()
