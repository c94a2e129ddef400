package io.delayqueue.testbed;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** One command or reply in the Redis protocol (RESP2 or RESP3): its raw bytes and its decoded value. */
final class RespFrame {
    private final byte[] bytes;
    private final @Nullable Object value;

    private RespFrame(byte[] bytes, @Nullable Object value) {
        this.bytes = bytes;
        this.value = value;
    }

    static RespFrame ofCommand(String... arguments) {
        StringBuilder encodedCommand = new StringBuilder("*" + arguments.length + "\r\n");
        for (String argument : arguments) {
            encodedCommand
                    .append('$')
                    .append(argument.getBytes(UTF_8).length)
                    .append("\r\n")
                    .append(argument)
                    .append("\r\n");
        }
        return new RespFrame(encodedCommand.toString().getBytes(UTF_8), List.of(arguments));
    }

    static RespFrame read(InputStream in) throws IOException {
        ByteArrayOutputStream rawBytes = new ByteArrayOutputStream();
        Object value = readValue(in, rawBytes);
        return new RespFrame(rawBytes.toByteArray(), value);
    }

    byte[] getBytes() {
        return bytes;
    }

    @Nullable
    Object getValue() {
        return value;
    }

    /** Returns the command name in upper case. */
    String getCommandName() {
        Object name = value instanceof List<?> arguments && !arguments.isEmpty() ? arguments.get(0) : value;
        return String.valueOf(name).toUpperCase(Locale.ROOT);
    }

    boolean contains(String substring) {
        return new String(bytes, UTF_8).contains(substring);
    }

    boolean isError() {
        return bytes[0] == '-';
    }

    boolean isPush() {
        return bytes[0] == '>';
    }

    private static @Nullable Object readValue(InputStream in, ByteArrayOutputStream rawBytes) throws IOException {
        String line = readLine(in, rawBytes);
        if (line.isEmpty()) {
            return line;
        }
        String content = line.substring(1);
        return switch (line.charAt(0)) {
            case '+', '-', ',', '#', '(' -> content;
            case ':' -> Long.valueOf(content);
            case '_' -> null;
            case '$', '=', '!' -> readBulkString(in, rawBytes, Integer.parseInt(content));
            case '*', '~', '>' -> readArray(in, rawBytes, Integer.parseInt(content));
            case '%' -> readArray(in, rawBytes, 2 * Integer.parseInt(content));
            default -> line;
        };
    }

    private static @Nullable String readBulkString(InputStream in, ByteArrayOutputStream rawBytes, int length)
            throws IOException {
        if (length < 0) {
            return null;
        }
        byte[] content = in.readNBytes(length);
        rawBytes.writeBytes(content);
        readLine(in, rawBytes);
        return new String(content, UTF_8);
    }

    private static @Nullable List<@Nullable Object> readArray(InputStream in, ByteArrayOutputStream rawBytes, int size)
            throws IOException {
        if (size < 0) {
            return null;
        }
        List<@Nullable Object> elements = new ArrayList<>();
        for (int i = 0; i < size; i++) {
            elements.add(readValue(in, rawBytes));
        }
        return elements;
    }

    private static String readLine(InputStream in, ByteArrayOutputStream rawBytes) throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int nextByte = in.read(); nextByte >= 0; nextByte = in.read()) {
            rawBytes.write(nextByte);
            if (nextByte == '\n') {
                return line.toString(UTF_8);
            }
            if (nextByte != '\r') {
                line.write(nextByte);
            }
        }
        throw new EOFException("The connection was closed");
    }
}
