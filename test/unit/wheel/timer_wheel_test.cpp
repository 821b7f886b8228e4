#include <takt/detail/wheel/timer_wheel.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <set>
#include <tuple>
#include <vector>

BOOST_AUTO_TEST_SUITE(timer_wheel)

using namespace std::chrono_literals;
using takt::duration;
using takt::time_point;
using takt::detail::never;

struct node : takt::detail::timer_node {
  std::uint64_t arrival = 0;
  bool postponed = false; // Its place among its ties is then unspecified.
};

struct in_model_order {
  bool operator()(const node* a, const node* b) const {
    return std::tuple{a->deadline(), a->postponed, a->arrival} <
           std::tuple{b->deadline(), b->postponed, b->arrival};
  }
};

// Applies each operation to the queue and to a sorted set, and fails once they disagree.
struct model {
  explicit model(std::size_t size = 8, std::uint64_t seed = 1) : nodes(size), random(seed) {}

  static void expect(bool holds, const char* rule) {
    if (!holds)
      BOOST_FAIL("broken: " << rule);
  }

  void insert(node& item, time_point deadline, duration slack = {}) {
    item.set_deadline(deadline, slack);
    item.arrival = ++arrivals;
    item.postponed = false;
    remember(item);
    expect(queue.insert(item, now) <= item.latest_deadline(),
           "insert asks for a pass by the limit");
  }

  void leave(node& item) {
    forget(item);
    item.unlink();
    queue.on_count_decreased(sorted.size());
  }

  bool postpone(node& item, time_point deadline, duration slack = {}) {
    const time_point before = item.deadline();
    forget(item);
    const bool moved = queue.postpone(item, deadline, slack);
    expect(item.deadline() == (moved ? deadline : before), "postpone does all or nothing");
    item.postponed |= moved;
    remember(item);
    return moved;
  }

  node* pop() {
    auto* const item = static_cast<node*>(queue.pop(now));
    if (!item)
      return nullptr;
    expect(sorted.contains(item), "only a queued node comes out");
    expect(item->deadline() <= now, "nothing comes out early");
    expect(item->deadline() == (*sorted.begin())->deadline(), "the earliest comes out first");
    expect(item->postponed || item == *sorted.begin(), "ties come out in order of arrival");
    forget(*item);
    queue.on_count_decreased(sorted.size());
    return item;
  }

  std::size_t drain() {
    const std::size_t before = sorted.size();
    while (pop() || queue.advance(now)) {
    }
    expect(sorted.empty() || (*sorted.begin())->deadline() > now, "all that is due comes out");
    expect(queue.next_expiry().wake > now, "a drained queue asks for no immediate pass");
    return before - sorted.size();
  }

  time_point wake() {
    const auto expiry = queue.next_expiry();
    expect(queue.empty() == sorted.empty(), "empty() is exact");
    if (!sorted.empty()) {
      expect(expiry.earliest <= (*sorted.begin())->deadline(), "earliest is a lower bound");
      expect(expiry.wake <= *limits.begin(), "the wake is within every node's limit");
    }
    return expiry.wake;
  }

  // Sleeps from wake to wake as the engine does, until only `never` is left. Counts the wakes.
  std::size_t run_out() {
    std::size_t wakes = 0;
    for (time_point next = wake(); next != never; next = wake(), ++wakes) {
      now = std::max(now, next);
      drain();
    }
    return wakes;
  }

  std::uint64_t below(std::uint64_t end) { return random() % end; }
  node& any_of_first(std::size_t count) { return nodes[static_cast<std::size_t>(below(count))]; }

  // Every power of two is as likely as the next, so that all levels are used.
  duration span(unsigned bits) {
    return duration{static_cast<duration::rep>(below(std::uint64_t{2} << below(bits)))};
  }

  time_point some_deadline(unsigned bits) {
    const node& other = any_of_first(nodes.size());
    switch (below(16)) {
    case 0:
      return never;
    case 1:
      return now;
    case 2:
      return now - span(bits);
    case 3:
    case 4:
    case 5:
      return other.is_linked() ? other.deadline() : now + span(bits);
    default:
      return now + span(bits);
    }
  }

  void random_step(unsigned bits) {
    node& item = any_of_first(nodes.size());
    const std::uint64_t choice = below(20);
    if (choice < 14 && !item.is_linked()) {
      insert(item, some_deadline(bits), below(2) == 0 ? span(21) : duration{});
    } else if (choice < 3) {
      leave(item);
    } else if (choice < 9) {
      postpone(item, some_deadline(bits), span(21));
    } else if (choice < 14) {
      pop();
    } else if (choice < 16) {
      queue.advance(now);
    } else if (choice < 18) {
      now += span(bits - 6);
    } else if (choice == 18) {
      if (const time_point next = wake(); next != never)
        now = std::max(now, next);
    } else {
      drain();
    }
    wake();
  }

  void remember(node& item) {
    sorted.insert(&item);
    limits.insert(item.latest_deadline());
  }

  void forget(node& item) {
    sorted.erase(&item);
    limits.erase(limits.find(item.latest_deadline()));
  }

  takt::detail::timer_wheel queue;
  std::vector<node> nodes;
  std::set<node*, in_model_order> sorted;
  std::multiset<time_point> limits;
  std::mt19937_64 random;
  std::uint64_t arrivals = 0;
  time_point now{1000h};
};

BOOST_AUTO_TEST_CASE(random_operations_agree_with_a_sorted_model) {
  for (std::uint64_t seed = 0; seed < 36; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      model m{std::size_t{4} << seed % 4 * 2, seed};
      const auto bits = static_cast<unsigned>(14 + seed);
      for (int step = 0; step < 1200; ++step)
        m.random_step(bits);
      m.run_out();
      BOOST_CHECK(m.sorted.empty() || (*m.sorted.begin())->deadline() == never);
    }
  }
}

BOOST_AUTO_TEST_CASE(large_slots_keep_their_order_while_they_cascade_in_batches) {
  for (const unsigned bits : {10U, 15U, 19U, 25U, 33U}) {
    BOOST_TEST_CONTEXT("all within 2^" << bits << " ns") {
      model m{3000, bits};
      const time_point start = m.now + duration{std::int64_t{40} << std::max(bits, 22U)};
      const auto in_crowd = [&] {
        return start + duration{static_cast<duration::rep>(m.below(256) << (bits - 8))};
      };
      for (node& item : m.nodes)
        m.insert(item, in_crowd());
      // Ties keep arriving and leaving between the pieces.
      for (int piece = 0; piece < 300 && m.wake() != never; ++piece) {
        m.now = std::max(m.now, m.wake());
        m.queue.advance(m.now);
        m.pop();
        for (int change = 0; change < 4; ++change) {
          node& item = m.any_of_first(m.nodes.size());
          if (item.is_linked() && (change != 0 || !m.postpone(item, in_crowd())))
            m.leave(item);
          if (!item.is_linked())
            m.insert(item, in_crowd());
        }
      }
      m.run_out();
      BOOST_TEST(m.sorted.empty());
    }
  }
}

BOOST_AUTO_TEST_CASE(ticks_of_every_size_come_out_sorted_with_their_ties_in_order) {
  constexpr std::int64_t tick = std::int64_t{1} << takt::detail::tick_bits;
  for (const std::size_t each : {4U, 5U, 64U, 1024U, 1025U}) {
    BOOST_TEST_CONTEXT(each << " nodes to a tick") {
      const std::size_t ticks = each > 64 ? 2 : 20;
      model m{each * ticks, each};
      m.now = time_point{duration{tick << 30}};
      for (std::size_t i = 0; i < m.nodes.size(); ++i) {
        const auto start = static_cast<std::int64_t>(i % ticks + 1) * tick;
        const time_point fresh = m.now + duration{start + static_cast<std::int64_t>(m.below(tick))};
        m.insert(m.nodes[i], i >= ticks && m.below(4) == 0 ? m.nodes[i - ticks].deadline() : fresh);
      }
      m.now += 1s;
      BOOST_TEST(m.drain() == m.nodes.size());
    }
  }
}

BOOST_AUTO_TEST_CASE(a_node_that_joins_a_tick_after_it_was_sorted_finds_its_place) {
  model m{400};
  for (std::size_t i = 0; i < 300; ++i)
    m.insert(m.nodes[i], m.now + duration{m.below(200'000)});
  m.now += 20us;
  m.drain();
  for (std::size_t i = 300; i < 400; ++i)
    m.insert(m.nodes[i], m.now + duration{m.below(200'000)});
  m.run_out();
  BOOST_TEST(m.sorted.empty());
}

// As under virtual time, when each task submits another and one more waits just after them.
BOOST_AUTO_TEST_CASE(nodes_that_keep_joining_a_due_tick_go_behind_their_ties) {
  model m{50};
  m.now = time_point{duration{std::int64_t{1} << 50}} + 5us;
  m.insert(m.nodes[0], m.now + 1us);
  for (node& item : m.nodes)
    if (!item.is_linked())
      m.insert(item, m.now);
  m.queue.advance(m.now);
  for (int step = 0; step < 500; ++step) {
    node* const item = m.pop();
    BOOST_REQUIRE(item);
    m.insert(*item, step % 70 == 0 ? m.now - 1us : m.now);
    BOOST_CHECK(m.wake() <= m.now);
  }
  BOOST_TEST(m.drain() == m.nodes.size() - 1);
}

BOOST_AUTO_TEST_CASE(every_slot_of_the_wheel_can_be_in_use_at_once_and_then_again) {
  using takt::detail::slot_table;
  const auto slots = std::make_unique<slot_table>();
  std::vector<node> nodes(slot_table::level_count * slot_table::slots_per_level);
  const auto place_of = [](std::size_t i) {
    return slot_table::slot_id{static_cast<unsigned>(i / slot_table::slots_per_level),
                               i % slot_table::slots_per_level};
  };
  for (int round = 0; round < 2; ++round) {
    for (std::size_t i = 0; i < nodes.size(); ++i)
      slots->create_slot(place_of(i)).nodes.push_back(nodes[i]);
    BOOST_TEST(slots->used_levels() == slot_table::level_count);
    std::size_t intact = 0;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      intact += &(*slots)[place_of(i)].nodes.front() == &nodes[i] ? 1U : 0U;
      slots->free_slot(place_of(i));
    }
    BOOST_TEST(intact == nodes.size());
    BOOST_TEST(slots->used_levels() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(a_crowd_starts_to_move_down_before_it_is_due) {
  model m{5000};
  const time_point deadline = time_point{duration{std::int64_t{1} << 52}} + 1us;
  for (node& item : m.nodes)
    m.insert(item, deadline);
  BOOST_CHECK(m.wake() < deadline);
  BOOST_TEST(m.run_out() < 20U);
  BOOST_CHECK(m.now == deadline);
}

BOOST_AUTO_TEST_CASE(a_lone_node_is_woken_for_once_at_its_exact_deadline) {
  model m;
  for (unsigned bits = 0; bits < 61; ++bits) {
    const time_point deadline = m.now + duration{(std::int64_t{1} << bits) + 12'345};
    m.insert(m.nodes[0], deadline, 1ms);
    BOOST_CHECK(m.wake() == deadline);
    BOOST_TEST(m.run_out() == 1U);
  }
}

BOOST_FIXTURE_TEST_CASE(a_distant_neighbour_does_not_hold_a_node_back, model) {
  insert(nodes[0], now + 1s, 1ms);
  insert(nodes[1], now + 1s + 2ms, 1ms);
  BOOST_CHECK(wake() == now + 1s);
}

BOOST_FIXTURE_TEST_CASE(neighbours_within_their_slack_share_one_wake, model) {
  const time_point first = now + 1s;
  insert(nodes[0], first, 1ms);
  insert(nodes[1], first + 300us, 1ms);
  insert(nodes[2], first + 600us, 1ms);
  BOOST_TEST(run_out() == 1U);
  BOOST_CHECK(now == first + 600us);
}

BOOST_FIXTURE_TEST_CASE(neighbours_without_slack_get_a_wake_each, model) {
  insert(nodes[0], now + 1s);
  insert(nodes[1], now + 1s + 1ns);
  insert(nodes[2], now + 1s + 600us);
  BOOST_TEST(run_out() == 3U);
}

BOOST_FIXTURE_TEST_CASE(never_asks_for_no_wake_and_stays_queued, model) {
  insert(nodes[0], never, 1ms);
  BOOST_CHECK(nodes[0].latest_deadline() == never);
  BOOST_CHECK(wake() == never);
  now += std::chrono::years{200};
  BOOST_TEST(drain() == 0U);
  BOOST_TEST(!queue.empty());
}

BOOST_AUTO_TEST_CASE(past_deadlines_in_any_order_come_out_sorted) {
  model m{2000};
  m.insert(m.nodes.back(), time_point::min());
  for (node& item : m.nodes)
    if (!item.is_linked())
      m.insert(item, m.now - m.span(45));
  BOOST_TEST(m.drain() == m.nodes.size());
}

BOOST_AUTO_TEST_CASE(overdue_nodes_that_come_and_go_in_any_order_come_out_sorted) {
  for (const std::uint64_t distinct : {3U, 200U, 1'000'000U}) {
    model m{1500, distinct};
    m.insert(m.nodes.back(), m.now + 1h); // So that the wheel cannot move its cursor back for them.
    for (int step = 0; step < 6000; ++step) {
      node& item = m.any_of_first(m.nodes.size() - 1);
      if (!item.is_linked())
        m.insert(item, m.now - 1s - duration{m.below(distinct)});
      else if (step % 2 == 0)
        m.leave(item);
      else
        BOOST_REQUIRE(m.pop());
      m.wake();
    }
    m.drain();
    BOOST_TEST(m.sorted.size() == 1U);
  }
}

BOOST_FIXTURE_TEST_CASE(postpone_moves_only_a_distant_node_and_only_later, model) {
  insert(nodes[0], now + 1us);
  insert(nodes[1], now + 10s);
  BOOST_TEST(!postpone(nodes[0], now + 30s));
  BOOST_TEST(!postpone(nodes[1], now + 9s));
  BOOST_TEST(postpone(nodes[1], now + 20s));
  now += 20s - 1ns;
  BOOST_TEST(drain() == 1U);
  now += 1ns;
  BOOST_TEST(drain() == 1U);
}

BOOST_FIXTURE_TEST_CASE(postpone_refuses_to_bring_a_limit_forward, model) {
  insert(nodes[0], now + 10s, 1ms);
  BOOST_TEST(!postpone(nodes[0], now + 10s + 1us));
}

BOOST_AUTO_TEST_CASE(for_each_visits_every_node_once_and_may_take_it_out) {
  model m{500};
  m.insert(m.nodes[0], m.now + 1h);
  for (node& item : m.nodes)
    if (!item.is_linked())
      m.insert(item, m.some_deadline(50));
  std::size_t visits = 0;
  m.queue.for_each([&](takt::detail::timer_node& item) {
    ++visits;
    item.unlink();
  });
  BOOST_TEST(visits == m.nodes.size());
  BOOST_TEST(m.queue.empty());
}

BOOST_AUTO_TEST_CASE(a_shared_wake_leaves_time_for_its_backlog_before_a_tight_deadline) {
  model m{2001};
  for (std::size_t i = 1; i < m.nodes.size(); ++i)
    m.insert(m.nodes[i], m.now + 1ms + duration{i}, 1ms);
  const time_point tight = m.now + 1900us;
  m.insert(m.nodes[0], tight);
  const auto next = m.queue.next_expiry();
  BOOST_TEST((next.earliest == m.now + 1ms + 1ns));
  BOOST_TEST((next.wake < tight - 100us));
}

BOOST_AUTO_TEST_CASE(a_node_inserted_out_of_order_keeps_its_wake_when_the_one_ahead_leaves) {
  const takt::time_point now{takt::duration{1 << 20}}; // The start of a tick.
  takt::detail::timer_wheel queue;
  takt::detail::timer_node leaver;
  takt::detail::timer_node overdue;
  takt::detail::timer_node latest;
  leaver.set_deadline(now + 2us);
  overdue.set_deadline(now + 1us);
  latest.set_deadline(now + 3us);
  queue.insert(leaver, now);
  queue.advance(now);
  queue.insert(overdue, now);
  leaver.unlink();
  queue.insert(latest, now);
  BOOST_CHECK(queue.next_expiry().wake == now + 1us);
  overdue.unlink();
  latest.unlink();
}

BOOST_AUTO_TEST_SUITE_END()
