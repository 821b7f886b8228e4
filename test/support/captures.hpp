#pragma once

// For watching when a task destroys its callable.

#include <takt/run_context.hpp>

#include <functional>
#include <memory>
#include <utility>

namespace takt_test {

/// A capture that calls `action` when its last copy is destroyed.
inline std::shared_ptr<void> on_destruction(std::function<void()> action) {
  return {nullptr, [call = std::move(action)](void*) { call(); }};
}

/// A body that does nothing but hold `capture`.
template <class Body = std::function<void(takt::run_context&)>>
Body holding(std::shared_ptr<void> capture = {}) {
  return [held = std::move(capture)](auto&...) {};
}

} // namespace takt_test
