// takt in shared libraries with hidden visibility, each of which has its own statics.

#include "library.hpp"
#include "support/sync_support.hpp"

BOOST_AUTO_TEST_SUITE(shared_libraries)

using namespace sync_support;

// The library that makes the scheduler, the one that makes its tasks, and the one that waits.
void for_each_combination(const std::function<void(library, library, library)>& test) {
  const auto both = {first_library(), second_library()};
  for (const library& maker : both)
    for (const library& submitter : both)
      for (const library& waiter : both)
        test(maker, submitter, waiter);
}

BOOST_AUTO_TEST_CASE(a_cached_pool_grows_while_a_task_blocks) {
  for_each_combination([](library maker, library submitter, library waiter) {
    const auto s = maker.make(takt::threads::cached());
    bool ran = false;
    waiter.get(submitter.submit(
        *s, [&] { ran = waiter.wait_for(submitter.submit(*s, nothing), patience); }));
    BOOST_REQUIRE(ran);
  });
}

BOOST_AUTO_TEST_CASE(a_certain_deadlock_is_seen) {
  for_each_combination([](library maker, library submitter, library waiter) {
    for (const bool for_itself : {false, true}) {
      const auto s = maker.make(takt::threads::fixed(for_itself ? 2 : 1));
      gate submitted;
      bool threw = false;
      takt::task<> outer;
      outer = submitter.submit(*s, [&] {
        submitted.blocker()();
        const auto awaited = for_itself ? outer : submitter.submit(*s, nothing);
        threw = reports_deadlock([&] { waiter.wait_for(awaited, patience); });
      });
      submitted.open();
      waiter.get(outer);
      BOOST_REQUIRE(threw);
    }
  });
}

BOOST_AUTO_TEST_CASE(a_task_may_destroy_its_scheduler) {
  for_each_combination([](library maker, library submitter, library destroyer) {
    auto s = maker.make(takt::threads::fixed(2));
    gate submitted;
    const auto task = submitter.submit(*s, [&] {
      submitted.blocker()();
      destroyer.destroy(s);
    });
    submitted.open();
    BOOST_REQUIRE(destroyer.wait_for(task, patience));
  });
}

BOOST_AUTO_TEST_CASE(exceptions_are_caught_by_type_in_another_module) {
  const library thrower = second_library();
  gate busy;
  const auto s = first_library().make(takt::threads::single());
  thrower.submit(*s, busy.blocker());
  const auto task = thrower.submit(*s, nothing);
  task.cancel();
  busy.open();
  BOOST_CHECK_THROW(thrower.get(task), takt::cancelled_error);
  s->shutdown();
  BOOST_CHECK_THROW(thrower.submit(*s, nothing), takt::rejected_error);
  BOOST_TEST(s->await_termination(patience));
}

BOOST_AUTO_TEST_SUITE_END()
