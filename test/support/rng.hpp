#pragma once

#include <cstdint>
#include <random>

namespace takt_test {

/// Seeded choices that are the same with every standard library.
class rng {
public:
  explicit rng(std::uint64_t seed) : bits_(seed) {}

  template <class Integer>
  Integer below(Integer limit) {
    return static_cast<Integer>(bits_() % static_cast<std::uint64_t>(limit));
  }

  bool one_in(int chances) { return below(chances) == 0; }

private:
  std::mt19937_64 bits_;
};

} // namespace takt_test
