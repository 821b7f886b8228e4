#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace takt::test {

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs during the tests that use it
/// Sets an environment variable for as long as it lives.
class scoped_variable {
public:
  scoped_variable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name))
      saved_ = old;
    ::setenv(name, value.c_str(), 1);
  }
  scoped_variable(const scoped_variable&) = delete;
  scoped_variable& operator=(const scoped_variable&) = delete;
  ~scoped_variable() { saved_ ? ::setenv(name_, saved_->c_str(), 1) : ::unsetenv(name_); }

private:
  const char* name_;
  std::optional<std::string> saved_;
};
// NOLINTEND(concurrency-mt-unsafe)

} // namespace takt::test
