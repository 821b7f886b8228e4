#pragma once

namespace takt::detail {

/// Calls `function` however its scope ends. Boost has one only from 1.85.
template <class Function>
struct scope_exit {
  explicit scope_exit(Function at_exit) noexcept : function(at_exit) {}
  scope_exit(const scope_exit&) = delete;
  ~scope_exit() { function(); }

  Function function;
};

} // namespace takt::detail
