#pragma once

#include <takt/blocking_queue.hpp>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace example {

/// The lines that wait to be sent to one client. Closing it ends the connection after the last.
using outbox = takt::blocking_queue<std::string>;

/// Passes each line to every member. Thread-safe.
class chat_room {
public:
  /// The member leaves by being destroyed.
  void join(const std::shared_ptr<outbox>& member) {
    const std::lock_guard lock{mutex_};
    std::erase_if(members_, [](const auto& known) { return known.expired(); });
    members_.push_back(member);
    if (is_closed_)
      member->close();
  }

  /// A member whose outbox is full is dropped, so that it holds up nobody else.
  void say(const std::string& line) {
    const std::lock_guard lock{mutex_};
    deliver(line);
  }

  void close(const std::string& last_line) {
    const std::lock_guard lock{mutex_};
    is_closed_ = true;
    deliver(last_line);
  }

private:
  void deliver(const std::string& line) {
    for (const auto& known : members_)
      if (const auto member = known.lock(); member && (!member->offer(line) || is_closed_))
        member->close();
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<outbox>> members_;
  bool is_closed_ = false;
};

} // namespace example
