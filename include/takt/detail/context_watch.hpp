#pragma once

#include <takt/detail/config.hpp>

#include <boost/asio/execution_context.hpp>
#include <boost/asio/strand.hpp>

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace takt::detail {

/// Something that holds executors or handlers of a context which it may outlive.
class context_listener {
public:
  /// The last moment at which those can be destroyed. No takt lock is held.
  virtual void context_closing(asio::execution_context& context) noexcept = 0;

protected:
  ~context_listener() = default;
};

/// Tells listeners that its context is being destroyed.
///
/// Services close newest first, and using one while it closes is a data race. So listeners must be
/// told before the services that they use have closed. For strands that is seen to here. Listeners
/// that use a timer make it before they subscribe, and name a `Group` of their own.
template <class Group>
class context_watch_service final : public asio::execution_context::service {
public:
  static inline asio::execution_context::id id;

  explicit context_watch_service(asio::execution_context& context) : service(context) {
    asio::use_service<asio::detail::strand_executor_service>(context);
  }

  /// Returns false if it is too late.
  bool add(std::weak_ptr<context_listener> listener) {
    const std::lock_guard lock{mutex_};
    if (closed_)
      return false;
    if (listeners_.size() == listeners_.capacity())
      std::erase_if(listeners_, [](const auto& known) { return known.expired(); });
    listeners_.push_back(std::move(listener));
    return true;
  }

private:
  void shutdown() override {
    std::unique_lock lock{mutex_};
    closed_ = true;
    const auto listeners = std::exchange(listeners_, {});
    lock.unlock();
    for (const auto& known : listeners)
      if (const auto listener = known.lock())
        listener->context_closing(context());
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<context_listener>> listeners_;
  bool closed_ = false;
};

/// The contexts that one listener has subscribed to. Guarded by the listener's lock.
class watched_contexts {
public:
  /// Subscribes once. Returns false if `context` is already closing.
  template <class Group = void, class Listener>
  bool watch(asio::execution_context& context, const std::shared_ptr<Listener>& listener) {
    if (std::find(contexts_.begin(), contexts_.end(), &context) != contexts_.end())
      return true;
    if (!asio::use_service<context_watch_service<Group>>(context).add(listener))
      return false;
    contexts_.push_back(&context);
    return true;
  }

  /// For `context_closing`: a later context may have the same address.
  void forget(asio::execution_context& context) noexcept { std::erase(contexts_, &context); }

private:
  std::vector<asio::execution_context*> contexts_;
};

} // namespace takt::detail
