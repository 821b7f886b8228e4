#pragma once

#include <takt/detail/config.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/require.hpp>

#include <type_traits>
#include <utility>

namespace takt::detail {

/// An `io_context` that knows its owner, so that an executor for it is no larger than Asio's, and a
/// strand over that still fits inside an `any_io_executor`.
template <class Owner>
struct owned_context : asio::io_context {
  using io_context::io_context;
  Owner* owner = nullptr;
};

/// The executor of a cached pool. It runs each function through `Owner::run_as_busy`, so that the
/// pool sees every handler that may block a thread. `Inner` belongs to an `owned_context`.
template <class Inner, class Owner>
struct busy_tracking_executor {
  template <class Property>
    requires asio::can_query_v<const Inner&, Property>
  [[nodiscard]] decltype(auto) query(const Property& property) const noexcept {
    return asio::query(inner, property);
  }

  template <class Property>
    requires asio::can_require_v<const Inner&, Property>
  [[nodiscard]] auto require(const Property& property) const noexcept {
    using changed = std::decay_t<decltype(asio::require(inner, property))>;
    return busy_tracking_executor<changed, Owner>{asio::require(inner, property)};
  }

  template <class Function>
  void execute(Function function) const {
    auto& context =
        static_cast<owned_context<Owner>&>(asio::query(inner, asio::execution::context));
    inner.execute([owner = context.owner, function = std::move(function)]() mutable {
      owner->run_as_busy(function);
    });
  }

  friend bool operator==(const busy_tracking_executor&, const busy_tracking_executor&) = default;

  Inner inner;
};

} // namespace takt::detail
