#pragma once

#include <takt/detail/config.hpp>

#include <boost/asio/execution_context.hpp>
#include <boost/asio/strand.hpp>

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace takt::detail {

/// `shared_ptr{object}`, but quicker to compile. GCC optimizes every function that a virtual call
/// might reach, in each file that includes takt, but does not follow a pointer to a function.
template <class T>
std::shared_ptr<T> make_opaque_shared(T* object) {
  return {object, +[](T* last) { delete last; }};
}

/// Something that holds executors or handlers of a context which it may outlive.
class shutdown_listener {
public:
  /// The last moment at which those can be destroyed. No takt lock is held.
  void notify(asio::execution_context& context) noexcept { on_closing_(*this, context); }

protected:
  /// Calls go to `Self::on_context_shutdown`, through a pointer for the reason given at
  /// `make_opaque_shared`.
  template <class Self>
  explicit shutdown_listener(Self* /*self*/) noexcept
      : on_closing_([](shutdown_listener& self, asio::execution_context& context) noexcept {
          static_cast<Self&>(self).on_context_shutdown(context);
        }) {}
  ~shutdown_listener() = default;

private:
  void (*on_closing_)(shutdown_listener&, asio::execution_context&) noexcept;
};

/// The listeners of one service. They share it, so that they can leave after the service has gone.
struct listener_list {
  std::mutex mutex;
  std::list<std::weak_ptr<shutdown_listener>> members;
  bool closed = false;
};

/// Keeps a listener in a `listener_list` until either ends.
class subscription {
public:
  subscription(std::shared_ptr<listener_list> list, std::weak_ptr<shutdown_listener> listener) {
    const std::lock_guard lock{list->mutex};
    if (list->closed)
      return;
    position_ = list->members.insert(list->members.end(), std::move(listener));
    list_ = std::move(list);
  }
  subscription(const subscription&) = delete;

  ~subscription() {
    if (!list_)
      return;
    const std::lock_guard lock{list_->mutex};
    if (!list_->closed)
      list_->members.erase(position_);
  }

  /// False if it came too late.
  explicit operator bool() const noexcept { return list_ != nullptr; }

private:
  std::shared_ptr<listener_list> list_;
  std::list<std::weak_ptr<shutdown_listener>>::iterator position_;
};

/// Tells listeners that its context is being destroyed.
///
/// Services are shut down newest first, and a listener must be told before those that it uses are.
/// So this makes the strand service first. A listener that uses a timer makes it before it
/// subscribes, and passes an `OrderTag` of its own to get a newer instance of this service.
template <class OrderTag>
class context_shutdown_service final : public asio::execution_context::service {
public:
  // Asio then finds it by the name of its type, so shared libraries use the same one. A change of
  // layout therefore needs a new name.
  using key_type = context_shutdown_service;
  static inline asio::execution_context::id id; // Without RTTI.

  explicit context_shutdown_service(asio::execution_context& context) : service(context) {
    asio::use_service<asio::detail::strand_executor_service>(context);
  }

  const std::shared_ptr<listener_list> listeners = make_opaque_shared(new listener_list);

private:
  void shutdown() override {
    std::unique_lock lock{listeners->mutex};
    listeners->closed = true;
    const auto members = std::exchange(listeners->members, {});
    lock.unlock();
    for (const auto& known : members)
      if (const auto listener = known.lock())
        listener->notify(context());
  }
};

/// The contexts that one listener has subscribed to. Guarded by the listener's lock.
class shutdown_subscriptions {
public:
  /// Subscribes once. Returns false if `context` is already closing.
  template <class OrderTag = void, class Listener>
  bool subscribe(asio::execution_context& context, const std::shared_ptr<Listener>& listener) {
    if (contexts_.contains(&context))
      return true;
    const auto& list = asio::use_service<context_shutdown_service<OrderTag>>(context).listeners;
    if (contexts_.try_emplace(&context, list, listener).first->second)
      return true;
    forget(context);
    return false;
  }

  /// For `on_context_shutdown`: a later context may have the same address.
  void forget(asio::execution_context& context) noexcept { contexts_.erase(&context); }

private:
  std::map<asio::execution_context*, subscription> contexts_;
};

} // namespace takt::detail
