#pragma once

#include <boost/assert.hpp>

#include <cstddef>
#include <optional>
#include <utility>

namespace takt::detail::queue {

/// Treats the items `at(0)` to `at(size - 1)` as a binary heap with the least key first. Unlike
/// the standard algorithms, it can take out any item in logarithmic time.
template <class At>
class heap_view {
public:
  heap_view(At at, std::size_t size) noexcept : at_(at), size_(size) {}

  /// Makes the last item, which is new, part of the heap.
  void push() const noexcept { sift_up(size_ - 1); }

  /// Takes out the item at `hole`. The caller destroys the last one, which has been moved from.
  [[nodiscard]] auto extract(std::size_t hole) const noexcept {
    BOOST_ASSERT(hole < size_);
    auto taken = std::move(at_(hole));
    const std::size_t last = size_ - 1;
    for (std::size_t child = 2 * hole + 1; child < last; child = 2 * hole + 1) {
      if (child + 1 < last && less(child + 1, child))
        ++child;
      at_(std::exchange(hole, child)) = std::move(at_(child));
    }
    if (hole != last) {
      at_(hole) = std::move(at_(last));
      sift_up(hole);
    }
    return taken;
  }

  /// The match with the least key. The nearer that is to the root, the sooner it is found.
  template <class Predicate>
  std::optional<std::size_t> find_least(Predicate& matches) const {
    for (std::size_t index = 0; index < size_; ++index)
      if (matches(at_(index).value()))
        return find_lesser(index, index, 0, matches);
    return std::nullopt;
  }

private:
  [[nodiscard]] bool less(std::size_t a, std::size_t b) const noexcept {
    return at_(a).key() < at_(b).key();
  }

  void sift_up(std::size_t hole) const noexcept {
    auto rising = std::move(at_(hole));
    for (; hole != 0 && rising.key() < at_((hole - 1) / 2).key(); hole = (hole - 1) / 2)
      at_(hole) = std::move(at_((hole - 1) / 2));
    at_(hole) = std::move(rising);
  }

  // Searches the subtree at `root` for a match with a lesser key than `best`. The items before
  // index `tested` are known not to match.
  template <class Predicate>
  std::size_t find_lesser(std::size_t best, std::size_t tested, std::size_t root,
                          Predicate& matches) const {
    if (root >= size_ || !less(root, best))
      return best;
    if (root > tested && matches(at_(root).value()))
      return root;
    best = find_lesser(best, tested, 2 * root + 1, matches);
    return find_lesser(best, tested, 2 * root + 2, matches);
  }

  At at_;
  std::size_t size_;
};

} // namespace takt::detail::queue
