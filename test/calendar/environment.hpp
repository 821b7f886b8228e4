#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace takt::test {

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs during the tests that use it
/// Sets or unsets an environment variable for as long as it lives.
class scoped_variable {
public:
  scoped_variable(const char* name, const std::optional<std::string>& value) : name_(name) {
    if (const char* old = std::getenv(name))
      saved_ = old;
    set(value);
  }
  scoped_variable(const scoped_variable&) = delete;
  scoped_variable& operator=(const scoped_variable&) = delete;
  ~scoped_variable() { set(saved_); }

private:
  void set(const std::optional<std::string>& value) const {
#ifdef _WIN32
    ::_putenv_s(name_, value.value_or("").c_str()); // An empty value unsets it.
#else
    value ? ::setenv(name_, value->c_str(), 1) : ::unsetenv(name_);
#endif
  }

  const char* name_;
  std::optional<std::string> saved_;
};
// NOLINTEND(concurrency-mt-unsafe)

} // namespace takt::test
