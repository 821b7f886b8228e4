#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <thread>
#include <type_traits>
#include <utility>

namespace takt::detail {

/// A task's result. Many threads may copy it, and one may move it out. It has no lock, because
/// copying and moving are user code.
template <class R>
class result_slot {
public:
  template <class Make>
  void fill(Make&& make) {
    value_.emplace(std::forward<Make>(make)());
  }

  R copy() {
    const reader self{ref_count_};
    if ((self.found & taken) != 0)
      refuse();
    return *value_;
  }

  R take() {
    if ((ref_count_.fetch_or(taken) & taken) != 0)
      refuse();
    while (ref_count_.load() != taken)
      std::this_thread::yield();
    return std::move(*value_);
  }

private:
  static constexpr std::uint32_t taken = 1;

  struct reader {
    explicit reader(std::atomic<std::uint32_t>& count) : users(count), found(count += 2) {}
    reader(const reader&) = delete;
    ~reader() { users -= 2; }

    std::atomic<std::uint32_t>& users;
    std::uint32_t found;
  };

  [[noreturn]] static void refuse() {
    throw std::logic_error("takt: the task's result has been taken");
  }

  std::atomic<std::uint32_t> ref_count_{0};
  std::optional<R> value_;
};

template <>
class result_slot<void> {
public:
  template <class Make>
  void fill(Make&& make) {
    static_cast<void>(std::forward<Make>(make)());
  }
  void copy() const noexcept {}
  void take() const noexcept {}
};

} // namespace takt::detail
