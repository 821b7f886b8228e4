#pragma once

#include <takt/detail/ops/cancel_after_op.hpp>
#include <takt/detail/support/access.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/asio/bind_executor.hpp>

#include <type_traits>
#include <utility>

namespace takt {

/// The completion token that `scheduler::cancel_after` returns.
template <class Token>
class cancel_after_token {
  friend detail::access;
  template <class, BOOST_ASIO_COMPLETION_SIGNATURE...>
  friend class boost::asio::async_result;

  template <class Inner>
  cancel_after_token(detail::engine_ptr eng, duration limit, Inner&& inner)
      : engine(std::move(eng)), timeout(limit), token(std::forward<Inner>(inner)) {}

  detail::engine_ptr engine;
  duration timeout;
  Token token;
};

} // namespace takt

template <class Token, class... Signatures>
class boost::asio::async_result<takt::cancel_after_token<Token>, Signatures...>
    : public takt::detail::return_type_of<boost::asio::async_result<Token, Signatures...>> {
  // A named adapter keeps its token for another use.
  template <class Adapter>
  using inner = std::conditional_t<std::is_lvalue_reference_v<Adapter>,
                                   decltype((std::declval<Adapter&>().token)), Token>;
  template <class Initiation>
  using timed = takt::detail::timeout_initiation<std::decay_t<Initiation>>;

public:
  // The return type is spelt out, or checking the token would compile Asio's own `cancel_after` for
  // an operation that has no executor.
  template <class Initiation, class Adapter, class... Args>
  static auto initiate(Initiation&& initiation, Adapter&& adapter, Args&&... args)
      -> decltype(boost::asio::async_initiate<inner<Adapter>, Signatures...>(
          std::declval<timed<Initiation>>(), adapter.token, std::forward<Args>(args)...)) {
    return boost::asio::async_initiate<inner<Adapter>, Signatures...>(
        timed<Initiation>{
            {}, std::forward<Initiation>(initiation), adapter.engine, adapter.timeout},
        adapter.token, std::forward<Args>(args)...);
  }
};

/// `bind_executor(strand, s.cancel_after(timeout, token))` would hide the strand from the timeout.
/// This applies the two in the other order.
template <class Token, class Executor, class Signature>
class boost::asio::async_result<
    boost::asio::executor_binder<takt::cancel_after_token<Token>, Executor>, Signature>
    : public takt::detail::return_type_of<boost::asio::async_result<Token, Signature>> {
public:
  template <class Initiation, class Binder, class... Args>
  static auto initiate(Initiation&& initiation, Binder&& binder, Args&&... args) {
    auto& adapter = binder.get();
    using inner =
        std::conditional_t<std::is_lvalue_reference_v<Binder>, decltype((adapter.token)), Token&&>;
    takt::cancel_after_token<boost::asio::executor_binder<Token, Executor>> swapped{
        adapter.engine, adapter.timeout,
        boost::asio::bind_executor(binder.get_executor(), static_cast<inner>(adapter.token))};
    return boost::asio::async_initiate<decltype(swapped), Signature>(
        std::forward<Initiation>(initiation), swapped, std::forward<Args>(args)...);
  }
};
