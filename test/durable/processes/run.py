"""Tests durable jobs with real processes, a real PostgreSQL and PgBouncer.

Other arguments go to unittest, as in `-k kill`.
"""

import argparse
import signal
import sys
import unittest

import servers
from fault_test import Faults
from store_test import Postgres, Sqlite
from support import setup

parser = argparse.ArgumentParser(description=__doc__)
for option in "--servers", "--program", "--store-tests", "--faketime":
    parser.add_argument(option, required=True)
rest = parser.parse_known_args(namespace=setup)[1]

signal.signal(signal.SIGTERM, signal.default_int_handler)
# No test cuts the power, so the server need not wait for the disk.
with servers.Postgres(setup.servers, "fsync=off") as setup.postgres:
    setup.pooler = setup.postgres.start_pooler()
    unittest.main(argv=[sys.argv[0], "--verbose", *rest])
