#include "store_conformance.hpp"

#include <takt/postgres_store.hpp>

#include <cstdlib>

BOOST_AUTO_TEST_SUITE(postgres_store)

using namespace takt_test;

// processes/run.py makes a database for each case that is disabled here, and runs it by name.
std::unique_ptr<takt::job_store> connect() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment
  const char* const url = std::getenv("TAKT_TEST_URL");
  BOOST_TEST_REQUIRE(url != nullptr);
  return std::make_unique<takt::postgres_store>(url);
}

BOOST_AUTO_TEST_CASE(conforms, *boost::unit_test::disabled()) {
  check_store(connect);
}

BOOST_AUTO_TEST_CASE(opens_version_1_whole, *boost::unit_test::disabled()) {
  check_version_1_fixture(connect);
}

BOOST_AUTO_TEST_CASE(a_bad_url_is_refused_without_showing_it) {
  for (const char* url :
       {"", " \n", "hunter2", "postgres:/u:hunter2@localhost/d",
        "postgres://u:hunter2%zz@localhost", "jdbc:postgresql://localhost/d?password=hunter2",
        "postgres://u:a@hunter2@localhost/d", "postgresql://u:hunter2/a@localhost/d",
        "postgresql://localhost:hunter2/d", "host=localhost password=a hunter2",
        "host=/nowhere;password=hunter2", "host=/nowhere user= password=hunter2",
        "dbname=postgresql://u:hunter2@localhost/d"}) {
    BOOST_CHECK_EXCEPTION(takt::postgres_store{url}, std::invalid_argument, [](const auto& error) {
      const std::string message = error.what();
      return message.find("URL") != message.npos && message.find("hunter2") == message.npos;
    });
  }
}

BOOST_AUTO_TEST_CASE(a_good_url_is_taken_without_connecting) {
  for (const char* url : {"postgresql://", " postgres://u:a%40b@localhost:1/d?user=me@work\n",
                          "host=/nowhere password='a b@c/d'"})
    BOOST_CHECK_NO_THROW(takt::postgres_store{url});
}

BOOST_AUTO_TEST_SUITE_END()
