option(TAKT_UNITY_TESTS "Compile each test program as one unit, which parses Asio only once" ON)

add_library(takt_test_main OBJECT main.cpp)
target_link_libraries(takt_test_main PRIVATE takt::takt)
takt_development_flags(takt_test_main)

# Builds every program of takt_add_test; `ctest -L program` runs them.
add_custom_target(test_programs)

function(takt_compile_as_one_unit target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${TAKT_UNITY_TESTS}
    UNITY_BUILD_BATCH_SIZE 0
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
endfunction()

# One Boost.Test program, `test_<name>`. Its files may be compiled as one unit, so each keeps its
# helpers inside its own test suite.
function(takt_add_test name)
  takt_add_program(test_${name} ${ARGN})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/test)
  target_link_libraries(test_${name} PRIVATE takt_test_main)
  takt_compile_as_one_unit(test_${name})
  add_dependencies(test_programs test_${name})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES LABELS program TIMEOUT 300)
endfunction()

# Stands in for a test that cannot run here, so that CTest lists it as skipped.
function(takt_skip_test name reason)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "${name} is skipped because ${reason}")
  set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "is skipped")
endfunction()

add_test(NAME layers COMMAND ${CMAKE_COMMAND} -P ${PROJECT_SOURCE_DIR}/cmake/check_layers.cmake)

file(GLOB groups CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(group IN LISTS groups)
  cmake_path(GET group PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()

# These replace operator new, which on Windows does not reach the standard library's DLL.
if(MINGW)
  target_link_options(test_api_sync PRIVATE -static)
  target_link_options(test_stress PRIVATE -static)
endif()
