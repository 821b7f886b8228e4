#pragma once

#include <takt/detail/config.hpp>

#include <boost/asio/cancellation_signal.hpp>

// Qt defines `emit` as a macro, so only this file names Asio's function.
#pragma push_macro("emit")
#undef emit

namespace takt::detail {

inline void emit_on(asio::cancellation_signal& signal,
                    asio::cancellation_type type = asio::cancellation_type::terminal) {
  signal.emit(type);
}

} // namespace takt::detail

#pragma pop_macro("emit")
