#include <takt/stats.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <cstdint>
#include <random>
#include <utility>
#include <vector>

BOOST_AUTO_TEST_SUITE(lateness_histogram)

using takt::duration;

struct histogram {
  void record(duration lateness) { takt::detail::record(stats, lateness); }

  takt::lateness_stats summary() {
    takt::detail::update_percentiles(stats);
    return stats;
  }

  takt::lateness_stats stats;
};

BOOST_AUTO_TEST_CASE(an_empty_histogram_reports_zero) {
  const auto summary = histogram{}.summary();
  BOOST_TEST(summary.p50.count() == 0);
  BOOST_TEST(summary.p999.count() == 0);
  BOOST_TEST(summary.max.count() == 0);
}

BOOST_AUTO_TEST_CASE(a_single_value_of_any_size_is_reported_exactly) {
  for (duration value = duration::max(); value.count() != 0; value /= 3) {
    histogram counts;
    counts.record(value);
    BOOST_TEST(counts.summary().p50.count() == value.count());
    BOOST_TEST(counts.summary().max.count() == value.count());
  }
}

BOOST_AUTO_TEST_CASE(percentiles_are_never_low_and_at_most_an_eighth_high) {
  for (unsigned bits = 1; bits < 63; ++bits) {
    std::mt19937_64 random{bits};
    histogram counts;
    std::vector<duration> values(1000);
    for (duration& value : values) {
      const std::uint64_t end = std::uint64_t{2} << random() % bits;
      value = duration{static_cast<duration::rep>(random() % end)};
      counts.record(value);
    }
    std::ranges::sort(values);
    const auto summary = counts.summary();
    for (const auto& [reported, exact] : {std::pair{summary.p50, values[499]},
                                          {summary.p90, values[899]},
                                          {summary.p99, values[989]},
                                          {summary.p999, values[998]}}) {
      BOOST_CHECK_GE(reported.count(), exact.count());
      BOOST_CHECK_LE(reported.count(), exact.count() + exact.count() / 8);
    }
    BOOST_TEST(summary.max.count() == values.back().count());
  }
}

BOOST_AUTO_TEST_SUITE_END()
