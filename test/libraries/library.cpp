#include "library.hpp"

#include <utility>

library LIBRARY_NAME() {
  return {
      .make = [](takt::threads plan) { return std::make_unique<takt::scheduler>(plan); },
      .submit = [](takt::scheduler& s,
                   std::function<void()> body) { return s.submit(std::move(body)); },
      .get = [](const takt::task<>& task) { task.get(); },
      .wait_for = [](const takt::task<>& task, takt::duration time) { return task.wait_for(time); },
      .destroy = [](std::unique_ptr<takt::scheduler>& s) { s.reset(); }};
}
