#pragma once

#include <boost/config.hpp>
#include <boost/intrusive/set.hpp>

namespace takt::detail {

/// Waits for a task to be done, a scope to be empty or an engine to terminate.
class waiter : public boost::intrusive::set_base_hook<
                   boost::intrusive::link_mode<boost::intrusive::auto_unlink>,
                   boost::intrusive::optimize_size<true>> {
public:
  /// Called once, under the engine's lock.
  virtual void wake() noexcept = 0;

  const void* key = nullptr; ///< The address of what it waits for.

protected:
  ~waiter() = default;
};

/// All the waiters of an engine, so that a task needs no list of its own.
class waiter_set {
public:
  void add(waiter& item, const void* key) noexcept {
    item.key = key;
    waiters_.insert(item);
  }

  BOOST_FORCEINLINE void wake(const void* key) noexcept {
    if (!waiters_.empty())
      wake_each(key);
  }

private:
  struct key_of {
    using type = const void*;
    type operator()(const waiter& item) const noexcept { return item.key; }
  };

  // Waking one may wake others, so each is looked up afresh.
  BOOST_NOINLINE void wake_each(const void* key) noexcept {
    for (auto next = waiters_.find(key); next != waiters_.end(); next = waiters_.find(key)) {
      next->unlink();
      next->wake();
    }
  }

  boost::intrusive::multiset<waiter, boost::intrusive::key_of_value<key_of>,
                             boost::intrusive::constant_time_size<false>>
      waiters_;
};

} // namespace takt::detail
