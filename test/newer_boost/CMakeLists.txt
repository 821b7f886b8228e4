# What the guide says of `deferred` as the default token and of Cobalt, which need Boost 1.86.

set(prefixes ${Boost_ROOT} $ENV{Boost_ROOT})
find_path(newer_headers boost/asio/cancel_after.hpp
  PATHS ${prefixes} PATH_SUFFIXES include NO_DEFAULT_PATH NO_CACHE)
find_library(cobalt_library boost_cobalt PATHS ${prefixes} PATH_SUFFIXES lib NO_DEFAULT_PATH NO_CACHE)

if(NOT newer_headers OR NOT cobalt_library OR CMAKE_CXX_FLAGS MATCHES "libc\\+\\+")
  message(STATUS "takt: the test newer_boost was left out, because Boost_ROOT does not name a "
    "Boost 1.86 or later with a Cobalt library for this platform")
  return()
endif()

takt_add_test(newer_boost cobalt_test.cpp default_token_test.cpp)
target_link_libraries(test_newer_boost PRIVATE ${cobalt_library})
# A prefix such as conda-forge's has the standard library that its Cobalt was built for.
cmake_path(GET cobalt_library PARENT_PATH libraries)
target_link_directories(test_newer_boost PRIVATE ${libraries})
# GCC does not see that a Cobalt promise's operator new and operator delete belong together.
target_compile_options(test_newer_boost PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
