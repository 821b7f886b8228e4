#pragma once

#include <takt/detail/wheel/slot.hpp>

#include <boost/assert.hpp>
#include <boost/config.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace takt::detail {

/// The levels of a timer wheel: ring buffers of slots, with bitmaps that skip empty time. A slot
/// is constructed on first use, so a small scheduler touches little memory.
class slot_table {
public:
  static constexpr unsigned level_count = 6;
  static constexpr unsigned level_bits = 8;
  static constexpr std::uint64_t slots_per_level = std::uint64_t{2} << level_bits;
  static constexpr std::uint64_t none = ~std::uint64_t{};

  struct slot_id {
    unsigned level = 0;
    std::uint64_t index = none;

    explicit operator bool() const noexcept { return index != none; }
    /// As a tick, which is an index on level 0.
    [[nodiscard]] std::uint64_t start() const noexcept {
      return *this ? index << level * level_bits : none;
    }
    [[nodiscard]] slot_id previous() const noexcept {
      return {level, index - (index != 0 ? 1 : 0)};
    }
    [[nodiscard]] slot_id next() const noexcept { return {level, index + 1}; }
  };

  slot_table() noexcept {} // NOLINT(modernize-use-equals-default): that would zero the slots
  slot_table(const slot_table&) = delete;

  ~slot_table() {
    for (unsigned level = 0; level < level_count; ++level)
      while (const slot_id left = find({level, 0}, slots_per_level))
        free_slot(left);
  }

  /// A slot that `find` has returned.
  wheel_slot& operator[](slot_id where) noexcept { return storage_[position(where)].slot; }

  /// Null for a slot that does not exist, or a small one whose nodes have all left.
  [[nodiscard]] BOOST_FORCEINLINE wheel_slot* in_use(slot_id where) noexcept {
    if ((word(where) & bit(where)) == 0)
      return nullptr;
    wheel_slot& slot = (*this)[where];
    return slot.is_split() || !slot.empty() ? &slot : nullptr;
  }

  /// Starts afresh a slot that is not in use.
  wheel_slot& create_slot(slot_id where) noexcept {
    word(where) |= bit(where);
    used_words_ |= word_bit(where);
    return *std::construct_at(&storage_[position(where)].slot);
  }

  void free_slot(slot_id where) noexcept {
    BOOST_ASSERT((word(where) & bit(where)) != 0);
    std::destroy_at(&(*this)[where]);
    word(where) &= ~bit(where);
    if (word(where) == 0)
      used_words_ &= ~word_bit(where);
  }

  /// The first slot of a level from `from` on, and before the index `end`, that holds a node.
  slot_id find(slot_id from, std::uint64_t end) noexcept {
    while (from.index < end && uses(from.level)) {
      const std::uint64_t rest = word(from) >> from.index % 64;
      if (rest == 0) {
        from.index += 64 - from.index % 64;
        continue;
      }
      from.index += static_cast<std::uint64_t>(std::countr_zero(rest));
      if (from.index >= end)
        break;
      if (!(*this)[from].empty())
        return from;
      free_slot(from);
    }
    return {};
  }

  /// The levels from here up are empty.
  [[nodiscard]] unsigned used_levels() const noexcept {
    return (static_cast<unsigned>(std::bit_width(used_words_)) + words_per_level - 1) /
           words_per_level;
  }

private:
  static constexpr unsigned words_per_level = slots_per_level / 64;
  static constexpr std::size_t slot_count = level_count * slots_per_level;

  union slot_storage {
    slot_storage() noexcept {}  // NOLINT(modernize-use-equals-default): that would delete it
    ~slot_storage() noexcept {} // NOLINT(modernize-use-equals-default)
    wheel_slot slot;
  };

  static std::size_t position(slot_id where) noexcept {
    return static_cast<std::size_t>(where.level * slots_per_level + where.index % slots_per_level);
  }
  static std::uint64_t bit(slot_id where) noexcept { return std::uint64_t{1} << where.index % 64; }
  static std::uint64_t word_bit(slot_id where) noexcept {
    return std::uint64_t{1} << position(where) / 64;
  }

  std::uint64_t& word(slot_id where) noexcept { return occupied_[position(where) / 64]; }

  [[nodiscard]] bool uses(unsigned level) const noexcept {
    return (used_words_ >> level * words_per_level) % (1U << words_per_level) != 0;
  }

  std::uint64_t used_words_ = 0; // Those of `occupied_` that are not zero.
  std::array<std::uint64_t, slot_count / 64> occupied_{};
  std::array<slot_storage, slot_count> storage_;
};

} // namespace takt::detail
