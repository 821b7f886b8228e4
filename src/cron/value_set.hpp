#pragma once

#include <boost/assert.hpp>

#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

namespace takt::detail {

/// A set of numbers below 64. Every argument must be below 64 too.
class value_set {
public:
  void insert(unsigned value) {
    BOOST_ASSERT(value < 64);
    bits_ |= std::uint64_t{1} << value;
  }

  [[nodiscard]] bool contains(unsigned value) const { return (bits_ >> value & 1U) != 0; }
  [[nodiscard]] bool empty() const { return bits_ == 0; }
  [[nodiscard]] unsigned size() const { return static_cast<unsigned>(std::popcount(bits_)); }

  /// The smallest member that is not below `value`.
  [[nodiscard]] std::optional<unsigned> first_from(unsigned value) const {
    const std::uint64_t rest = bits_ >> value;
    if (rest == 0)
      return std::nullopt;
    return value + static_cast<unsigned>(std::countr_zero(rest));
  }

  /// Calls `visit` with each member, from the smallest up.
  void for_each(auto visit) const {
    for (std::uint64_t rest = bits_; rest != 0; rest &= rest - 1)
      visit(static_cast<unsigned>(std::countr_zero(rest)));
  }

  [[nodiscard]] std::vector<unsigned> members() const {
    std::vector<unsigned> result;
    for_each([&](unsigned value) { result.push_back(value); });
    return result;
  }

private:
  std::uint64_t bits_ = 0;
};

} // namespace takt::detail
