# Has the shape of Boost's own CMake project: a target and a folder for each library, none of them
# imported, and an empty Boost::headers. Only Boost::config has real headers, those in HEADERS.
foreach(name IN LISTS BOOST_INCLUDE_LIBRARIES ITEMS headers)
  add_library(boost_${name} INTERFACE)
  add_library(Boost::${name} ALIAS boost_${name})
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name}/include)
  target_include_directories(boost_${name} INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/${name}/include)
endforeach()
target_include_directories(boost_config INTERFACE $<BUILD_INTERFACE:${HEADERS}>)
