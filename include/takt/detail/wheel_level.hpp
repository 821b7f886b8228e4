#pragma once

#include <takt/detail/wheel_slot.hpp>

#include <array>
#include <bit>
#include <cstdint>
#include <memory>

namespace takt::detail {

/// A ring of slots, addressed by an ever-growing index, with a bitmap that skips empty time.
class wheel_level {
public:
  static constexpr std::uint64_t size = 128;
  static constexpr std::uint64_t none = ~std::uint64_t{};

  /// A slot that `find` has returned.
  wheel_slot& operator[](std::uint64_t index) noexcept { return slots_[index % size].slot; }

  /// The slot to add a node to. A small one whose nodes have all left starts afresh.
  wheel_slot& occupy(std::uint64_t index) noexcept {
    wheel_slot& slot = (*this)[index];
    if ((word(index) & bit(index)) == 0 || (!slot.is_spread && slot.nodes.empty())) {
      word(index) |= bit(index);
      std::construct_at(&slot);
    }
    return slot;
  }

  /// The first index in [from, end) whose slot holds a node, or `none`.
  std::uint64_t find(std::uint64_t from, std::uint64_t end) noexcept {
    while (from < end && (occupied_[0] | occupied_[1]) != 0) {
      const std::uint64_t rest = word(from) >> (from % 64);
      if (rest == 0) {
        from += 64 - from % 64;
        continue;
      }
      from += static_cast<std::uint64_t>(std::countr_zero(rest));
      if (from >= end)
        break;
      if (!(*this)[from].empty())
        return from;
      word(from) &= ~bit(from);
    }
    return none;
  }

private:
  // Built on first use, so that a small scheduler touches little memory.
  union storage {
    storage() noexcept {}  // NOLINT(modernize-use-equals-default): that would delete it
    ~storage() noexcept {} // NOLINT(modernize-use-equals-default)
    wheel_slot slot;
  };

  std::uint64_t& word(std::uint64_t index) noexcept { return occupied_[index % size / 64]; }
  static std::uint64_t bit(std::uint64_t index) noexcept { return std::uint64_t{1} << index % 64; }

  std::array<std::uint64_t, size / 64> occupied_{};
  std::array<storage, size> slots_;
};

} // namespace takt::detail
