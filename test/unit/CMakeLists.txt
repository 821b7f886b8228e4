# <layer>/<header>_test.cpp tests include/takt/detail/<layer>/<header>.hpp.
file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp)
takt_add_test(unit ${sources})
