"""The stores, with real servers and files, and what may be wrong with those."""

import os
import resource
import shutil
import subprocess

import servers
from support import PATIENCE, ROOT, ProcessTest, eventually, setup


class Postgres(ProcessTest):
    def setUp(self):
        super().setUp()
        self.use_postgres()

    def run_case(self, name, url):
        subprocess.run([setup.store_tests, f"--run_test=postgres_store/{name}"], check=True,
                       env={**os.environ, "TAKT_TEST_URL": url}, timeout=2 * PATIENCE)

    def hold(self, sql):
        """Leaves a transaction open until the test ends, or the result is killed."""
        psql = subprocess.Popen(self.postgres.psql_command(self.store), stdin=subprocess.PIPE,
                                stdout=subprocess.PIPE, text=True, env=self.postgres.environment)
        self.addCleanup(psql.communicate)
        print(f"BEGIN; {sql}; SELECT 'held';", file=psql.stdin, flush=True)
        self.assertEqual(psql.stdout.readline(), "held\n")
        return psql

    def test_it_conforms_whatever_the_formats_of_the_database(self):
        self.sql(f"ALTER DATABASE {self.database} SET DateStyle = 'German';"
                 f"ALTER DATABASE {self.database} SET TimeZone = 'UTC-5:45';"
                 f"ALTER DATABASE {self.database} SET standard_conforming_strings = off")
        self.run_case("conforms", self.store)

    def test_it_conforms_through_pgbouncer(self):
        self.run_case("conforms", self.postgres.url(self.database, through=setup.pooler))

    def test_version_1_opens_whole(self):
        self.sql((ROOT / "test/durable/fixtures/version_1.postgres.sql").read_text("utf-8"))
        self.run_case("opens_version_1_whole", self.store)

    def test_a_wrong_password_is_named_and_not_shown(self):
        self.sql("CREATE ROLE guarded LOGIN SUPERUSER PASSWORD 'right@/'")
        output = self.fails("the store denied access", "status",
                            store=self.postgres.url(self.database, "guarded:hunter2"))
        self.assertIn("password authentication failed", output)
        self.assertNotIn("hunter2", output)
        self.succeeds("status", store=self.postgres.url(self.database, "guarded:right%40%2F"))

    def test_a_wrong_database_or_address_is_named(self):
        self.fails('"absent" does not exist', "status", store=self.postgres.url("absent"))
        nowhere = self.postgres.folder / "nowhere"
        output = self.fails(str(nowhere), "status",
                            store=self.postgres.url("a", "admin:hunter2", through=nowhere))
        self.assertNotIn("hunter2", output)

    def test_a_role_that_may_not_create_tables_works_with_the_published_schema(self):
        self.sql("CREATE ROLE limited LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        limited = self.postgres.url(self.database, "limited")
        self.fails("may not create them", "status", store=limited)
        self.sql(self.succeeds("schema"))
        self.fails("permission denied for table takt_schema", "status", store=limited)
        self.sql("GRANT SELECT ON takt_schema TO limited;"
                 "GRANT SELECT, INSERT, UPDATE ON takt_jobs TO limited")
        self.declare_jobs(store=limited)
        self.succeeds("pause", "report", store=limited)

    def test_the_loser_of_the_race_to_create_the_tables_goes_on(self):
        winner = self.hold(self.succeeds("schema"))
        loser = self.start(lease=30)
        eventually(lambda: self.sql("SELECT pid FROM pg_locks WHERE NOT granted"), "it to wait")
        print("COMMIT;", file=winner.stdin, flush=True)
        self.run_where("report")
        self.assertEqual(loser.said("takt:"), [])

    def test_a_dropped_table_is_made_again(self):
        self.declare_jobs()
        self.sql("DROP TABLE takt_jobs")
        self.assertIn("There are no jobs", self.succeeds("status"))

    def test_a_read_only_database_is_named(self):
        self.declare_jobs()
        self.sql(f"ALTER DATABASE {self.database} SET default_transaction_read_only = on")
        self.fails("the store is read-only", "pause", "report")
        self.assertIn("report", self.succeeds("status"))

    def test_an_encoding_that_cannot_hold_every_error_is_refused(self):
        self.use_postgres("ENCODING LATIN1 TEMPLATE template0")
        self.fails("LATIN1", "status")

    def test_a_newer_schema_is_left_alone(self):
        replica = self.start(every=10**9)
        eventually(lambda: "digest" in self.succeeds("status"), "the jobs to be stored")
        self.sql("UPDATE takt_schema SET version = 2; ALTER TABLE takt_jobs DROP COLUMN skipped")
        before = self.sql("TABLE takt_jobs")
        self.hears(replica, "the schema has version 2")
        self.fails("the schema has version 2", "forget", "report")
        self.assertEqual(self.sql("TABLE takt_jobs"), before)

    def test_a_bad_value_spoils_only_its_job(self):
        self.declare_jobs()
        self.sql("UPDATE takt_jobs SET next_run = 'infinity' WHERE name = 'report'")
        self.fails("has a bad value", "pause", "report")
        self.succeeds("pause", "digest")

    def test_a_locked_row_holds_up_no_other_job(self):
        self.declare_jobs()
        self.sql("UPDATE takt_jobs SET next_run = date_trunc('second', now())")
        lock = self.hold("UPDATE takt_jobs SET paused = false WHERE name = 'report'")
        self.start(every=10**9, lease=3)
        self.run_where("digest")
        self.fails("did not answer in time", "pause", "report", "--lease=1")
        lock.kill()
        self.run_where("report")

    def test_a_call_that_times_out_leaves_no_backend_waiting(self):
        self.declare_jobs()
        self.hold("LOCK takt_jobs")
        self.hears(self.start(every=10**9), "did not answer in time")
        eventually(lambda: "canceling statement due to user request" in self.postgres.log(),
                   "the server to get the cancellation")


class Sqlite(ProcessTest):
    def setUp(self):
        super().setUp()
        self.use_sqlite()

    def test_a_read_only_file_is_named(self):
        user = {"executable": shutil.copy(setup.program, self.store.parent),
                **servers.unprivileged()}
        self.declare_jobs(**user)
        self.store.chmod(0o444)
        self.assertIn(str(self.store), self.fails("is read-only", "pause", "report", **user))
        self.assertIn("report", self.succeeds("status", **user))

    def test_a_file_that_cannot_grow_is_named_and_loses_nothing(self):
        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1024, 1024))

        self.declare_jobs()
        # Python ignores SIGXFSZ, and so then does the child.
        self.fails("the store is full", "pause", "report", preexec_fn=limit_file_size,
                   restore_signals=False)
        self.assertRegex(self.succeeds("status"), r"report: every \d+s, next in")
