#pragma once

// A fleet of replicas, a network and a store, on one simulated clock and one seed. It only records
// what happens; simulation_test.cpp judges that.

#include "durable/replica.hpp"
#include "support/rng.hpp"

#include <takt/every.hpp>
#include <takt/memory_store.hpp>

#include <array>
#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace takt_test::simulation {

using namespace std::chrono_literals;
using namespace takt::detail::durable;
using takt::duration;
using takt::store_time;
using takt::time_point;

inline constexpr duration lease = 6s;

struct faults {
  bool crashes = false;
  bool freezes = false;
  bool lost_replies = false; ///< And requests that arrive after their caller has given up.
  bool outages = false;
  bool clock_steps = false;
  bool deploys = false; ///< Clean restarts, some of which change the schedule of "changing".
};

struct body_run {
  claim granted;
  time_point began;
  store_time latest_store_time; ///< The most that the store's clock had shown when it began.
  time_point ended = time_point::max();
  std::optional<takt::job_outcome> outcome{}; ///< Empty after a crash.
  bool was_frozen = false;
};

struct stored_write {
  time_point time;
  store_time latest_store_time;
  takt::job_record before;
  takt::job_record after;
};

class fleet {
public:
  fleet(std::uint64_t seed, faults enabled) : random_(seed), faults_(enabled) {}

  /// Two minutes with faults, one without, and a clean shutdown.
  void run() {
    for (node& member : nodes_)
      start(member);
    for (duration time = 5s; time < 120s; time += up_to(16s))
      after(time, [this] { inject_fault(); });
    advance(120s);
    faults_ = {};
    advance(30s);
    healed_at = now_;
    advance(40s);
    for (node& member : nodes_)
      shut_down(member, 60s, false);
    advance(70s);
  }

  std::vector<body_run> runs;
  std::vector<stored_write> writes;
  std::map<std::string, takt::job_record> records;
  std::vector<error_report> reports;
  std::map<std::string, time_point> crashes; ///< By holder.
  std::vector<std::pair<time_point, time_point>> outages;
  time_point healed_at{};

private:
  struct process {
    process(const std::string& name, std::uint64_t seed) : protocol(name, lease, seed) {}

    replica protocol;
    std::map<std::string, std::size_t> bodies; // Indexes into `runs`.
    time_point frozen_until{};
    time_point next_step = time_point::max();
  };

  struct node {
    std::shared_ptr<process> live;
    time_point cut_off_until{};
  };

  duration up_to(duration limit) { return 1ms * random_.below(limit / 1ms + 1); }

  void after(duration delay, std::function<void()> event) {
    events_.emplace(now_ + delay, std::move(event));
  }

  void advance(duration span) {
    const time_point end = now_ + span;
    while (!events_.empty() && events_.begin()->first <= end) {
      const auto event = events_.extract(events_.begin());
      now_ = event.key();
      event.mapped()();
    }
    now_ = end;
  }

  // An event inside a process: it is dropped if that dies, and waits while it is frozen.
  void inside(node& member, duration delay, std::function<void(process&)> event) {
    after(delay, [&, event = std::move(event), weak = std::weak_ptr{member.live}] {
      const auto self = weak.lock();
      if (self && self->frozen_until > now_)
        return inside(member, self->frozen_until - now_ + up_to(2ms), event);
      if (self) {
        event(*self);
        step(member, *self);
      }
    });
  }

  store_time read_store_clock() {
    const store_time time = std::chrono::sys_days{2030y / 1 / 1} + clock_offset_ +
                            std::chrono::floor<std::chrono::microseconds>(now_.time_since_epoch());
    latest_store_time_ = std::max(latest_store_time_, time);
    return time;
  }

  void start(node& member) {
    member.live = std::make_shared<process>("node", random_.below(UINT64_MAX));
    const auto declare = [&](job_definition job, std::chrono::seconds period) {
      job.schedule = takt::every{period}.id();
      job.next_after = [period](auto time) { return takt::every{period}.next_after(time); };
      BOOST_VERIFY(member.live->protocol.declare(std::make_shared<job_definition>(job), now_));
    };
    declare({.name = "at most once"}, 3s);
    declare({.name = "at least once", .is_repeatable = true, .max_recoveries = 1000}, 5s);
    declare({.name = "long", .is_repeatable = true, .max_recoveries = 1000}, 10s);
    declare({.name = "retried", .max_attempts = 3, .first_backoff = 1s, .max_backoff = 4s}, 7s);
    declare({.name = "changing", .jitter = 500ms}, period_);
    inside(member, {}, [](process&) {});
  }

  void shut_down(node& member, duration grace, bool restarts) {
    inside(member, {}, [&, grace, restarts](process& self) {
      const auto exit = [&, restarts](const reply&) {
        if (std::exchange(member.live, nullptr) && restarts)
          after(up_to(8s), [&] { start(member); });
      };
      self.protocol.submit({request_kind::shutdown, {}, grace, exit}, now_);
    });
  }

  void inject_fault() {
    node& member = nodes_.at(random_.below(nodes_.size()));
    const int kind = random_.below(6);
    if (!member.live)
      return;
    if (kind == 0 && faults_.crashes) {
      for (const auto& [name, index] : member.live->bodies)
        runs[index].ended = now_;
      crashes[member.live->protocol.context().holder] = now_;
      member.live = nullptr;
      after(up_to(4s), [&] { start(member); });
    } else if (kind == 1 && faults_.freezes) {
      member.live->frozen_until = now_ + up_to(3 * lease);
      for (const auto& [name, index] : member.live->bodies)
        runs[index].was_frozen = true;
    } else if (kind == 2 && faults_.outages) {
      member.cut_off_until = now_ + up_to(3 * lease);
    } else if (kind == 3 && faults_.outages) {
      outages.emplace_back(now_, now_ + up_to(3 * lease));
    } else if (kind == 4 && faults_.clock_steps) {
      clock_offset_ += 1s * (random_.one_in(2) ? random_.below(100) : -random_.below(4));
    } else if (kind == 5 && faults_.deploys) {
      period_ = 1s * (2 + random_.below(3));
      for (node& each : nodes_)
        if (!random_.one_in(4))
          after(up_to(5s), [&] { shut_down(each, up_to(lease), true); });
    }
  }

  call_result serve(const next_call& call) {
    const store_time time = read_store_clock();
    call_result result = make_call(store_, {"app", {}, time}, call);
    for (std::size_t i = 0; i < call.writes.size(); ++i) {
      const takt::job_record& record = call.writes[i].record;
      if (std::get<std::vector<bool>>(result)[i])
        writes.push_back(
            {now_, latest_store_time_, std::exchange(records[record.name], record), record});
    }
    return result;
  }

  void send(node& member, const next_call& call) {
    const bool is_down =
        member.cut_off_until > now_ ||
        std::ranges::any_of(outages, [&](auto span) { return span.second > now_; });
    const bool is_lost = faults_.lost_replies && random_.one_in(12);
    const duration there = up_to(10ms);
    const auto result = std::make_shared<call_result>(
        takt::durable_error{takt::durable_errc::store_unreachable, "simulated"});
    if (is_lost && !is_down)
      after(random_.one_in(2) ? there : up_to(lease), [this, call] { serve(call); });
    else if (!is_down)
      after(there, [this, call, result] { *result = serve(call); });
    inside(member, there + up_to(is_down && random_.one_in(2) ? lease / 3 : 10ms),
           [this, result](process& self) { self.protocol.end_call(std::move(*result), now_); });
  }

  void end_body(node& member, duration delay, std::size_t index, takt::job_outcome outcome) {
    inside(member, delay, [=, this](process& self) {
      if (runs[index].outcome)
        return;
      runs[index].outcome = outcome;
      runs[index].ended = now_;
      self.bodies.erase(runs[index].granted.job->name);
      self.protocol.end_run(runs[index].granted, {outcome, "simulated"}, now_);
    });
  }

  void begin_body(node& member, process& self, const claim& granted) {
    if (!self.protocol.begin_run(granted, now_))
      return self.protocol.end_run(granted, {}, now_);
    self.bodies[granted.job->name] = runs.size();
    runs.push_back({granted, now_, latest_store_time_});
    end_body(member, up_to(granted.job->name == "long" ? 2 * lease : 1500ms), runs.size() - 1,
             random_.one_in(4) ? takt::job_outcome::failed : takt::job_outcome::succeeded);
  }

  // What the coordinator does after each event.
  void step(node& member, process& self) {
    replica& protocol = self.protocol;
    protocol.check_deadlines(now_);
    if (!protocol.is_calling())
      if (const next_call* const call = protocol.begin_call(now_))
        send(member, *call);
    const outbox out = std::exchange(protocol.out(), {});
    for (const claim& granted : out.starts)
      inside(member, up_to(random_.one_in(30) ? lease : 5ms),
             [&, granted](process& same) { begin_body(member, same, granted); });
    for (const definition_ptr& job : out.stops)
      end_body(member, up_to(lease / 5), self.bodies.at(job->name), takt::job_outcome::interrupted);
    reports.insert(reports.end(), out.reports.begin(), out.reports.end());

    const time_point next = std::min(protocol.next_call_time(), protocol.next_check_time());
    if (next != time_point::max() && (next < self.next_step || self.next_step <= now_)) {
      self.next_step = std::max(next, now_);
      inside(member, self.next_step - now_, [](process&) {});
    }
    for (const auto& [complete, result] : out.replies)
      complete(result);
  }

  rng random_;
  faults faults_;
  time_point now_{};
  std::multimap<time_point, std::function<void()>> events_;
  std::array<node, 3> nodes_;
  takt::memory_store store_;
  std::chrono::seconds clock_offset_{};
  store_time latest_store_time_{};
  std::chrono::seconds period_ = 2s;
};

} // namespace takt_test::simulation
