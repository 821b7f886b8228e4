#pragma once

#include <takt/detail/config.hpp>

#include <boost/config.hpp>
#include <boost/system/error_code.hpp>
#include <boost/system/system_error.hpp>

#include <cstdint>
#include <string>
#include <type_traits>

namespace takt {

/// Why an asynchronous call on a queue failed. Compare an `error_code` with these.
enum class queue_errc : std::uint8_t {
  closed = 1, ///< Where a blocking call would throw `closed_error`.
  move_failed ///< The element's move constructor threw. The element is where it was.
};

namespace detail {

class queue_category final : public boost::system::error_category {
public:
  // The number makes codes compare equal across shared libraries.
  constexpr queue_category() noexcept : error_category(0x74616b74'71756575) {}

  [[nodiscard]] const char* name() const noexcept override { return "takt.queue"; }

  using error_category::message;
  [[nodiscard]] std::string message(int code) const override {
    return code == static_cast<int>(queue_errc::closed) ? "the queue is closed"
                                                        : "moving the queue's element threw";
  }
};

} // namespace detail

/// Lets an `error_code` be made from a `queue_errc`, and compared with one.
inline boost::system::error_code make_error_code(queue_errc code) noexcept {
  static const detail::queue_category category;
  return {static_cast<int>(code), category};
}

} // namespace takt

template <>
struct boost::system::is_error_code_enum<takt::queue_errc> : std::true_type {};

namespace takt {

/// Thrown by an insert into a closed queue, and by a take once a closed queue is empty.
class BOOST_SYMBOL_VISIBLE closed_error : public boost::system::system_error {
public:
  /// Its code is `queue_errc::closed`.
  closed_error() : system_error(make_error_code(queue_errc::closed), "takt") {}
};

} // namespace takt
