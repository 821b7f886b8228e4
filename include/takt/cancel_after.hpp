#pragma once

#include <takt/detail/timeout.hpp>

#include <boost/asio/async_result.hpp>

#include <type_traits>
#include <utility>

namespace takt {

/// The completion token that `scheduler::cancel_after` returns.
template <class Token>
struct cancel_after_token {
  detail::engine_ptr engine;
  duration timeout;
  Token token;
};

} // namespace takt

template <class Token, class... Signatures>
class boost::asio::async_result<takt::cancel_after_token<Token>, Signatures...> {
public:
  template <class Initiation, class Adapter, class... Args>
  static auto initiate(Initiation&& initiation, Adapter&& adapter, Args&&... args) {
    // A named adapter keeps its token for another use.
    using inner =
        std::conditional_t<std::is_lvalue_reference_v<Adapter>, decltype((adapter.token)), Token>;
    return boost::asio::async_initiate<inner, Signatures...>(
        takt::detail::timeout_initiation<std::decay_t<Initiation>>{
            std::forward<Initiation>(initiation), adapter.engine, adapter.timeout},
        adapter.token, std::forward<Args>(args)...);
  }
};
