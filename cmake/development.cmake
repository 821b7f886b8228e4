# Settings for takt's own targets. None of them reaches a project that uses takt.

option(TAKT_WERROR "Treat warnings in takt's own targets as errors" OFF)
set(TAKT_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

function(takt_development_flags target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
    return()
  endif()
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
    $<$<BOOL:${TAKT_WERROR}>:-Werror>)
  if(TAKT_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${TAKT_SANITIZE} -fno-sanitize-recover=all)
    target_link_options(${target} PUBLIC -fsanitize=${TAKT_SANITIZE})
  endif()
  if(TAKT_SANITIZE MATCHES "address")
    # A block that Asio or takt keeps for reuse would hide a use after free.
    target_compile_definitions(${target} PRIVATE BOOST_ASIO_DISABLE_SMALL_BLOCK_RECYCLING)
  endif()
  if(TAKT_SANITIZE MATCHES "thread" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC warns that ThreadSanitizer does not model the fences inside Asio.
    target_compile_options(${target} PRIVATE -Wno-tsan)
  endif()
endfunction()

function(takt_add_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE takt::takt)
  takt_development_flags(${name})
endfunction()
