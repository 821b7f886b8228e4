// Seeded random scripts run on takt::timer and on Asio's timer, and must leave the same log.

#include "support/async_support.hpp"
#include "support/rng.hpp"

#include <boost/asio/steady_timer.hpp>

#include <algorithm>
#include <deque>

BOOST_AUTO_TEST_SUITE(timer_is_the_same_as_asios)

using namespace async_support;
using handler = std::function<void(error_code)>;

// Lets Asio's own timer follow a script's clock.
struct scripted_clock : std::chrono::steady_clock {
  static time_point now() noexcept { return time; }
  static inline time_point time;
};

struct without_waiting {
  static takt::duration to_wait_duration(auto /*wait*/) { return {}; }
};

// Runs until `last`, which is later than all that are due, has completed.
void run_due(asio::io_context& io, auto last) {
  bool is_done = false;
  last.async_wait(handler{[&](error_code) { is_done = true; }});
  io.restart();
  while (io.run_one() != 0 && !is_done) {
  }
  io.restart();
  io.poll();
}

// On the real clock, every deadline is either past or days ahead.
struct real_asio {
  static constexpr takt::duration unit = 24h;
  asio::steady_timer make() { return asio::steady_timer{io}; }
  static takt::time_point now() { return std::chrono::steady_clock::now(); }
  void advance(takt::duration /*span*/) { run_due(io, asio::steady_timer{io, 0s}); }

  asio::io_context io;
};

struct real_takt : real_asio {
  takt::timer make() { return takt::timer{scheduler}; }
  void advance(takt::duration /*span*/) { run_due(io, takt::timer{scheduler, 0s}); }

  takt::scheduler scheduler{io.get_executor()};
};

struct virtual_asio {
  using timer = asio::basic_waitable_timer<scripted_clock, without_waiting>;
  static constexpr takt::duration unit = 1s;

  virtual_asio() { scripted_clock::time = takt::time_point{24h}; }
  timer make() { return timer{io}; }
  static takt::time_point now() { return scripted_clock::now(); }
  void advance(takt::duration span) {
    scripted_clock::time += span;
    run_due(io, timer{io, now()});
  }

  asio::io_context io;
};

struct virtual_takt : fixture {
  static constexpr takt::duration unit = 1s;
  takt::timer make() { return takt::timer{scheduler}; }
  [[nodiscard]] takt::time_point now() const { return time.now(); }
  void advance(takt::duration span) {
    time.spend(span);
    poll();
  }
};

template <class Host>
class script {
public:
  explicit script(std::uint64_t seed) : random_(seed) {
    for (int i = 0; i < 4; ++i)
      timers_.push_back(host_.make());
  }

  std::string run() {
    for (int step = 0; step < 120; ++step)
      act(timers_[random_.below(timers_.size())]);
    timers_.clear();
    advance(0s);
    return log_.str();
  }

private:
  using timer = decltype(std::declval<Host&>().make());

  void act(timer& subject) {
    const takt::duration delay = Host::unit * (random_.below(6) - 2);
    switch (random_.below(12)) {
    case 0:
      log_ << " after:" << subject.expires_after(delay);
      break;
    case 1:
      log_ << " at:" << subject.expires_at(host_.now() + delay);
      break;
    case 2:
      log_ << " cancel:" << subject.cancel();
      break;
    case 3:
      log_ << " cancel_one:" << subject.cancel_one();
      break;
    case 4:
      if (signals_.size() > moved_waits_)
        signals_[moved_waits_ + random_.below(signals_.size() - moved_waits_)].emit(
            asio::cancellation_type::terminal);
      break;
    case 5: // In Asio, a wait cannot be cancelled through its slot once its timer has moved.
      moved_waits_ = signals_.size();
      std::swap(subject, timers_[random_.below(timers_.size())]);
      break;
    case 6:
      subject = host_.make();
      break;
    case 7:
      advance(std::max(delay, takt::duration{}));
      break;
    default:
      wait(subject, random_.one_in(4));
    }
    log_ << (subject.expiry() > host_.now() ? '+' : '-');
  }

  // A handler that has succeeded may cancel the timer, which by then has only expired waits.
  void wait(timer& subject, bool cancels) {
    const std::size_t id = signals_.size();
    asio::cancellation_slot slot = signals_.emplace_back().slot();
    subject.async_wait(asio::bind_cancellation_slot(
        slot, handler{[this, id, cancels, &subject](error_code error) {
          std::string entry = std::to_string(id) + '=' + std::to_string(error.value());
          if (cancels && !error && !timers_.empty() && subject.expiry() <= host_.now())
            entry += '/' + std::to_string(subject.cancel());
          completed_.push_back(entry);
        }}));
  }

  // Asio does not say in what order the waits of different timers complete.
  void advance(takt::duration span) {
    log_ << " before:" << completed_.size();
    host_.advance(span);
    std::sort(completed_.begin(), completed_.end());
    for (const std::string& entry : std::exchange(completed_, {}))
      log_ << ' ' << entry;
    log_ << '\n';
  }

  takt_test::rng random_;
  std::ostringstream log_;
  std::vector<std::string> completed_;
  std::deque<asio::cancellation_signal> signals_;
  std::size_t moved_waits_ = 0;
  Host host_;
  std::vector<timer> timers_;
};

template <class Takt, class Asio>
void compare() {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    BOOST_TEST_INFO("seed " << seed);
    BOOST_REQUIRE_EQUAL(script<Takt>{seed}.run(), script<Asio>{seed}.run());
  }
}

BOOST_AUTO_TEST_CASE(on_the_real_clock) {
  compare<real_takt, real_asio>();
}

BOOST_AUTO_TEST_CASE(on_virtual_time) {
  compare<virtual_takt, virtual_asio>();
}

BOOST_AUTO_TEST_SUITE_END()
