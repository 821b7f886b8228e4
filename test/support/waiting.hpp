#pragma once

// Waiting for other threads, in tests on the real clock.

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace takt_test {

/// How long to wait for what must happen. Only a failing test waits this long.
inline constexpr std::chrono::seconds patience{45};

/// A counter that threads can wait for.
class waitable_counter {
public:
  void add() {
    const std::scoped_lock lock{mutex_};
    ++count_;
    changed_.notify_all();
  }

  bool reaches(int count) {
    std::unique_lock lock{mutex_};
    return changed_.wait_for(lock, patience, [&] { return count_ >= count; });
  }

  int count() {
    const std::scoped_lock lock{mutex_};
    return count_;
  }

  std::function<void()> adder() {
    return [this] { add(); };
  }

private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int count_ = 0;
};

/// As `std::latch`, which can miss its wake-up with MinGW 12, as can `std::atomic::wait`.
class latch {
public:
  explicit latch(int count) : count_(count) {}

  void count_down() { arrived_.add(); }

  void wait() {
    while (!arrived_.reaches(count_)) {
    }
  }

  void arrive_and_wait() {
    count_down();
    wait();
  }

private:
  int count_;
  waitable_counter arrived_;
};

/// Holds threads inside a body until it is opened.
struct gate {
  std::function<void()> blocker() {
    return [this] {
      arrived.add();
      opened.reaches(1);
    };
  }

  void open() { opened.add(); }

  waitable_counter arrived;
  waitable_counter opened;
};

/// Waits for a condition that nothing announces.
inline bool eventually(const std::function<bool()>& condition) {
  const auto end = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end)
      return false;
    std::this_thread::sleep_for(std::chrono::microseconds{100});
  }
  return true;
}

} // namespace takt_test
