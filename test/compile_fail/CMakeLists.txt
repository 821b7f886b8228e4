# Nothing is run, so a sanitizer would add nothing.
if(TAKT_SANITIZE OR NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  return()
endif()

set(traps_co_await OFF)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  set(traps_co_await ON)
endif()

# These take more notes to explain a concept that is not satisfied.
set(is_wordy OFF)
if(CMAKE_CXX_FLAGS MATCHES "libc\\+\\+"
    OR (CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 16))
  set(is_wordy ON)
endif()

add_test(NAME compile_fail COMMAND ${CMAKE_COMMAND}
  -DCOMPILER=${CMAKE_CXX_COMPILER}
  "-DINCLUDES=$<TARGET_PROPERTY:takt,INTERFACE_INCLUDE_DIRECTORIES>"
  "-DFLAGS=${CMAKE_CXX_FLAGS}"
  -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp
  -DIS_WORDY=${is_wordy}
  -DGCC_12=${traps_co_await}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/check_errors.cmake)
