#define BOOST_TEST_MODULE takt
#include <boost/test/included/unit_test.hpp>
