cmake_minimum_required(VERSION 3.22)
include(cmake/version.cmake)
project(takt VERSION ${takt_version} LANGUAGES CXX
  DESCRIPTION "A C++20 task scheduler on Boost.Asio")

option(TAKT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TAKT_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(TAKT_BUILD_BENCH "Build the benchmarks" OFF)
option(TAKT_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})

include(cmake/boost.cmake)
if(takt_boost_problem)
  message(FATAL_ERROR "${takt_boost_problem}")
endif()
message(STATUS "takt: using ${takt_boost_description}")
find_package(Threads REQUIRED)

add_library(takt INTERFACE)
add_library(takt::takt ALIAS takt)
target_include_directories(takt INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(takt INTERFACE cxx_std_20)
# The installed package chooses again, since a project may have Boost under other targets.
target_link_libraries(takt INTERFACE "$<BUILD_INTERFACE:${takt_boost_targets}>" Threads::Threads)
# Asio needs Winsock, and only MSVC links it unasked.
target_link_libraries(takt INTERFACE "$<$<PLATFORM_ID:Windows>:ws2_32;mswsock>")

include(cmake/development.cmake)

add_subdirectory(src)

if(TAKT_INSTALL)
  include(cmake/install.cmake)
endif()
if(TAKT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(TAKT_BUILD_EXAMPLES OR TAKT_BUILD_TESTS) # The integration tests drive this one.
  add_subdirectory(examples/http_server examples/http_server_objects)
endif()
if(TAKT_BUILD_BENCH)
  add_subdirectory(bench)
  add_subdirectory(bench/durable)
endif()
if(TAKT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
