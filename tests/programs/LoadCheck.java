import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import prony.Load;

/** Uses the Java adapter, and prints a line for each thing that test_java.py checks. */
public class LoadCheck {
    public static void main(String[] arguments) throws Exception {
        Load.addPlugin(Path.of(arguments[1]));
        System.out.println("events " + String.join(",", Load.events()));

        try (Load load = Load.trigger("page-faults", 20_000, new Load.Options().workers(2))) {
            load.run();
            Load.Result result = load.results().get(0);
            System.out.println("faults " + result.counted + " " + result.countedBy);
        }

        Load.Options options = new Load.Options().level(50).duration(Duration.ofMillis(200));
        try (Load load = Load.profile(Path.of(arguments[0]), options.method("naive"))) {
            load.run();
            for (Load.Result result : load.results()) {
                System.out.println(result.event + " " + result.target + " " + result.expected);
            }
        }

        Load slow = Load.trigger("flops", 1000, new Load.Options().duration(Duration.ofHours(1)));
        new Thread(slow::stop).start();
        System.out.println("finished " + slow.run());
        slow.close();
        slow.close();
        slow.stop();
        try {
            slow.run();
        } catch (IllegalStateException error) {
            System.out.println("closed " + error.getMessage());
        }

        try {
            new Load.Options().level(0);
        } catch (IllegalArgumentException error) {
            System.out.println("zero refused");
        }

        try {
            Load.trigger("flops", 1, new Load.Options().variant("\ud83d\ude00"));
        } catch (IOException error) {
            System.out.println("refused " + error.getMessage().contains("variant '\ud83d\ude00'"));
        }
    }
}
