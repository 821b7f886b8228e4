cmake_minimum_required(VERSION 3.22)
project(takt VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "A C++20 task scheduler on Boost.Asio")

option(TAKT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TAKT_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(TAKT_BUILD_BENCH "Build the benchmarks" OFF)

find_package(Boost 1.81 CONFIG REQUIRED)
find_package(Threads REQUIRED)

include(GNUInstallDirs)

add_library(takt INTERFACE)
add_library(takt::takt ALIAS takt)
target_include_directories(takt INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(takt INTERFACE cxx_std_20)
target_link_libraries(takt INTERFACE Boost::headers Threads::Threads)

include(cmake/development.cmake)

add_subdirectory(src)

if(TAKT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(TAKT_BUILD_BENCH)
  add_subdirectory(bench)
endif()
if(TAKT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
