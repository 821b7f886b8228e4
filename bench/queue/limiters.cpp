// Callers that each acquire a token, and then ask for the next. Both peers are thread-safe, as takt
// is. Neither can give back the token of a caller that is cancelled, as takt does.

#include "waiters.hpp"

#include <takt/rate_limiter.hpp>

#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/append.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include <deque>
#include <mutex>

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using boost::system::error_code;
using std::chrono::steady_clock;
using timer = asio::steady_timer::rebind_executor<asio::io_context::executor_type>::other;

struct limit {
  std::chrono::nanoseconds interval;
  std::int64_t burst;
};

struct with_takt {
  with_takt(asio::io_context& io, limit given)
      : scheduler{io},
        limiter{scheduler, {.rate = 1, .per = given.interval, .burst = given.burst}} {}

  bool try_acquire() { return limiter.try_acquire(); }
  void acquire(auto handler) { limiter.async_acquire(handler); }

  takt::scheduler scheduler;
  takt::rate_limiter limiter;
};

/// The bucket of both peers. Callers hold `mutex`.
struct bucket {
  [[nodiscard]] steady_clock::time_point next_token(steady_clock::time_point now) const {
    return std::max(empty_at, now - rule.burst * rule.interval) + rule.interval;
  }

  bool take(steady_clock::time_point now) {
    const auto next = next_token(now);
    empty_at = next <= now ? next : empty_at;
    return next <= now;
  }

  limit rule;
  steady_clock::time_point empty_at{};
  std::mutex mutex{};
};

/// Each caller reserves the next token, and sleeps until then on a timer of its own.
struct with_timer_each {
  with_timer_each(asio::io_context& context, limit given) : io(context), tokens{given} {}

  void acquire(auto handler) {
    const auto now = steady_clock::now();
    std::unique_lock lock{tokens.mutex};
    const auto due = tokens.empty_at = tokens.next_token(now);
    lock.unlock();
    if (due <= now)
      return asio::post(io, asio::append(handler, error_code{}));
    auto sleep = std::make_unique<timer>(io, due);
    timer& own = *sleep;
    own.async_wait([handler, kept = std::move(sleep)](error_code error) { handler(error); });
  }

  asio::io_context& io;
  bucket tokens;
};

/// The handlers wait in a queue, and one timer releases them.
struct with_queue {
  with_queue(asio::io_context& context, limit given) : io(context), tokens{given}, refill{io} {}

  bool try_acquire() {
    const auto now = steady_clock::now();
    const std::lock_guard lock{tokens.mutex};
    return waiting.empty() && tokens.take(now);
  }

  void acquire(auto handler) {
    const std::lock_guard lock{tokens.mutex};
    if (!waiting.empty())
      return static_cast<void>(waiting.emplace_back(handler));
    const auto now = steady_clock::now();
    if (tokens.take(now))
      return asio::post(io, asio::append(handler, error_code{}));
    waiting.emplace_back(handler);
    wait(now);
  }

  void wait(steady_clock::time_point now) {
    refill.expires_at(tokens.next_token(now));
    refill.async_wait([this](error_code) {
      const auto time = steady_clock::now();
      const std::lock_guard lock{tokens.mutex};
      for (; !waiting.empty() && tokens.take(time); waiting.pop_front())
        asio::post(io, asio::append(std::move(waiting.front()), error_code{}));
      if (!waiting.empty())
        wait(time);
    });
  }

  asio::io_context& io;
  bucket tokens;
  timer refill;
  std::deque<asio::any_completion_handler<void(error_code)>> waiting;
};

struct progress {
  std::uint64_t to_ask;
  std::uint64_t granted = 0;
};

template <class Limiter>
struct caller {
  void ask() const {
    if (counts->to_ask == 0)
      return;
    --counts->to_ask;
    limiter->acquire(*this);
  }

  void operator()(error_code error) const {
    counts->granted += error ? 0U : 1U;
    ask();
  }

  Limiter* limiter;
  progress* counts;
};

template <class Limiter>
taking_turns::contender acquiring(limit rule, std::uint64_t callers) {
  return [=](std::uint64_t count) {
    asio::io_context io;
    Limiter limiter{io, rule};
    progress counts{count};
    const auto cost = cpu_time_of([&] {
      for (std::uint64_t i = 0; i < callers; ++i)
        caller<Limiter>{&limiter, &counts}.ask();
      io.run();
    });
    if (counts.granted != count)
      throw std::runtime_error("a limiter lost a caller");
    return cost;
  };
}

template <class Limiter>
taking_turns::contender trying(limit rule) {
  return [=](std::uint64_t count) {
    asio::io_context io;
    Limiter limiter{io, rule};
    return cpu_time_of([&] {
      for (std::uint64_t i = 0; i < count; ++i)
        if (!limiter.try_acquire())
          throw std::runtime_error("a limiter refused a token that it had");
    });
  };
}

} // namespace

void print_limiters(taking_turns::settings how) {
  std::puts("| Tokens per second | Waiters | takt | A timer each | Gain | A queue and one timer | "
            "Gain |\n"
            "|---|--:|--:|--:|--:|--:|--:|");
  const auto row = [how](const char* rate, limit rule, std::uint64_t callers) {
    std::printf("| %s | %llu |", rate, static_cast<unsigned long long>(callers));
    taking_turns::print_figures({acquiring<with_takt>(rule, callers),
                                 acquiring<with_timer_each>(rule, callers),
                                 acquiring<with_queue>(rule, callers)},
                                std::max<std::uint64_t>(256, callers), how);
  };
  constexpr limit plenty{1ns, 1'000'000};
  std::printf("| Plenty, `try_acquire` | 0 |");
  taking_turns::print_figures({trying<with_takt>(plenty), {}, trying<with_queue>(plenty)}, 256,
                              how);
  for (const std::uint64_t callers : {1U, 8U, 100'000U})
    row("Plenty", plenty, callers);
  for (const std::uint64_t callers : {1U, 8U})
    row("2,000", {500us, 20}, callers);
  for (const std::uint64_t callers : {8U, 100'000U})
    row("500,000", {2us, 500}, callers);
}
