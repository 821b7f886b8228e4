# One source, built as two shared libraries that export nothing but one function each.
foreach(name IN ITEMS first second)
  add_library(${name}_library SHARED library.cpp)
  target_link_libraries(${name}_library PRIVATE takt::takt)
  target_compile_definitions(${name}_library PRIVATE LIBRARY_NAME=${name}_library)
  takt_development_flags(${name}_library)
  set_target_properties(${name}_library PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endforeach()
set_target_properties(second_library PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

takt_add_test(libraries library_test.cpp)
target_link_libraries(test_libraries PRIVATE first_library second_library)
