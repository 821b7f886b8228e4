#pragma once

// The operation behind each `async_*` call of a `durable_scheduler`.

#include <takt/blocking_queue.hpp>
#include <takt/durable/coordinator.hpp>

#include <boost/asio/compose.hpp>
#include <boost/asio/error.hpp>
#include <boost/system/error_code.hpp>

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

template <>
struct boost::system::is_error_code_enum<takt::durable_errc> : std::true_type {};

namespace takt {
namespace detail::durable {

class error_category final : public boost::system::error_category {
public:
  // The number makes codes compare equal across shared libraries.
  constexpr error_category() noexcept : boost::system::error_category(0x74616b74'64757261) {}

  [[nodiscard]] const char* name() const noexcept override { return "takt.durable"; }

  using boost::system::error_category::message;
  [[nodiscard]] std::string message(int code) const override {
    return std::string{to_string(static_cast<durable_errc>(code))};
  }
};

} // namespace detail::durable

/// Lets an `error_code` be made from a `durable_errc`, and compared with one.
inline boost::system::error_code make_error_code(durable_errc code) noexcept {
  static const detail::durable::error_category category;
  return {static_cast<int>(code), category};
}

namespace detail::durable {

/// Submits a request, and takes the reply from a queue of its own. The queue carries it over from
/// the store's thread, and copes with cancellation and with a context that is destroyed meanwhile.
template <bool CompletesWithJobs>
struct request_op {
  template <class Self>
  void operator()(Self& self) {
    const auto queue = replies;
    call.complete = [queue](reply answer) { queue->offer(std::move(answer)); };
    if (const auto alive = target.lock())
      alive->submit(std::move(call));
    else
      queue->close();
    queue->async_take(std::move(self));
  }

  template <class Self>
  void operator()(Self& self, boost::system::error_code error, reply answer) {
    if (error)
      error = asio::error::operation_aborted;
    else if (answer.error)
      error = *answer.error;
    else if (answer.grace_expired)
      error = asio::error::timed_out;
    if constexpr (CompletesWithJobs)
      self.complete(error, std::move(answer.jobs));
    else
      self.complete(error);
  }

  std::weak_ptr<coordinator> target;
  request call;
  std::shared_ptr<blocking_queue<reply>> replies;
};

} // namespace detail::durable
} // namespace takt
