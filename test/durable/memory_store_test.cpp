#include "store_conformance.hpp"

#include <takt/memory_store.hpp>

BOOST_AUTO_TEST_SUITE(memory_store)

using namespace takt_test;

BOOST_AUTO_TEST_CASE(conforms) {
  const takt::memory_store original;
  check_store([&] { return std::make_unique<takt::memory_store>(original); });
}

BOOST_AUTO_TEST_CASE(an_outage_reaches_every_copy_and_no_other_store) {
  takt::memory_store original;
  const store_client copy{std::make_unique<takt::memory_store>(original), "app"};
  const store_client unrelated{std::make_unique<takt::memory_store>(), "app"};
  BOOST_TEST(copy.write(0, {"job", 1}));
  original.set_reachable(false);
  check_fails([&] { (void)copy.load(); }, takt::durable_errc::store_unreachable, "memory_store");
  BOOST_TEST(unrelated.load().empty());
  original.set_reachable(true);
  BOOST_TEST(copy.load().size() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
