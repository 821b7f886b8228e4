// A scope whose coroutines use the objects of the coroutine that made it.

#include "support/async_support.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/this_coro.hpp>

#include <thread>

BOOST_AUTO_TEST_SUITE(scope_coroutines)

using namespace async_support;

// An I/O object whose operation stays in the slot until the test completes it, as an aborted one
// does until its handler runs.
struct device {
  struct start {
    using executor_type = asio::any_io_executor;
    [[nodiscard]] executor_type get_executor() const { return self->executor; }

    void operator()(auto handler) const {
      asio::get_associated_cancellation_slot(handler).assign(
          [target = self](asio::cancellation_type) { ++target->cancellations; });
      self->complete = [shared = std::make_shared<decltype(handler)>(std::move(handler))] {
        std::move (*shared)(aborted);
      };
    }

    device* self;
  };

  auto async_write(auto&& token) {
    return asio::async_initiate<decltype(token), void(error_code)>(start{this}, token);
  }

  asio::any_io_executor executor;
  int cancellations = 0;
  std::function<void()> complete{};
};

struct connection : fixture {
  void on_strand(const std::function<void()>& action) {
    asio::post(strand, action);
    poll();
  }

  // Takes two seconds to end once it has been cancelled.
  coroutine slow_to_stop() {
    return [this](run_context&) -> asio::awaitable<void> {
      co_await scheduler.async_sleep(1h, asio::as_tuple(asio::use_awaitable));
      co_await asio::this_coro::reset_cancellation_state();
      co_await scheduler.async_sleep(2s, asio::use_awaitable);
      note_start();
    };
  }

  asio::any_io_executor strand = asio::make_strand(io);
  device socket{strand};
  const coroutine write = [this](run_context&) { return socket.async_write(asio::use_awaitable); };
};

BOOST_FIXTURE_TEST_CASE(on_the_strand_cancellation_is_delivered_before_the_call_returns,
                        connection) {
  const asio::any_io_executor tracked =
      asio::prefer(strand, asio::execution::outstanding_work.tracked);
  const asio::any_io_executor no_strand = io.get_executor();
  for (const asio::any_io_executor& executor : {strand, tracked, no_strand}) {
    for (const bool destroy : {false, true}) {
      auto tasks =
          std::make_unique<takt::scope>(scheduler, takt::task_options{.executor = executor});
      const auto task = tasks->submit(write);
      socket.cancellations = 0;
      poll();
      on_strand([&] {
        destroy ? tasks.reset() : tasks->cancel();
        BOOST_TEST(socket.cancellations == 1);
      });
      on_strand(socket.complete);
      BOOST_TEST(task.state() == task_state::cancelled);
    }
  }
}

BOOST_FIXTURE_TEST_CASE(nothing_else_reaches_the_aborted_operation_afterwards, connection) {
  const coroutine bounded = [this](run_context&) {
    return socket.async_write(scheduler.cancel_after(1h, asio::use_awaitable));
  };
  for (const coroutine& work : {write, bounded}) {
    takt::scope tasks{scheduler, {.executor = strand}};
    const auto task = tasks.submit(work);
    socket.cancellations = 0;
    poll();
    asio::post(strand, [&] {
      tasks.cancel();
      tasks.cancel();
      task.cancel();
      if (scheduler.stats().runs == 2) // It also fires the cancel_after.
        scheduler.shutdown_now();
    });
    task.cancel(); // Its emission is queued behind that handler.
    time.advance(1min);
    BOOST_TEST(socket.cancellations == 1);
    on_strand(socket.complete);
    BOOST_TEST(socket.cancellations == 1);
  }
}

BOOST_FIXTURE_TEST_CASE(the_grace_still_cuts_the_cancel_after_of_a_coroutine_that_carries_on,
                        connection) {
  const coroutine carries_on = [this](run_context&) -> asio::awaitable<void> {
    co_await scheduler.async_sleep(1h, asio::as_tuple(asio::use_awaitable));
    co_await asio::this_coro::reset_cancellation_state();
    co_await socket.async_write(scheduler.cancel_after(1h, asio::use_awaitable));
  };
  takt::scope tasks{scheduler, {.executor = strand}};
  tasks.submit(carries_on);
  poll();
  on_strand([&] { tasks.cancel(); });
  scheduler.shutdown_now();
  time.advance(1s);
  BOOST_TEST(socket.cancellations == 1);
  on_strand(socket.complete);
}

BOOST_FIXTURE_TEST_CASE(a_cancel_that_could_not_enter_the_strand_does_not_stand_in_the_way,
                        connection) {
  takt::scope tasks{scheduler, {.executor = strand}};
  tasks.submit(write);
  poll();
  asio::post(io, [&] {
    asio::post(strand, [&] {
      tasks.cancel();
      BOOST_TEST(socket.cancellations == 1);
    });
    tasks.cancel();
  });
  poll();
  on_strand(socket.complete);
}

BOOST_FIXTURE_TEST_CASE(nor_does_a_shutdown_on_another_thread_meanwhile, connection) {
  takt::scope tasks{scheduler, {.executor = strand}};
  const auto stop = [&] { const std::jthread other{[&] { scheduler.shutdown_now(); }}; };
  tasks.schedule(1h, holding(takt_test::on_destruction(stop)));
  tasks.submit(write);
  poll();
  on_strand([&] {
    tasks.cancel();
    BOOST_TEST(socket.cancellations == 1);
  });
  BOOST_TEST(socket.cancellations == 1);
  on_strand(socket.complete);
}

BOOST_FIXTURE_TEST_CASE(on_the_strand_shutdown_now_fires_a_cancel_after_before_it_returns,
                        connection) {
  socket.async_write(scheduler.cancel_after(1h, [](error_code) {}));
  on_strand([&] {
    scheduler.shutdown_now();
    BOOST_TEST(socket.cancellations == 1);
  });
  on_strand(socket.complete);
}

asio::awaitable<int> answer(fixture& with, bool fails) {
  co_await with.scheduler.async_sleep(5s, asio::use_awaitable);
  if (fails)
    throw boost::system::system_error{asio::error::eof};
  co_return 42;
}

int_coroutine parent(connection& with, bool fails, coroutine child) {
  return [&with, fails, child = std::move(child)](run_context&) -> asio::awaitable<int> {
    takt::scope tasks{with.scheduler, {.executor = with.strand}};
    tasks.submit(child);
    co_return co_await tasks.run_while(answer(with, fails));
  };
}

BOOST_AUTO_TEST_CASE(run_while_passes_a_result_or_an_exception_on_once_the_tasks_are_done) {
  for (const bool fails : {false, true}) {
    connection with;
    const auto task =
        with.scheduler.submit(parent(with, fails, with.slow_to_stop()), {.executor = with.strand});
    with.time.advance(7s - 1ns);
    BOOST_TEST(task.state() == task_state::running);
    with.time.advance(1ns);
    BOOST_TEST(with.timeline() == "7");
    BOOST_TEST(code_of(error_of(task)) == (fails ? error_code{asio::error::eof} : success));
    BOOST_TEST((fails || task.get() == 42));
  }
}

BOOST_FIXTURE_TEST_CASE(the_wait_of_run_while_cannot_be_cancelled, connection) {
  const auto task = scheduler.submit(parent(*this, false, slow_to_stop()), {.executor = strand});
  for (int second = 1; second <= 2; ++second) {
    time.advance(1s);
    task.cancel();
    poll();
    BOOST_TEST(task.state() == task_state::running);
  }
  time.advance(1s);
  BOOST_TEST(timeline() == "3");
  BOOST_TEST(task.state() == task_state::cancelled);
}

BOOST_FIXTURE_TEST_CASE(a_task_that_joins_during_the_wait_is_cancelled, connection) {
  takt::scope tasks{scheduler, {.executor = strand}};
  tasks.submit(slow_to_stop());
  completion done;
  asio::co_spawn(strand, tasks.run_while(scheduler.async_sleep(5s, asio::use_awaitable)),
                 into(done));
  time.advance(6s);
  BOOST_TEST(tasks.schedule_at_fixed_rate(0s, 1s, noting()).state() == task_state::cancelled);
  time.advance(1min);
  check_once(done, success, 7s);
  BOOST_TEST(tasks.schedule(1s, nothing()).state() == task_state::waiting);
}

BOOST_AUTO_TEST_SUITE_END()
