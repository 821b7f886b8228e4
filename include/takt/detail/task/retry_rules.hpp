#pragma once

// What `retry` and durable jobs both make of a `backoff`.

#include <takt/detail/support/time_math.hpp>
#include <takt/policies.hpp>

#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>

namespace takt::detail {

/// @throws std::invalid_argument, naming the field.
inline void check_backoff(const backoff& policy) {
  not_negative(policy.first, "backoff::first");
  not_negative(policy.max, "backoff::max");
  if (policy.attempts == 0)
    throw std::invalid_argument("takt: backoff::attempts must be at least 1");
}

/// A `backoff::retry_if`, in the space of a pointer.
class retry_condition {
public:
  explicit retry_condition(const backoff& policy)
      : predicate_(policy.retry_if && *policy.retry_if
                       ? std::make_unique<predicate>(*policy.retry_if)
                       : nullptr) {}

  /// Runs user code. A predicate that throws has said no. One that only lets `error` escape, having
  /// no `catch` for it, has done nothing wrong; any other exception is passed to `report`.
  [[nodiscard]] bool allows(const std::exception_ptr& error, auto report) const noexcept try {
    return !predicate_ || (*predicate_)(error);
  } catch (...) {
    if (const std::exception_ptr thrown = std::current_exception(); thrown != error)
      report(thrown);
    return false;
  }

private:
  using predicate = decltype(backoff::retry_if)::value_type;

  std::unique_ptr<predicate> predicate_;
};

} // namespace takt::detail
