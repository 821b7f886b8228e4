# A project that builds Boost as a part of itself, as FetchContent makes it do.
add_subdirectory(${CMAKE_CURRENT_LIST_DIR}/modular_boost boost)
