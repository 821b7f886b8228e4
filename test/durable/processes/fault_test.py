"""Replicas that are killed, frozen, skewed or cut off."""

import os
import signal
import time

import servers
from support import ProcessTest, eventually, setup

FOR_EVER = 1000  # Seconds of work.


class Faults(ProcessTest):
    def tearDown(self):
        self.check_runs()

    def kill_the_holder(self):
        victim = self.start(work=FOR_EVER, lease=2)
        report, digest = self.run_where("report"), self.run_where("digest")
        heirs = self.start(lease=2), self.start(lease=2)
        victim.kill()
        again = self.run_where("report", lambda run: run.replica in heirs)
        self.assertEqual((again.occurrence, again.attempt), (report.occurrence, 2))
        following = self.run_where("digest", lambda run: run.replica in heirs)
        self.assertGreater(following.occurrence, digest.occurrence)
        for heir in heirs:
            heir.stop()
        messages = heirs[0].said("replica-0#") + heirs[1].said("replica-0#")
        self.assertEqual(sorted("will not run again" in text for text in messages), [False, True])
        self.assertNotIn(" 0 interrupted", self.succeeds("status"))

    def test_kill_on_sqlite(self):
        self.use_sqlite()
        self.kill_the_holder()

    def test_kill_through_pgbouncer(self):
        self.use_postgres()
        self.store = self.postgres.url(self.database, through=setup.pooler)
        self.kill_the_holder()

    def test_a_frozen_holder_is_replaced_and_stops_when_it_thaws(self):
        self.use_postgres()
        frozen = self.start(work=FOR_EVER)
        first = self.run_where("report")
        frozen.process.send_signal(signal.SIGSTOP)
        heir = self.start(work=FOR_EVER, lease=3)
        second = self.run_where("report", lambda run: run.replica is heir)
        frozen.process.send_signal(signal.SIGCONT)
        self.assertEqual(eventually(lambda: first.end, "the old run to end"), "stopped")
        self.hears(frozen, "the lease was lost")
        frozen.stop()
        self.assertEqual(self.sql("SELECT fencing_token, interrupted, holder LIKE 'replica-1#%' "
                                  "FROM takt_jobs WHERE name = 'report'"), f"{second.token}|1|t")

    def test_the_clocks_of_the_processes_play_no_part(self):
        self.use_postgres()
        for skew in "+1d", "-1d":
            began = time.time()
            replica = self.start(env={**os.environ, "LD_PRELOAD": setup.faketime, "FAKETIME": skew,
                                      "FAKETIME_DONT_FAKE_MONOTONIC": "1"})
            run = self.run_where("report", lambda run: run.replica is replica)
            self.assertLess(abs(run.occurrence - began), 3600)
            replica.stop()

    def test_a_crash_of_the_database_is_reported_and_work_resumes(self):
        self.use_postgres()
        replicas = self.start(), self.start()
        self.run_where("digest", lambda run: run.end)
        self.postgres.crash()
        try:
            replicas += (self.start(),)
            for replica in replicas:
                self.hears(replica, "the store cannot be reached")
            time.sleep(1.2)  # An occurrence passes.
        finally:
            back = time.time()
            self.postgres.start()
        self.run_where("digest", lambda run: run.occurrence > back)
        for replica in replicas:
            self.assertEqual(replica.stop(), 0)
            self.assertEqual(len(replica.said("the store cannot be reached")), 1)

    def test_a_silent_connection_stops_the_run_and_is_replaced(self):
        self.use_postgres()
        proxy = servers.Proxy(self.postgres)
        cut_off = self.start(self.postgres.url(self.database, through=proxy.folder), work=FOR_EVER,
                             lease=2)
        first = self.run_where("report")
        heir = self.start()
        proxy.fall_silent()
        second = self.run_where("report", lambda run: run.replica is heir)
        self.assertEqual(first.end, "stopped")
        self.assertLess(first.ended, second.began)
        self.hears(cut_off, "did not answer in time")
        heir.stop()
        proxy.recover()
        self.run_where("report", lambda run: run.replica is cut_off and run.token > second.token)

    def test_an_idle_replica_sends_one_request_per_poll(self):
        self.use_postgres()
        self.declare_jobs()
        proxy = servers.Proxy(self.postgres)
        self.start(self.postgres.url(self.database, through=proxy.folder), every=10**9, lease=0.6)
        eventually(lambda: proxy.requests >= 5, "the first poll")
        began, requests = time.monotonic(), proxy.requests
        eventually(lambda: proxy.requests >= requests + 8, "more polls")
        self.assertGreater(time.monotonic() - began, 6 * 0.1)

    def test_the_operators_commands_reach_the_fleet(self):
        self.use_sqlite()
        self.declare_jobs()
        self.succeeds("pause", "report")
        self.succeeds("run-now", "report")
        self.succeeds("run-now", "digest")
        replica = self.start(every=10**9)
        self.run_where("digest", lambda run: run.end)
        self.assertIn("report: every 1000000000s, paused", self.succeeds("status"))
        self.assertEqual([run.job for run in self.runs], ["digest"])
        self.succeeds("resume", "report")
        self.run_where("report")
        self.succeeds("forget", "digest")
        self.fails("there is no such job", "pause", "digest")
        self.assertEqual(replica.stop(), 0)
        self.assertNotIn("digest", self.succeeds("status"))
