#pragma once

#include <takt/detail/config.hpp>

#include <concepts>
#include <cstdint>

namespace takt {

/// An upper limit on a count, given as a number of any type. A negative one is zero, where an
/// unsigned parameter would make it huge, and no initialiser is a narrowing error.
class count_limit {
public:
  /// A fraction is rounded down, and a huge number saturates.
  template <class Number>
    requires(!std::same_as<Number, count_limit> && std::convertible_to<Number, std::uint64_t>)
  constexpr count_limit(const Number& count) noexcept : count_(clamp(+count)) {}

  /// The count.
  constexpr operator std::uint64_t() const noexcept { return count_; }

private:
  // The unary plus has turned an enumerator or a wrapper into its arithmetic value.
  static constexpr std::uint64_t clamp(auto count) noexcept {
    if constexpr (std::floating_point<decltype(count)>)
      if (count >= 0x1p64F)
        return ~std::uint64_t{0};
    return count > 0 ? static_cast<std::uint64_t>(count) : 0;
  }

  std::uint64_t count_;
};

} // namespace takt
