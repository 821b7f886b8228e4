#pragma once

#include <takt/scheduler.hpp>

#include <boost/config.hpp>

#include <functional>
#include <memory>

/// Calls of takt, as compiled into one shared library.
struct library {
  std::unique_ptr<takt::scheduler> (*make)(takt::threads);
  takt::task<> (*submit)(takt::scheduler&, std::function<void()>);
  void (*get)(const takt::task<>&);
  bool (*wait_for)(const takt::task<>&, takt::duration);
  void (*destroy)(std::unique_ptr<takt::scheduler>&);
};

BOOST_SYMBOL_EXPORT library first_library();
BOOST_SYMBOL_EXPORT library second_library();
