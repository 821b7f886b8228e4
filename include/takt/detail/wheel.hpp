#pragma once

#include <takt/detail/wheel_slot.hpp>

#include <boost/config.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace takt::detail {

/// Rings of slots, each addressed by an ever-growing index, with bitmaps that skip empty time. The
/// slots in use are packed together, so a small scheduler touches little memory.
class wheel {
public:
  static constexpr unsigned level_count = 6;
  static constexpr unsigned level_bits = 8;
  static constexpr std::uint64_t ring_size = std::uint64_t{2} << level_bits;
  static constexpr std::uint64_t none = ~std::uint64_t{};

  struct place {
    unsigned level = 0;
    std::uint64_t index = none;

    explicit operator bool() const noexcept { return index != none; }
    /// As an index on the lowest level.
    [[nodiscard]] std::uint64_t start() const noexcept {
      return *this ? index << level * level_bits : none;
    }
    [[nodiscard]] place previous() const noexcept { return {level, index - (index != 0 ? 1 : 0)}; }
    [[nodiscard]] place next() const noexcept { return {level, index + 1}; }
  };

  wheel() noexcept {} // NOLINT(modernize-use-equals-default): that would zero the slots
  wheel(const wheel&) = delete;

  ~wheel() {
    for (unsigned level = 0; level < level_count; ++level)
      while (const place left = find({level, 0}, ring_size))
        vacate(left);
  }

  /// A slot that `find` has returned.
  wheel_slot& operator[](place where) noexcept { return rooms_[room_of_[position(where)]].slot; }

  /// Null for a slot that does not exist, or a small one whose nodes have all left.
  [[nodiscard]] BOOST_FORCEINLINE wheel_slot* in_use(place where) noexcept {
    if (room_of_[position(where)] == no_room)
      return nullptr;
    wheel_slot& slot = (*this)[where];
    return slot.is_spread() || !slot.empty() ? &slot : nullptr;
  }

  /// Starts afresh a slot that is not in use.
  wheel_slot& renew(place where) noexcept {
    room_number& number = room_of_[position(where)];
    if (number == no_room) {
      number = free_room_ == no_room ? ++last_room_
                                     : std::exchange(free_room_, rooms_[free_room_].next_free);
      word(where) |= bit(where);
      used_words_ |= word_bit(where);
    }
    return *std::construct_at(&rooms_[number].slot);
  }

  void vacate(place where) noexcept {
    const room_number number = std::exchange(room_of_[position(where)], no_room);
    std::destroy_at(&rooms_[number].slot);
    rooms_[number].next_free = std::exchange(free_room_, number);
    word(where) &= ~bit(where);
    if (word(where) == 0)
      used_words_ &= ~word_bit(where);
  }

  /// The first slot of a ring from `from` on, and before the index `end`, that holds a node.
  place find(place from, std::uint64_t end) noexcept {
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
      vacate(from);
    }
    return {};
  }

  /// The levels from here up are empty.
  [[nodiscard]] unsigned height() const noexcept {
    return (static_cast<unsigned>(std::bit_width(used_words_)) + ring_words - 1) / ring_words;
  }

private:
  static constexpr unsigned ring_words = ring_size / 64;
  static constexpr std::size_t slot_count = level_count * ring_size;

  using room_number = std::uint16_t;
  static constexpr room_number no_room = 0;

  union room {
    room() noexcept {}  // NOLINT(modernize-use-equals-default): that would delete it
    ~room() noexcept {} // NOLINT(modernize-use-equals-default)
    wheel_slot slot;
    room_number next_free;
  };

  static std::size_t position(place where) noexcept {
    return where.level * ring_size + where.index % ring_size;
  }
  static std::uint64_t bit(place where) noexcept { return std::uint64_t{1} << where.index % 64; }
  static std::uint64_t word_bit(place where) noexcept {
    return std::uint64_t{1} << position(where) / 64;
  }

  std::uint64_t& word(place where) noexcept { return occupied_[position(where) / 64]; }

  [[nodiscard]] bool uses(unsigned level) const noexcept {
    return (used_words_ >> level * ring_words) % (1U << ring_words) != 0;
  }

  std::uint64_t used_words_ = 0; // Those of `occupied_` that are not zero.
  room_number free_room_ = no_room;
  room_number last_room_ = no_room; // Later ones have never been touched.
  std::array<std::uint64_t, slot_count / 64> occupied_{};
  std::array<room_number, slot_count> room_of_{};
  std::array<room, slot_count + 1> rooms_;
};

} // namespace takt::detail
