#pragma once

// Calls to the user's hooks, none of which may let a failure go unseen.

#include <takt/options.hpp>

#include <array>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace takt::detail {

/// A call in progress shares the hooks, so that the scheduler can be destroyed meanwhile.
using hooks_ptr = std::shared_ptr<const scheduler_options>;

/// Calls `visit` with the `what()` of `error`, or with words that stand in for it.
void visit_message(const std::exception_ptr& error, auto visit) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& known) {
    visit(known.what());
  } catch (...) {
    visit("an exception of unknown type");
  }
}

/// One line for stderr. It allocates nothing, as the failure to report may be `bad_alloc`.
class error_line {
public:
  /// Control characters are escaped, so that a name can neither forge a line nor drive a terminal.
  error_line& operator<<(std::string_view text) noexcept {
    constexpr std::string_view digits = "0123456789abcdef";
    for (std::size_t i = 0; i < text.size(); ++i) {
      const auto byte = static_cast<unsigned char>(text[i]);
      const bool utf8_control = byte < 0xa0 && i != 0 && text[i - 1] == '\xc2';
      if (byte >= 0x20 && byte != 0x7f && !utf8_control)
        put(text[i]);
      else
        for (const char escape : {'\\', 'x', digits[byte / 16], digits[byte % 16]})
          put(escape);
    }
    return *this;
  }

  void finish(const std::exception_ptr& error) noexcept {
    visit_message(error, [this](const char* text) { *this << text; });
    put('\n');
    flush();
  }

private:
  void put(char byte) noexcept {
    if (size_ == buffer_.size())
      flush();
    buffer_[size_++] = byte;
  }

  void flush() noexcept { std::fwrite(buffer_.data(), 1, std::exchange(size_, 0), stderr); }

  std::array<char, 1024> buffer_{};
  std::size_t size_ = 0;
};

/// Returns whether the hook returned.
template <class Hook, class... Args>
bool call_hook(const char* name, const Hook& hook, const Args&... args) noexcept try {
  hook(args...);
  return true;
} catch (...) {
  (error_line{} << "takt: " << name << " threw: ").finish(std::current_exception());
  return false;
}

inline void report(const hooks_ptr& hooks, const task_info& task,
                   const std::exception_ptr& error) noexcept {
  if (hooks && hooks->on_error && call_hook("on_error", hooks->on_error, task, error))
    return;
  error_line line;
  if (task.name.empty())
    line << "takt: a task failed: ";
  else
    line << "takt: task \"" << task.name << "\" failed: ";
  line.finish(error);
}

/// Without memory for the text, a hook is still called.
inline std::string text_for_hook(std::string_view text) noexcept try {
  return std::string{text};
} catch (const std::bad_alloc&) {
  return {};
}

} // namespace takt::detail
