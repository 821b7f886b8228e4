// The headline workloads of workloads.hpp for the JDK's ScheduledThreadPoolExecutor and Netty's
// HashedWheelTimer. The arguments and the output are those of takt_bench.

import io.netty.util.HashedWheelTimer;
import io.netty.util.Timeout;
import io.netty.util.TimerTask;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.management.MemoryType;
import java.lang.ref.Reference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

public final class JavaPeers {
  /** Times are in nanoseconds. */
  interface Timers {
    /** Schedules a one-shot that counts its run, and returns its handle. */
    Object start(long delay);

    void cancel(Object handle);

    /** Runs `body` at a fixed rate from `first`, a value of System.nanoTime(). */
    void repeat(long first, long period, Runnable body);
  }

  static final class Jdk implements Timers {
    private final ScheduledThreadPoolExecutor pool = new ScheduledThreadPoolExecutor(1);

    Jdk() {
      pool.setRemoveOnCancelPolicy(true); // Otherwise cancelled tasks pile up.
    }

    public Object start(long delay) {
      return pool.schedule(COUNT_RUN, delay, TimeUnit.NANOSECONDS);
    }

    public void cancel(Object handle) {
      ((Future<?>) handle).cancel(false);
    }

    public void repeat(long first, long period, Runnable body) {
      pool.scheduleAtFixedRate(body, first - System.nanoTime(), period, TimeUnit.NANOSECONDS);
    }
  }

  static final class Netty implements Timers {
    private static final TimerTask COUNT = timeout -> RUNS.incrementAndGet();

    // One turn of the wheel covers every delay, so that no tick scans tasks that are not due.
    private final HashedWheelTimer wheel = new HashedWheelTimer(1, TimeUnit.MILLISECONDS, 1 << 17);

    public Object start(long delay) {
      return wheel.newTimeout(COUNT, delay, TimeUnit.NANOSECONDS);
    }

    public void cancel(Object handle) {
      ((Timeout) handle).cancel();
    }

    public void repeat(long first, long period, Runnable body) {
      TimerTask series = new TimerTask() {
        private long due = first;

        public void run(Timeout timeout) {
          // A new timeout waits for the next tick, so missed runs are made up here.
          long now = System.nanoTime();
          do {
            body.run();
            due += period;
          } while (due <= now);
          wheel.newTimeout(this, due - now, TimeUnit.NANOSECONDS);
        }
      };
      wheel.newTimeout(series, first - System.nanoTime(), TimeUnit.NANOSECONDS);
    }
  }

  static final long MS = 1_000_000;
  static final long SECOND = 1000 * MS;
  static final AtomicLong RUNS = new AtomicLong();
  static final Runnable COUNT_RUN = RUNS::incrementAndGet;

  private final SplittableRandom random = new SplittableRandom(1);
  private final Timers timers;
  private final int n;
  private final boolean quick;

  private JavaPeers(Timers timers, int n, boolean quick) {
    this.timers = timers;
    this.n = quick ? Math.min(n, 200) : n;
    this.quick = quick;
  }

  private long scaled(long time) {
    return quick ? time / 40 : time;
  }

  private long between(long low, long high) {
    return low + (long) (random.nextDouble() * (high - low));
  }

  private Object[] filled(long earliest, long latest) {
    Object[] handles = new Object[n];
    for (int i = 0; i < n; ++i) handles[i] = timers.start(between(earliest, latest));
    return handles;
  }

  private void replaceBatch(Object[] handles, long earliest, long latest) {
    for (int i = 0; i < 256; ++i) {
      int victim = random.nextInt(n);
      timers.cancel(handles[victim]);
      handles[victim] = timers.start(between(earliest, latest));
    }
  }

  private long replaceFor(long length, Object[] handles, long earliest, long latest) {
    long operations = 0;
    for (long end = System.nanoTime() + length; System.nanoTime() < end; operations += 256)
      replaceBatch(handles, earliest, latest);
    return operations;
  }

  private long liveTimeout() {
    return Math.min(Math.max(4000L * n, 100 * MS), 4 * SECOND);
  }

  /** Neither peer can move a task, so a reset is a churn with one delay. */
  private void churn(long earliest, long latest) throws Exception {
    Object[] handles = filled(earliest, latest);
    replaceFor(scaled(500 * MS), handles, earliest, latest);
    long before = cpuTime();
    long operations = replaceFor(scaled(Math.max(500 * MS, liveTimeout())), handles, earliest, latest);
    reportCpu(before, operations);
  }

  private void fireAll(int count, long earliest, long latest) throws Exception {
    long goal = RUNS.get() + count;
    for (int i = 0; i < count; ++i) timers.start(between(earliest, latest));
    sleep(latest);
    while (RUNS.get() < goal) sleep(5 * MS);
  }

  /** Gets the path of a one-shot compiled before it is measured. */
  private void warmUp() throws Exception {
    for (int round = 0; round < (quick ? 1 : 5); ++round)
      fireAll(quick ? n : 40_000, 0, scaled(40 * MS));
  }

  private void fire() throws Exception {
    warmUp();
    long before = cpuTime();
    fireAll(n, scaled(500 * MS), scaled(SECOND));
    reportCpu(before, n);
  }

  private void periodic() throws Exception {
    long period = scaled(100 * MS);
    warmUp();
    for (int i = 0; i < n; ++i)
      timers.repeat(System.nanoTime() + between(0, period), period, COUNT_RUN);
    sleep(5 * period);
    long runs = RUNS.get();
    long before = cpuTime();
    do sleep(5 * period);
    while (RUNS.get() == runs);
    reportCpu(before, RUNS.get() - runs);
  }

  /** Live heap, since resident memory would mostly show the collector's headroom. */
  private void memory() throws Exception {
    liveHeap(); // Loads its classes.
    long before = liveHeap();
    Object[] handles = filled(10 * SECOND, 70 * SECOND);
    sleep(scaled(200 * MS)); // Netty's thread moves new tasks from a queue to the wheel.
    report("memory", "bytes", (double) (liveHeap() - before) / n);
    Reference.reachabilityFence(handles);
  }

  private void late() throws Exception {
    warmUp();
    long length = scaled(n == 0 ? SECOND : 2 * SECOND);
    long begin = System.nanoTime() + scaled(100 * MS) + 600L * n;
    for (int i = 0; i < n; ++i) timers.start(begin + between(0, length) - System.nanoTime());

    long[] errors = new long[(int) (length / MS)];
    CountDownLatch beats = new CountDownLatch(errors.length);
    long first = Math.max(begin, System.nanoTime() + 10 * MS);
    timers.repeat(first, MS, () -> {
      int beat = errors.length - (int) beats.getCount();
      if (beat < errors.length) errors[beat] = Math.abs(System.nanoTime() - first - beat * MS);
      beats.countDown();
    });
    beats.await();
    Arrays.sort(errors);
    report("p99 lateness", "us", errors[(int) (0.99 * (errors.length - 1))] / 1e3);
  }

  private static void sleep(long time) throws InterruptedException {
    TimeUnit.NANOSECONDS.sleep(time);
  }

  private static long liveHeap() {
    System.gc();
    long total = 0;
    for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans())
      if (pool.getType() == MemoryType.HEAP) total += pool.getCollectionUsage().getUsed();
    return total;
  }

  /** Of all threads, the collector's included. The JDK's own figure has steps of 10 ms. */
  private static long cpuTime() throws IOException {
    long total = 0;
    try (var threads = Files.newDirectoryStream(Path.of("/proc/self/task"))) {
      for (Path thread : threads)
        total += Long.parseLong(Files.readString(thread.resolve("schedstat")).split(" ")[0]);
    }
    return total;
  }

  private static void reportCpu(long before, long operations) throws IOException {
    report("CPU", "ns", (double) (cpuTime() - before) / operations);
  }

  private static void report(String figure, String unit, double value) {
    System.out.println(figure + '\t' + unit + '\t' + value);
  }

  public static void main(String[] arguments) {
    try {
      String[] cell = arguments[0].split("/");
      int n = Integer.parseInt(cell[1].replace("k", "000").replace("M", "000000"));
      Timers timers = arguments[1].equals("netty") ? new Netty() : new Jdk();
      var peer = new JavaPeers(timers, n, Arrays.asList(arguments).contains("--quick"));
      cpuTime(); // Loads its classes.
      switch (cell[0]) {
        case "churn" -> peer.churn(peer.liveTimeout() / 2, peer.liveTimeout() * 7 / 2);
        case "reset" -> peer.churn(peer.liveTimeout(), peer.liveTimeout());
        case "fire" -> peer.fire();
        case "periodic" -> peer.periodic();
        case "memory" -> peer.memory();
        case "late" -> peer.late();
        default -> throw new IllegalArgumentException("no such workload: " + cell[0]);
      }
      System.exit(0); // The timer's thread is still running.
    } catch (Throwable error) {
      error.printStackTrace();
      System.exit(1);
    }
  }
}
