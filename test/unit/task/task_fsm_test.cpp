// Every event in every phase, as a table; and what must hold in every state that can be reached.

#include <takt/detail/task/task_fsm.hpp>

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

BOOST_AUTO_TEST_SUITE(task_state_machine)

using takt::task_state;
using takt::detail::action;
using takt::detail::phase;
using takt::detail::stop_reason;
using takt::detail::task_fsm;

template <auto Event, auto... Facts>
action send(task_fsm& task) {
  return (task.*Event)(Facts...);
}

// A cell is the action and then the new phase, or `..` if the event is refused.
//   Actions: n none, e enqueue, p park, s request_stop, f finish
//   Phases:  Q queued, D dispatched, P paused, R running, C completing, X cancel_pending,
//            Y cancelling, Z done
constexpr std::string_view action_letters = ".nepsf";
constexpr std::string_view phase_letters = "QDPRCXYZ";

struct row {
  const char* name;
  action (*event)(task_fsm&);
  std::string_view one_shot;
  std::string_view series;
};

using f = task_fsm;
// clang-format off
const std::vector<row> table{
  //                                                        Q  D  P  R  C  X  Y  Z     Q  D  P  R  C  X  Y  Z
  {"dispatch",          send<&f::on_dispatch>,              "pD .. .. .. .. .. .. ..", "pD .. .. .. .. .. .. .."},
  {"not due",           send<&f::on_not_due>,               "eQ eQ .. .. .. .. .. ..", "eQ eQ .. .. .. .. .. .."},
  {"start",             send<&f::on_start>,                 "pR pR .. .. .. .. .. ..", "pR pR .. .. .. .. .. .."},
  {"timeout",           send<&f::on_timeout>,               ".. .. .. sR .. .. .. ..", ".. .. .. sR .. .. .. .."},
  {"suspend",           send<&f::on_suspend>,               ".. .. .. nR .. .. .. ..", ".. .. .. nR .. .. .. .."},
  {"run end",           send<&f::on_run_end, true>,         ".. .. .. eQ .. .. .. ..", ".. .. .. eQ .. .. .. .."},
  {"last run end",      send<&f::on_run_end, false>,        ".. .. .. fC .. .. .. ..", ".. .. .. fC .. .. .. .."},
  {"done",              send<&f::on_done>,                  "nZ .. .. nZ nZ .. nZ ..", "nZ .. .. nZ nZ .. nZ .."},
  {"cancel",            send<&f::on_cancel>,                "fY fY fY sR .. fY .. ..", "fY fY fY sR .. fY .. .."},
  {"reschedule",        send<&f::on_reschedule>,            "eQ eQ pP .. .. .. .. ..", "eQ eQ pP nR .. .. .. .."},
  {"run now",           send<&f::on_run_now, false>,        "eQ eQ pP .. .. .. .. ..", "eQ eQ pP nR .. .. .. .."},
  {"run now, due",      send<&f::on_run_now, true>,         "nQ nD nP .. .. .. .. ..", "nQ nD nP nR .. .. .. .."},
  {"pause",             send<&f::on_pause>,                 "pP pP .. .. .. .. .. ..", "pP pP .. nR .. .. .. .."},
  {"resume",            send<&f::on_resume, false>,         ".. .. eQ .. .. .. .. ..", ".. .. eQ .. .. .. .. .."},
  {"resume, due",       send<&f::on_resume, true>,          ".. .. eQ .. .. .. .. ..", ".. .. eQ .. .. .. .. .."},
  {"cancel all",        send<&f::on_cancel_all>,            "fX fX fX sR .. .. .. ..", "fX fX fX sR .. .. .. .."},
  {"no more runs",      send<&f::on_no_more_runs>,          "fX fX fX nR .. .. .. ..", "fX fX fX nR .. .. .. .."},
  {"shutdown",          send<&f::on_shutdown, false, false>,"fX fX fX .. .. .. .. ..", "fX fX fX nR .. .. .. .."},
  {"shutdown, due",     send<&f::on_shutdown, true, false>, ".. .. fX .. .. .. .. ..", "fX fX fX nR .. .. .. .."},
  {"shutdown, kept",    send<&f::on_shutdown, false, true>, ".. .. fX .. .. .. .. ..", ".. .. fX .. .. .. .. .."},
  {"shutdown, both",    send<&f::on_shutdown, true, true>,  ".. .. fX .. .. .. .. ..", ".. .. fX .. .. .. .. .."},
  {"pool closing",      send<&f::on_pool_closing, false>,   "fX fX fX sR .. .. .. ..", "fX fX fX sR .. .. .. .."},
  {"pool closing, due", send<&f::on_pool_closing, true>,    "nQ nD fX sR .. .. .. ..", "fX fX fX sR .. .. .. .."}};
// clang-format on

// The shortest way to each phase, in the order of the table's columns.
std::array<task_fsm, 8> one_in_each_phase(bool is_series) {
  const task_fsm fresh{is_series};
  std::array tasks{fresh, fresh, fresh, fresh, fresh, fresh, fresh, fresh};
  tasks[1].on_dispatch();
  tasks[2].on_pause();
  tasks[3].on_start();
  tasks[4].on_start();
  tasks[4].on_run_end(false);
  tasks[5].on_cancel_all();
  tasks[6].on_cancel();
  tasks[7].on_done();
  return tasks;
}

std::string cell_for(task_fsm& task, const row& entry) {
  const action next = entry.event(task);
  if (next == action::refuse)
    return "..";
  return {action_letters[static_cast<std::size_t>(next)],
          phase_letters[static_cast<std::size_t>(task.current())]};
}

std::vector<task_fsm> reachable_states() {
  std::vector found{task_fsm{false}, task_fsm{true}};
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const row& entry : table) {
      task_fsm next = found[i];
      entry.event(next);
      if (std::ranges::find(found, next) == found.end())
        found.push_back(next);
    }
  }
  return found;
}

task_fsm running_series() {
  return one_in_each_phase(true)[3];
}

BOOST_AUTO_TEST_CASE(each_event_in_each_phase_does_what_the_table_says) {
  for (const row& entry : table) {
    for (const bool is_series : {false, true}) {
      std::string cells;
      for (task_fsm task : one_in_each_phase(is_series))
        cells += (cells.empty() ? "" : " ") + cell_for(task, entry);
      BOOST_CHECK_MESSAGE(cells == (is_series ? entry.series : entry.one_shot),
                          entry.name << (is_series ? ", series: " : ", one-shot: ") << cells);
    }
  }
}

BOOST_AUTO_TEST_CASE(in_every_state_a_refusal_changes_nothing_and_the_action_fits_the_phase) {
  const auto states = reachable_states();
  BOOST_TEST(states.size() > 16U);
  for (const task_fsm before : states) {
    for (const row& entry : table) {
      task_fsm after = before;
      const std::string cell = cell_for(after, entry);
      BOOST_TEST_INFO_SCOPE(entry.name << " gave " << cell);
      BOOST_REQUIRE(cell != ".." || after == before);
      BOOST_REQUIRE(cell[0] == 'n' ||
                    std::string_view{".. eQ pD pP pR sR fC fX fY"}.find(cell) != std::string::npos);
      BOOST_REQUIRE(before.current() < phase::completing || after.current() >= before.current());
    }
  }
}

BOOST_AUTO_TEST_CASE(in_every_state_no_run_begins_after_a_cancel) {
  for (task_fsm task : reachable_states()) {
    const bool returns_true = task.has_next_run();
    task.on_cancel();
    BOOST_REQUIRE(!task.has_next_run());
    task.on_run_end(true);
    BOOST_REQUIRE(task.on_start() == action::refuse);
    if (returns_true && task.current() == phase::completing)
      BOOST_REQUIRE(task.final_outcome(task_state::failed, false) == task_state::cancelled);
  }
}

BOOST_AUTO_TEST_CASE(calls_during_a_run_take_effect_when_it_ends) {
  task_fsm task = running_series();
  task.on_pause();
  BOOST_CHECK(task.on_pause() == action::refuse);
  task.on_run_now(false);
  task.on_reschedule();
  task.on_timeout();
  BOOST_TEST(task.was_rescheduled());
  BOOST_CHECK(task.on_run_end(true) == action::park);
  BOOST_CHECK(task.stop() == stop_reason::none && !task.was_rescheduled());
  BOOST_CHECK(task.on_reschedule() == action::none); // The extra run keeps its place.

  task_fsm overdue = task;
  task.on_resume(false);
  overdue.on_resume(true);
  BOOST_TEST(task.wants_extra_run());
  BOOST_TEST(!overdue.wants_extra_run());
  task.on_start();
  BOOST_TEST(!task.wants_extra_run());
}

BOOST_AUTO_TEST_CASE(a_resume_during_a_run_undoes_the_pause) {
  task_fsm task = running_series();
  task.on_pause();
  BOOST_CHECK(task.on_resume(false) == action::none);
  BOOST_CHECK(task.on_run_end(true) == action::enqueue);
}

BOOST_AUTO_TEST_CASE(a_shutdown_makes_a_run_the_last_but_leaves_its_outcome) {
  for (const bool is_kept_but_paused : {false, true}) {
    task_fsm task = running_series();
    if (is_kept_but_paused)
      task.on_pause();
    task.on_shutdown(false, is_kept_but_paused);
    BOOST_CHECK(task.stop() == stop_reason::none && !task.has_next_run());
    task.on_cancel();
    BOOST_CHECK(task.on_run_end(true) == action::finish);
    BOOST_TEST(task.final_outcome(task_state::failed, false) == task_state::failed);
    BOOST_TEST(task.final_outcome(task_state::completed, true) == task_state::cancelled);
  }
}

BOOST_AUTO_TEST_CASE(a_closing_pool_waits_for_a_due_one_shot_until_it_suspends) {
  task_fsm task{false};
  task.on_pool_closing(true);
  task.on_start();
  BOOST_TEST(task.blocks_pool_stop());
  BOOST_CHECK(task.on_timeout() == action::refuse);
  BOOST_CHECK(task.on_suspend() == action::request_stop);
  BOOST_TEST(!task.blocks_pool_stop());
}

BOOST_AUTO_TEST_SUITE_END()
