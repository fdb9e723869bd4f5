package prony;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * A known number of one event, or a recorded mix of many, put on this machine. See load.h.
 *
 * <pre>{@code
 * try (Load load = Load.trigger("page-faults", 100_000, new Load.Options().workers(2))) {
 *     load.run();
 *     System.out.println(load.results().get(0).counted);
 * }
 * }</pre>
 */
public final class Load implements AutoCloseable {
    static {
        System.loadLibrary("prony-jni");
    }

    /** Options that are not set take their defaults. */
    public static final class Options {
        private long workers, durationNs, workingSet;
        private double levelPercent;
        private String variant, pattern, cache, method;

        public Options workers(int count) { workers = count; return this; }
        public Options duration(Duration time) { durationNs = time.toNanos(); return this; }
        public Options variant(String name) { variant = name; return this; }
        public Options pattern(String name) { pattern = name; return this; }
        public Options cache(String mode) { cache = mode; return this; }
        public Options workingSet(long bytes) { workingSet = bytes; return this; }
        public Options method(String name) { method = name; return this; }

        /** Refuses 0, which load.h would take for the default: the full load. */
        public Options level(double percent) {
            if (percent == 0) {
                throw new IllegalArgumentException("a level must be more than 0");
            }
            levelPercent = percent;
            return this;
        }
    }

    /** Where nothing counts the event, countedBy is null and counted is NaN. */
    public static final class Result {
        public final String event, countedBy;
        public final double target, counted, expected, seconds;
        public final boolean reached;

        private Result(String event, String countedBy, double target, double counted,
                       double expected, double seconds, boolean reached) {
            this.event = event;
            this.countedBy = countedBy;
            this.target = target;
            this.counted = counted;
            this.expected = expected;
            this.seconds = seconds;
            this.reached = reached;
        }
    }

    /** Lets stop() use the handle while run() holds this object's own lock. */
    private final Object handleLock = new Object();
    private long handle;

    private Load(boolean isProfile, String subject, long count, Options options)
            throws IOException {
        byte[][] texts = {text(subject), text(options.variant), text(options.pattern),
                          text(options.cache), text(options.method)};
        synchronized (Load.class) {
            handle = open(isProfile, texts, count, options.workers, options.durationNs,
                          options.workingSet, options.levelPercent);
        }
        check(handle == 0 ? -1 : 0);
    }

    /** Prepares count events in all, spread over the options' duration if they have one. */
    public static Load trigger(String event, long count, Options options) throws IOException {
        return new Load(false, Objects.requireNonNull(event), count, options);
    }

    /** Prepares a replay. The virtual machine's own work counts as part of it. */
    public static Load profile(Path file, Options options) throws IOException {
        return new Load(true, file.toString(), 0, options);
    }

    public static synchronized void addPlugin(Path file) throws IOException {
        check(plugIn(text(file.toString())));
    }

    public static synchronized List<String> events() {
        List<String> names = new ArrayList<>();
        for (String name; (name = event(names.size())) != null; ) {
            names.add(name);
        }
        return names;
    }

    /** Runs the load, once. Returns true when it finishes, or false if it was stopped. */
    public synchronized boolean run() throws IOException {
        return check(run(openHandle())) == 0;
    }

    /** May be called from any thread, at any time. */
    public void stop() {
        synchronized (handleLock) {
            if (handle != 0) {
                stop(handle);
            }
        }
    }

    public synchronized List<Result> results() {
        List<Result> results = new ArrayList<>();
        for (Result result; (result = result(openHandle(), results.size())) != null; ) {
            results.add(result);
        }
        return results;
    }

    /** Stops it first, if another thread is running it. */
    @Override
    public void close() {
        stop();
        synchronized (this) {
            synchronized (handleLock) {
                close(handle);
                handle = 0;
            }
        }
    }

    private long openHandle() {
        if (handle == 0) {
            throw new IllegalStateException("the load is closed");
        }
        return handle;
    }

    /** A NUL-terminated UTF-8 string; JNI itself uses modified UTF-8. */
    private static byte[] text(String text) {
        return text == null ? null : (text + '\0').getBytes(UTF_8);
    }

    private static int check(int status) throws IOException {
        if (status < 0) {
            throw new IOException(new String(lastError(), UTF_8));
        }
        return status;
    }

    private static native long open(boolean isProfile, byte[][] texts, long count, long workers,
                                    long durationNs, long workingSet, double levelPercent);
    private static native int run(long handle);
    private static native void stop(long handle);
    private static native Result result(long handle, int index);
    private static native void close(long handle);
    private static native int plugIn(byte[] path);
    private static native String event(int index);
    private static native byte[] lastError();
}
