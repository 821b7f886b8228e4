# A project that has the Boost in HEADERS as Boost::asio, and under no other name.
add_library(Boost::asio INTERFACE IMPORTED)
target_include_directories(Boost::asio INTERFACE $<$<CONFIG:>:${HEADERS}>)
