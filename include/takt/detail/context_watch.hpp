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

/// Takes ownership of `object`. GCC optimizes whatever a virtual call in Asio or `shared_ptr` might
/// reach, in every file that includes takt. It does not follow a pointer to a function.
template <class T>
std::shared_ptr<T> share(T* object) {
  return {object, +[](T* last) { delete last; }};
}

/// Something that holds executors or handlers of a context which it may outlive.
class context_listener {
public:
  /// The last moment at which those can be destroyed. No takt lock is held.
  void notify(asio::execution_context& context) noexcept { on_closing_(*this, context); }

protected:
  /// Calls go to `Self::context_closing`, through a pointer for the reason given at `share`.
  template <class Self>
  explicit context_listener(Self* /*self*/) noexcept
      : on_closing_([](context_listener& self, asio::execution_context& context) noexcept {
          static_cast<Self&>(self).context_closing(context);
        }) {}
  ~context_listener() = default;

private:
  void (*on_closing_)(context_listener&, asio::execution_context&) noexcept;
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
        listener->notify(context());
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
