#pragma once

#include <takt/detail/config.hpp>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/cancellation_type.hpp>

#include <utility>

namespace takt::detail {

/// Passes what arrives in a handler's cancellation slot to `Target::on_cancellation`.
///
/// An operation that is destroyed without an upcall cannot tell whether the signal still exists, so
/// whichever of the two ends first unlinks the other.
template <class Target>
class slot_connection {
public:
  slot_connection() = default;
  slot_connection(const slot_connection&) = delete;
  ~slot_connection() { disconnect(); }

  template <class Handler>
  void connect(const Handler& handler, Target& target) {
    if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected())
      receiver_ = &slot.template emplace<receiver>(*this, target);
  }

  /// Empties the slot, as must be done before the upcall.
  template <class Handler>
  void clear(const Handler& handler) noexcept {
    if (receiver_)
      asio::get_associated_cancellation_slot(handler).clear();
  }

  /// Leaves the slot alone.
  void disconnect() noexcept {
    if (receiver_)
      std::exchange(receiver_, nullptr)->connection = nullptr;
  }

private:
  struct receiver {
    receiver(slot_connection& from, Target& to) noexcept : connection(&from), target(to) {}
    receiver(const receiver&) = delete;

    ~receiver() {
      if (connection)
        connection->receiver_ = nullptr;
    }

    void operator()(asio::cancellation_type type) const {
      if (connection && type != asio::cancellation_type::none)
        target.on_cancellation(type);
    }

    slot_connection* connection;
    Target& target;
  };

  receiver* receiver_ = nullptr;
};

} // namespace takt::detail
