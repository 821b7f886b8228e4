#pragma once

#include <takt/detail/config.hpp>

#include <boost/asio/query.hpp>
#include <boost/asio/require.hpp>

#include <type_traits>
#include <utility>

namespace takt::detail {

/// Runs each function through `Owner::run_as_busy`. Under a coroutine's strand, it lets an elastic
/// pool see a coroutine that blocks after it has been resumed.
template <class Inner, class Owner>
struct counting_executor {
  template <class Property>
    requires asio::can_query_v<const Inner&, Property>
  [[nodiscard]] decltype(auto) query(const Property& property) const noexcept {
    return asio::query(inner, property);
  }

  template <class Property>
    requires asio::can_require_v<const Inner&, Property>
  [[nodiscard]] auto require(const Property& property) const noexcept {
    using changed = std::decay_t<decltype(asio::require(inner, property))>;
    return counting_executor<changed, Owner>{asio::require(inner, property), owner};
  }

  template <class Function>
  void execute(Function function) const {
    inner.execute([target = owner, function = std::move(function)]() mutable {
      target->run_as_busy(function);
    });
  }

  friend bool operator==(const counting_executor&, const counting_executor&) = default;

  Inner inner;
  Owner* owner;
};

template <class Owner, class Inner>
counting_executor<Inner, Owner> counted_by(Owner& owner, const Inner& inner) noexcept {
  return {inner, &owner};
}

} // namespace takt::detail
