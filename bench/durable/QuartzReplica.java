import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import org.quartz.*;
import org.quartz.impl.StdSchedulerFactory;

/**
 * One node of a Quartz cluster, for run.py. It prints what replica.cpp prints.
 *
 * <p>Usage: QuartzReplica JDBC_URL JOBS PERIOD_S WORK_MS BATCH declare|join
 */
public class QuartzReplica {
  static long workMillis;

  /** No overlap, and with requestRecovery, another run after a crash: takt's at_least_once. */
  @DisallowConcurrentExecution
  public static class Work implements Job {
    @Override
    public void execute(JobExecutionContext run) {
      print("start", run);
      try {
        if (workMillis > 0) Thread.sleep(workMillis);
      } catch (InterruptedException stop) {
        return;
      }
      print("end", run);
    }
  }

  static void print(String event, JobExecutionContext run) {
    var now = java.time.Instant.now();
    long occurrence = run.isRecovering()
        ? Long.parseLong(run.getMergedJobDataMap().getString(
            Scheduler.FAILED_JOB_ORIGINAL_TRIGGER_SCHEDULED_FIRETIME_IN_MILLISECONDS))
        : run.getScheduledFireTime().getTime();
    System.out.println(event + " " + run.getJobDetail().getKey().getName() + " " + occurrence / 1000
        + " " + (now.getEpochSecond() + now.getNano() / 1e9));
  }

  public static void main(String[] arguments) throws Exception {
    java.util.logging.Logger.getLogger("").setLevel(java.util.logging.Level.WARNING);
    workMillis = Long.parseLong(arguments[3]);
    int batch = Integer.parseInt(arguments[4]);
    int threads = Math.max(10, batch);
    var settings = new Properties();
    Map.of(
        "scheduler.instanceId", "node-" + ProcessHandle.current().pid(),
        "scheduler.batchTriggerAcquisitionMaxCount", batch,
        "threadPool.threadCount", threads,
        "jobStore.class", "org.quartz.impl.jdbcjobstore.JobStoreTX",
        "jobStore.driverDelegateClass", "org.quartz.impl.jdbcjobstore.PostgreSQLDelegate",
        "jobStore.isClustered", true,
        "jobStore.dataSource", "db",
        "dataSource.db.driver", "org.postgresql.Driver",
        "dataSource.db.URL", arguments[0],
        "dataSource.db.maxConnections", 13)
        .forEach((key, value) -> settings.setProperty("org.quartz." + key, value.toString()));
    Scheduler scheduler = new StdSchedulerFactory(settings).getScheduler();

    if (arguments[5].equals("declare")) {
      long period = 1000 * Long.parseLong(arguments[2]);
      var first = new java.util.Date(((System.currentTimeMillis() + 8000) / period + 1) * period);
      var jobs = new HashMap<JobDetail, Set<? extends Trigger>>();
      for (int job = 0; job < Integer.parseInt(arguments[1]); ++job)
        jobs.put(JobBuilder.newJob(Work.class).withIdentity("" + job).requestRecovery().build(),
            Set.of(TriggerBuilder.newTrigger().startAt(first).withSchedule(SimpleScheduleBuilder
                .simpleSchedule().withIntervalInMilliseconds(period).repeatForever()).build()));
      scheduler.scheduleJobs(jobs, false);
    }
    scheduler.start();
    System.out.println("ready");
    System.in.read(); // Until run.py has gone.
    System.exit(0);
  }
}
