#pragma once

#if __has_include(<version>)
#include <version>
#endif
#if __has_include(<boost/version.hpp>)
#include <boost/version.hpp>
#endif

// Each refusal includes a file that does not exist, because that stops the compiler. After #error
// it would go on, and bury the reason under a page of other errors.
#if __cplusplus < 202002L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#include <takt needs C++20. Compile with -std=c++20>
#elif !defined(BOOST_VERSION)
#include <takt needs Boost 1.81 or later. Add its headers to the include path>
#elif BOOST_VERSION < 108100
#include <takt needs Boost 1.81 or later. Put it before the older one on the include path>
#elif !defined(__cpp_exceptions) && !defined(_CPPUNWIND)
#include <takt needs exceptions. Compile without -fno-exceptions, or on MSVC with -EHsc>
#elif defined(BOOST_ASIO_USE_TS_EXECUTOR_AS_DEFAULT)
#include <takt needs the standard executors. Do not define BOOST_ASIO_USE_TS_EXECUTOR_AS_DEFAULT>
#elif !defined(__cpp_lib_jthread) && defined(_LIBCPP_VERSION)
#include <takt needs stop_token. Use libc++ 20 or later, or 18 or 19 with -fexperimental-library>
#elif !defined(__cpp_lib_jthread)
#include <takt needs threads and stop_token. Use GCC 12 or later, and on MinGW its posix variant>
#endif

namespace boost::asio {}

namespace takt::detail {
namespace asio = boost::asio;
} // namespace takt::detail
