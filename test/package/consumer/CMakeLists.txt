# A project that uses takt: from the folder SOURCE, from the git repository URL, or installed.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

option(WITH_CALENDAR "Use takt::calendar" ON)
option(WITH_STORES "Use takt::sqlite and takt::postgres" ON)
# Projects that were written for the first release ask for this.
set(WANTED_VERSION 0.1 CACHE STRING "The version of takt to ask for")

# takt's targets must raise this. With Conan, the profile sets the standard.
if(NOT CMAKE_CXX_STANDARD)
  set(CMAKE_CXX_STANDARD 14)
endif()

function(read_settings result)
  get_directory_property(options COMPILE_OPTIONS)
  get_directory_property(definitions COMPILE_DEFINITIONS)
  set(${result} "${options}|${definitions}|${CMAKE_CXX_FLAGS}|${CMAKE_EXE_LINKER_FLAGS}|\
${CMAKE_BUILD_TYPE}|${CMAKE_CXX_STANDARD}|${CMAKE_MODULE_PATH}" PARENT_SCOPE)
endfunction()

if(WITH_CALENDAR)
  list(APPEND components calendar)
endif()
if(WITH_STORES)
  list(APPEND components sqlite postgres)
endif()

read_settings(before)
if(SOURCE)
  add_subdirectory(${SOURCE} takt)
elseif(URL)
  include(FetchContent)
  FetchContent_Declare(takt GIT_REPOSITORY ${URL} GIT_TAG main)
  FetchContent_MakeAvailable(takt)
else()
  find_package(takt ${WANTED_VERSION} REQUIRED ${components})
endif()
read_settings(after)

if(NOT before STREQUAL after)
  message(FATAL_ERROR "takt changed this project's settings from ${before} to ${after}")
endif()
if(takt_SOURCE_DIR)
  get_directory_property(folders DIRECTORY ${takt_SOURCE_DIR} SUBDIRECTORIES)
  if(NOT folders STREQUAL "${takt_SOURCE_DIR}/src")
    message(FATAL_ERROR "As a subproject, takt added more than its library: ${folders}")
  endif()
endif()

set(targets "")
foreach(name IN ITEMS calendar durable postgres sqlite)
  if(TARGET takt::${name})
    list(APPEND targets ${name})
  endif()
endforeach()
file(WRITE ${PROJECT_BINARY_DIR}/components.txt "${targets}")

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE takt::takt)
foreach(component IN LISTS components)
  target_link_libraries(consumer PRIVATE takt::${component})
endforeach()
target_compile_definitions(consumer PRIVATE
  $<$<BOOL:${WITH_CALENDAR}>:WITH_CALENDAR> $<$<BOOL:${WITH_STORES}>:WITH_STORES>)

foreach(property IN ITEMS COMPILE_OPTIONS LINK_OPTIONS)
  file(GENERATE OUTPUT ${property}.txt CONTENT "$<TARGET_PROPERTY:consumer,${property}>")
endforeach()
