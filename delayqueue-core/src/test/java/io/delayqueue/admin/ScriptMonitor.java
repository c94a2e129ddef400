package io.delayqueue.admin;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.delayqueue.testbed.RedisServer;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.function.ToIntFunction;

/** Measures the work of single script calls with Redis's MONITOR command. */
final class ScriptMonitor {

    private static final String END_MARKER = "end-of-monitored-action";

    private ScriptMonitor() {}

    /** Runs {@code action}, and returns the highest sum of {@code commandCost} over the commands of one script call. */
    static int measureMaxScriptCost(RedisServer redis, ToIntFunction<String> commandCost, Runnable action) {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), redis.getPort())) {
            socket.setSoTimeout(60_000);
            BufferedReader reader = new BufferedReader(new InputStreamReader(socket.getInputStream(), US_ASCII));
            socket.getOutputStream().write("MONITOR\r\n".getBytes(US_ASCII));
            reader.readLine();
            action.run();
            redis.executeCommand("ECHO", END_MARKER);
            int maxCost = 0;
            int scriptCost = 0;
            for (String line = reader.readLine(); !line.contains(END_MARKER); line = reader.readLine()) {
                scriptCost = line.contains(" lua] ") ? scriptCost + commandCost.applyAsInt(line) : 0;
                maxCost = Math.max(maxCost, scriptCost);
            }
            return maxCost;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
