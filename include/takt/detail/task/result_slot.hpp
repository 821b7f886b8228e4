#pragma once

#include <takt/detail/support/scope_exit.hpp>

#include <atomic>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <thread>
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
    const scope_exit leave{[this] { readers_ -= reader; }};
    if ((readers_.fetch_add(reader) & taken) != 0)
      throw_already_taken();
    return *value_;
  }

  R take() {
    if ((readers_.fetch_or(taken) & taken) != 0)
      throw_already_taken();
    while (readers_.load() != taken)
      std::this_thread::yield();
    return std::move(*value_);
  }

private:
  static constexpr std::uint32_t taken = 1;
  static constexpr std::uint32_t reader = 2;

  [[noreturn]] static void throw_already_taken() {
    throw std::logic_error("takt: the task's result has been taken");
  }

  std::atomic<std::uint32_t> readers_{0};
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
