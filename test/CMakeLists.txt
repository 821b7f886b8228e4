add_library(takt_test_main OBJECT main.cpp)
target_link_libraries(takt_test_main PRIVATE takt::takt)
takt_development_flags(takt_test_main)

# One Boost.Test program, `test_<name>`. Its files may be compiled as one unit, so each keeps its
# helpers inside its own test suite.
function(takt_add_test name)
  takt_add_program(test_${name} ${ARGN})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/test)
  target_link_libraries(test_${name} PRIVATE takt_test_main)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

file(GLOB groups CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(group IN LISTS groups)
  cmake_path(GET group PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()
