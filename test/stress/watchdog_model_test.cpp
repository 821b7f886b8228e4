// Random calls go to watchdogs under virtual time and to a model, which must agree after each one.

#include "stress_support.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

BOOST_AUTO_TEST_SUITE(watchdogs_against_the_model)

using namespace stress;
using takt::time_point;

// Each odd watchdog is in a scope. Each third restarts itself after its first call.
class trial {
public:
  explicit trial(std::uint64_t seed) : random_(seed) {
    for (std::size_t i = 0; i < count; ++i)
      replace(i);
  }

  void step(bool may_shut_down) {
    const std::size_t i = random_.below(count);
    const int choice = random_.below(100);
    if (choice < 45) {
      const takt::duration timeout = ticks();
      dogs_[i]->restart(timeout);
      if (!is_stopped_)
        model_[i].deadline = time_.now() + timeout;
    } else if (choice < 60) {
      BOOST_REQUIRE(dogs_[i]->stop() == std::exchange(model_[i].deadline, {}).has_value());
    } else if (choice < 65) {
      replace(i);
    } else if (choice < 67) {
      scope_.cancel();
      for (std::size_t odd = 1; odd < count; odd += 2)
        model_[odd].deadline.reset();
    } else if (choice < 69 && may_shut_down) {
      scheduler_.shutdown_now();
      is_stopped_ = true;
      model_.fill({});
    } else {
      advance(ticks());
    }
    for (std::size_t each = 0; each < count; ++each)
      BOOST_REQUIRE(dogs_[each]->is_armed() == model_[each].deadline.has_value());
  }

private:
  static constexpr std::size_t count = 6;
  using call = std::pair<time_point, std::size_t>;

  struct model {
    std::optional<time_point> deadline;
    bool has_fired = false;
  };

  takt::duration ticks() { return tick_ * random_.below(random_.one_in(10) ? 3000 : 8); }

  void replace(std::size_t i) {
    body callback = [this, i, has_fired = false](takt::run_context&) mutable {
      calls_.emplace_back(time_.now(), i);
      if (!std::exchange(has_fired, true) && i % 3 == 0)
        dogs_[i]->restart(tick_);
    };
    if (i % 2 == 0)
      dogs_[i].emplace(scheduler_, std::move(callback));
    else
      dogs_[i].emplace(scope_, std::move(callback));
    model_[i] = {};
  }

  void advance(takt::duration span) {
    time_.advance(span);
    std::vector<call> expected;
    for (std::size_t i = 0; i < count; ++i)
      for (model& dog = model_[i]; dog.deadline && *dog.deadline <= time_.now();) {
        expected.emplace_back(*std::exchange(dog.deadline, {}), i);
        if (!std::exchange(dog.has_fired, true) && i % 3 == 0)
          dog.deadline = expected.back().first + tick_;
      }
    std::ranges::sort(expected);
    std::ranges::sort(calls_);
    BOOST_REQUIRE(std::exchange(calls_, {}) == expected);

    io_.poll();
    const bool any_armed =
        std::ranges::any_of(model_, [](const model& dog) { return dog.deadline.has_value(); });
    BOOST_REQUIRE(io_.stopped() != any_armed);
  }

  // The sizes reach different levels of the timer wheel.
  static constexpr std::array<takt::duration, 4> tick_sizes{1us, 7ms, 1s, 5h};

  rng random_;
  takt::duration tick_ = tick_sizes[random_.below(tick_sizes.size())];
  std::array<model, count> model_;
  bool is_stopped_ = false;
  std::vector<call> calls_;

  asio::io_context io_;
  takt::virtual_time time_{io_};
  takt::scheduler scheduler_{time_};
  takt::scope scope_{scheduler_, {.executor = asio::make_strand(io_)}};
  std::array<std::optional<takt::watchdog>, count> dogs_;
};

BOOST_AUTO_TEST_CASE(they_fire_and_keep_the_context_running_when_it_says) {
  for (std::uint64_t seed = 0, seeds = repetitions(500); seed < seeds; ++seed) {
    BOOST_TEST_INFO_SCOPE("seed " << seed);
    trial next{seed};
    for (int step = 0; step < 200; ++step)
      next.step(step > 150);
  }
}

BOOST_AUTO_TEST_SUITE_END()
