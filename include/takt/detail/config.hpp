#pragma once

#if __cplusplus < 202002L && !(defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#error "takt needs C++20: compile with -std=c++20"
#elif !__has_include(<boost/version.hpp>)
#error "takt needs Boost 1.81 or later, and no Boost is on the include path"
#else
#include <boost/version.hpp>
#if BOOST_VERSION < 108100
#error "takt needs Boost 1.81 or later, and the Boost on the include path is older"
#else
// Public headers test this, so that one of the errors above is the only one reported.
#define TAKT_SUPPORTED

namespace boost::asio {}

namespace takt::detail {
namespace asio = boost::asio;
} // namespace takt::detail
#endif
#endif
