#pragma once

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <exception>
#include <utility>

namespace example {

namespace asio = boost::asio;

/// Awaits `work` in a task, and turns its cancellation into closing `socket`.
///
/// Beast misses a cancellation that comes between two steps of a read, and would then wait for a
/// stalled peer for ever. It cannot miss a closed socket.
inline asio::awaitable<void> close_on_cancel(asio::ip::tcp::socket& socket,
                                             asio::awaitable<void> work) {
  const auto strand = co_await asio::this_coro::executor;
  auto slot = (co_await asio::this_coro::cancellation_state).slot();
  slot.assign([&socket](asio::cancellation_type) { socket.close(); });
  auto uncancellable =
      asio::bind_cancellation_slot(asio::cancellation_slot{}, asio::as_tuple(asio::use_awaitable));
  const auto [error] = co_await asio::co_spawn(strand, std::move(work), std::move(uncancellable));
  slot.clear();
  if (error)
    std::rethrow_exception(error);
}

} // namespace example
