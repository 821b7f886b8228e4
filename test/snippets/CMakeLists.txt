# Compiles every `cpp` block of the README and the docs, as one program. A block is one of:
#   - the one whole program, which has `int main`. It comes first, so it needs its own includes;
#   - definitions, if a line starts with `class` or `asio::awaitable`;
#   - statements, which may use `s` and `io`.
# The last two may use what prelude.hpp declares. They are compiled but not run. A `c++` block is
# left alone: it is a list of signatures, or needs a newer Boost.

if(TAKT_SANITIZE)
  return()
endif()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})

# Moves what comes before the first `marker` from the variable `text` to `taken`, if there is one.
function(take_until marker)
  string(FIND "${text}" "${marker}" position)
  set(found FALSE PARENT_SCOPE)
  if(position GREATER_EQUAL 0)
    string(SUBSTRING "${text}" 0 ${position} head)
    string(SUBSTRING "${text}" ${position} -1 tail)
    string(REGEX REPLACE "[^\n]" "" line_ends "${head}")
    string(LENGTH "${line_ends}" lines)
    math(EXPR line "${line} + ${lines}")
    set(found TRUE PARENT_SCOPE)
    set(taken "${head}" PARENT_SCOPE)
    set(text "${tail}" PARENT_SCOPE)
    set(line ${line} PARENT_SCOPE)
  endif()
endfunction()

set(program "")
set(blocks "")
set(count 0)
foreach(page IN LISTS pages)
  file(READ ${page} text)
  set(line 1)
  take_until("```cpp\n")
  while(found)
    string(SUBSTRING "${text}" 6 -1 text)
    set(origin "#line ${line} \"${page}\"\n") # So that errors point at the page.
    take_until("```")
    if(NOT found)
      message(FATAL_ERROR "${page}:${line}: the code block has no end")
    endif()
    math(EXPR count "${count} + 1")
    if(taken MATCHES "\nint main")
      string(APPEND program "${origin}${taken}")
    elseif(taken MATCHES "takt::(cron|daily_at)" AND NOT TARGET takt::calendar)
      message(VERBOSE "${page}:${line}: not compiled, because the calendar was left out")
    elseif(taken MATCHES "takt::durable_scheduler" AND NOT TARGET takt::sqlite)
      message(VERBOSE "${page}:${line}: not compiled, because takt::sqlite was left out")
    elseif(taken MATCHES "\n(class |asio::awaitable)")
      string(APPEND blocks "namespace snippet_${count} {\n${origin}${taken}}\n")
    else()
      string(APPEND blocks "void snippet_${count}([[maybe_unused]] takt::scheduler& s, "
        "[[maybe_unused]] asio::io_context& io) {\n${origin}${taken}}\n")
    endif()
    take_until("```cpp\n")
  endwhile()
endforeach()

set(source ${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp)
file(WRITE ${source}.new "${program}#include <prelude.hpp>\n${blocks}")
file(COPY_FILE ${source}.new ${source} ONLY_IF_DIFFERENT)

takt_add_program(snippets ${source})
target_include_directories(snippets PRIVATE .)
target_link_libraries(snippets PRIVATE $<TARGET_NAME_IF_EXISTS:takt::calendar>
  $<TARGET_NAME_IF_EXISTS:takt::sqlite>)
# After #line, GCC takes the code for a header's, and warns of lambdas in coroutine frames.
target_compile_options(snippets PRIVATE
  $<$<CXX_COMPILER_ID:GNU,Clang>:-O0> $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# Prose is not for clang-tidy.
set_target_properties(snippets PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_test(NAME readme_example COMMAND snippets)
set_tests_properties(readme_example PROPERTIES PASS_REGULAR_EXPRESSION "tick\n42\n" TIMEOUT 60)
