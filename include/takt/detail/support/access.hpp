#pragma once

#include <takt/detail/config.hpp>

#include <utility>

namespace takt::detail {

/// The friend of takt's public classes, so that they need show none of their internals.
struct access {
  template <class T, class... Args>
  static T make(Args&&... args) {
    return T{std::forward<Args>(args)...};
  }

  template <class T>
  static auto& impl(T& object) {
    return object.impl();
  }

  template <class Scheduler>
  static auto& engine_of(const Scheduler& host) {
    return host.get_engine();
  }

  template <class Scheduler>
  static auto make_alarm(const Scheduler& host) {
    return host.template make_alarm<>();
  }
};

} // namespace takt::detail
