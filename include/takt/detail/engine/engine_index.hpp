#pragma once

#include <takt/detail/support/time_math.hpp>

#include <boost/intrusive/set.hpp>

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

namespace takt::detail {

class engine;

/// The engines of one `virtual_time` by earliest deadline, so that a step of the clock visits only
/// those that it concerns. Thread-safe. Its lock may be taken under an engine's, and never the
/// other way round.
class engine_index {
public:
  /// A time that no deadline of the engine is before, and then the order of creation.
  using key_type = std::pair<time_point, std::uint64_t>;

  /// Sorts before every engine.
  static constexpr key_type start{time_point::min(), 0};

  /// An engine's place in the index, which the engine owns.
  class member : public boost::intrusive::set_base_hook<> {
  public:
    explicit member(std::shared_ptr<engine_index> index) : index_(std::move(index)) {
      const std::lock_guard lock{index_->mutex_};
      key_ = {never, ++index_->last_serial_};
      index_->members_.insert(*this);
    }
    member(const member&) = delete;

    ~member() {
      const std::lock_guard lock{index_->mutex_};
      index_->members_.erase(index_->members_.iterator_to(*this));
    }

    void set_engine(std::weak_ptr<engine> owner) noexcept {
      const std::lock_guard lock{index_->mutex_};
      engine_ = std::move(owner);
    }

    /// Call these two under the engine's lock, so that they agree with its deadlines.
    void invalidate() noexcept { set_time(time_point::min()); }
    void set_time(time_point time) noexcept {
      const std::lock_guard lock{index_->mutex_};
      if (time == key_.first)
        return;
      index_->members_.erase(index_->members_.iterator_to(*this));
      key_.first = time;
      index_->members_.insert(*this);
    }

  private:
    friend engine_index;

    const std::shared_ptr<engine_index> index_;
    key_type key_;
    std::weak_ptr<engine> engine_;
  };

  struct match {
    std::shared_ptr<engine> owner; ///< Null if there is no match. It keeps `place` alive.
    member* place = nullptr;
    key_type key;
  };

  /// The first engine that sorts after `key`, if its time is before `end`.
  [[nodiscard]] match first_after(key_type key, time_point end) noexcept {
    const std::lock_guard lock{mutex_};
    for (auto next = members_.upper_bound(key); next != members_.end() && next->key_.first < end;
         ++next)
      if (auto owner = next->engine_.lock())
        return {std::move(owner), &*next, next->key_};
    return {};
  }

private:
  struct key_of {
    using type = key_type;
    const type& operator()(const member& item) const noexcept { return item.key_; }
  };

  std::mutex mutex_;
  std::uint64_t last_serial_ = 0;
  boost::intrusive::set<member, boost::intrusive::key_of_value<key_of>> members_;
};

} // namespace takt::detail
