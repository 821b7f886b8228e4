// Where `cancel_after` emits, whose memory it uses, and how it combines with other tokens.

#include "support/async_support.hpp"
#include "support/counting_allocator.hpp"

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/compose.hpp>
#include <boost/asio/io_context_strand.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_future.hpp>
#if BOOST_VERSION >= 108600
#include <boost/asio/cancel_after.hpp>
#endif

#include <concepts>
#include <future>

BOOST_FIXTURE_TEST_SUITE(timeout_strands, async_support::fixture)

using namespace async_support;

using erased_handler = asio::any_completion_handler<void(error_code)>;

// Like several of Beast's operations, it names no executor, and forgets a cancellation that comes
// between its steps.
struct stepwise {
  struct anonymous {
    void operator()(auto handler) const {
      const auto shared = std::make_shared<decltype(handler)>(std::move(handler));
      self->begin_step = [target = self, shared] {
        asio::get_associated_cancellation_slot(*shared).assign(
            [target](asio::cancellation_type) { target->on_cancel(); });
      };
      self->begin_step();
    }

    stepwise* self;
  };

  struct named : anonymous {
    using executor_type = asio::any_io_executor;
    [[nodiscard]] executor_type get_executor() const { return self->executor; }
  };

  template <class Initiation>
  void start(auto&& token) {
    asio::async_initiate<decltype(token), void(error_code)>(Initiation{this}, token);
  }

  std::function<void()> on_cancel;
  asio::any_io_executor executor{};
  std::function<void()> begin_step{};
};

const auto ignore = [](error_code) {};

template <class Initiation>
void check_every_kind_of_handler(fixture& with) {
  const auto strand = asio::make_strand(with.io);
  const asio::io_context::strand legacy{with.io};
  int on_strand = 0;
  stepwise operation{[&] {
                       if (strand.running_in_this_thread() || legacy.running_in_this_thread())
                         ++on_strand;
                     },
                     with.io.get_executor()};
  const auto check = [&](auto token) {
    on_strand = 0;
    operation.start<Initiation>(std::move(token));
    with.time.advance(1s);
    BOOST_TEST(on_strand == 1);
  };
  const takt::scheduler& s = with.scheduler;
  check(s.cancel_after(1s, asio::bind_executor(strand, ignore)));
  check(s.cancel_after(1s, asio::bind_executor(legacy, ignore)));
  check(s.cancel_after(1s, erased_handler{asio::bind_executor(strand, ignore)}));
  check(asio::bind_executor(strand, s.cancel_after(1s, ignore)));
}

BOOST_AUTO_TEST_CASE(it_emits_on_the_handlers_strand_whatever_its_kind) {
  check_every_kind_of_handler<stepwise::anonymous>(*this);
  check_every_kind_of_handler<stepwise::named>(*this);
}

BOOST_AUTO_TEST_CASE(an_erased_handler_without_an_executor_gets_the_operations_or_an_error) {
  const auto strand = asio::make_strand(io);
  int on_strand = 0;
  stepwise operation{[&] { on_strand += strand.running_in_this_thread() ? 1 : 0; }, strand};
  operation.start<stepwise::named>(scheduler.cancel_after(1s, erased_handler{ignore}));
  time.advance(1s);
  BOOST_TEST(on_strand == 1);
  BOOST_CHECK_THROW(
      operation.start<stepwise::anonymous>(scheduler.cancel_after(1s, erased_handler{ignore})),
      std::logic_error);
}

BOOST_AUTO_TEST_CASE(a_step_that_begins_after_the_timeout_is_cancelled_too) {
  int cancellations = 0;
  stepwise operation{[&] { ++cancellations; }, io.get_executor()};
  operation.start<stepwise::named>(scheduler.cancel_after(1s, ignore));
  time.advance(1min);
  BOOST_TEST(cancellations == 1);
  operation.begin_step();
  time.advance(1min);
  BOOST_TEST(cancellations == 2);
}

// As Beast's HTTP read does, it ignores its own cancellation state.
struct two_steps {
  void operator()(auto& self, error_code error = {}) {
    if (error || steps_begun == 2)
      return self.complete(error);
    if (steps_begun++ == 0)
      return asio::post(std::move(self));
    stalled.async_wait(std::move(self));
  }

  asio::steady_timer& stalled;
  int steps_begun = 0;
};

BOOST_AUTO_TEST_CASE(a_composed_operation_that_misses_it_between_two_steps_gets_it_again) {
  asio::io_context other;
  asio::steady_timer stalled{other, 1h};
  asio::cancellation_signal outside;
  completion done;
  auto token = scheduler.cancel_after(1h, asio::bind_cancellation_slot(outside.slot(), into(done)));
  asio::async_compose<decltype(token), void(error_code)>(two_steps{stalled}, token, stalled);
  outside.emit(asio::cancellation_type::terminal);
  other.poll();
  check_once(done, aborted, 0s);
}

// Stands for a thread that completes the operation just as the emission is being passed on.
struct racing_executor {
  void execute(auto function) const {
    if (const auto winner = std::exchange(*race, nullptr))
      winner();
    function();
  }
  bool operator==(const racing_executor&) const = default;

  std::function<void()>* race;
};

BOOST_AUTO_TEST_CASE(an_emission_that_is_being_forwarded_does_not_keep_the_handlers_memory) {
  takt_test::allocations log;
  std::function<void()> complete;
  int live_at_upcall = -1;
  auto token = scheduler.cancel_after(
      1s, asio::bind_allocator(
              takt_test::counting_allocator<void>{log},
              asio::bind_executor(racing_executor{&complete}, [&] { live_at_upcall = log.live; })));
  asio::async_initiate<decltype(token), void()>(
      [&](auto handler) {
        complete = [shared = std::make_shared<decltype(handler)>(std::move(handler))] {
          std::move (*shared)();
        };
      },
      token);
  time.advance(1s);
  BOOST_TEST(live_at_upcall == 0);
}

BOOST_AUTO_TEST_CASE(it_uses_the_handlers_allocator_and_frees_that_before_the_upcall) {
  const auto allocations_for = [this](bool timed) {
    takt_test::allocations log;
    asio::steady_timer timer{io, 1h};
    auto handler = asio::bind_allocator(takt_test::counting_allocator<void>{log},
                                        [&](error_code) { BOOST_TEST(log.live == 0); });
    if (timed)
      timer.async_wait(scheduler.cancel_after(1s, std::move(handler)));
    else
      timer.async_wait(std::move(handler));
    const int live = log.live;
    time.advance(1s);
    timer.cancel();
    poll();
    return live;
  };
  BOOST_TEST(allocations_for(true) == allocations_for(false) + 1);
}

// ThreadSanitizer is the judge of most of this.
BOOST_AUTO_TEST_CASE(on_a_pool_a_timeout_may_coincide_with_the_completion) {
  takt::scheduler pool{takt::threads::fixed(3), {.max_slack = 0s}};
  asio::steady_timer timer{pool.get_executor()};
  const auto ended_well = [](error_code code) { return !code || code == aborted; };
  for (int round = 0; round < 300; ++round) {
    BOOST_REQUIRE(
        pool.async_sleep(50us, pool.cancel_after(50us, asio::use_future(ended_well))).get());
    timer.expires_after(50us);
    BOOST_REQUIRE(timer.async_wait(pool.cancel_after(50us, asio::use_future(ended_well))).get());
  }
}

BOOST_AUTO_TEST_CASE(it_has_the_return_type_that_beasts_ssl_stream_asks_for) {
  using token = decltype(scheduler.cancel_after(1s, asio::use_awaitable));
  BOOST_TEST((std::same_as<asio::async_result<token, void(error_code, int)>::return_type,
                           asio::awaitable<int>>));
}

#if BOOST_VERSION >= 108600

BOOST_AUTO_TEST_CASE(every_operation_works_with_asios_own_cancel_after) {
  asio::io_context context;
  takt::scheduler real{context.get_executor()};
  takt::scope tasks{real};
  takt::blocking_queue<int> empty{context.get_executor()};
  takt::delay_queue<int> full{context.get_executor(), 1};
  full.put(1, 1h);
  const auto task = tasks.schedule(1h, nothing());
  int left = 8;
  const auto expect_abort = [&](const auto& error, auto... /*value*/) {
    BOOST_TEST(code_of(error) == aborted);
    if (--left == 0)
      task.cancel();
  };
  task.async_wait(asio::cancel_after(1ms, expect_abort));
  tasks.async_join(asio::cancel_after(1ms, expect_abort));
  real.async_sleep(1h, asio::cancel_after(1ms, expect_abort));
  real.async_sleep(1h, real.cancel_after(1h, asio::cancel_after(1ms, expect_abort)));
  real.async_sleep(1h, asio::cancel_after(1ms, real.cancel_after(1h, expect_abort)));
  real.async_shutdown(1h, asio::cancel_after(1ms, expect_abort));
  empty.async_take(asio::cancel_after(1ms, expect_abort));
  full.async_put(2, 0s, asio::cancel_after(1ms, expect_abort));
  context.run();
  BOOST_TEST(left == 0);
}

#endif

BOOST_AUTO_TEST_SUITE_END()
