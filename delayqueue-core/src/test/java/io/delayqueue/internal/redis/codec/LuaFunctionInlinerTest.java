package io.delayqueue.internal.redis.codec;

import static org.assertj.core.api.Assertions.assertThat;

import io.delayqueue.testbed.RedisServer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Runs each script on Redis with and without inlining, and compares the results. */
class LuaFunctionInlinerTest {

    private static RedisServer redis;

    @BeforeAll
    static void startRedis() {
        redis = RedisServer.start();
    }

    @AfterAll
    static void stopRedis() {
        redis.close();
    }

    @Test
    void statementsKeepEarlyReturnsAndMultipleResults() {
        String inlined = assertSameResult("4 end)|nil nil|8 end)", """
                local function divide(dividend, divisor)
                  if divisor == 0 then
                    return
                  end
                  return dividend / divisor, 'end)'
                end
                local function halve(number, divisor)
                  return divide(number, divisor)
                end
                local function append(list, value)
                  list[#list + 1] = value
                end
                local rows = {}
                for _, divisor in ipairs({ 2, 0, 1 }) do
                  local quotient, text = halve(8, divisor)
                  append(rows, tostring(quotient) .. ' ' .. tostring(text))
                end
                return table.concat(rows, '|')
                """);

        assertThat(inlined).doesNotContain("function");
    }

    @Test
    void expressionsKeepPrecedenceAndEvaluateEachArgumentOnce() {
        assertSameResult("9 2 1 2 2", """
                local callCount = 0
                local function countCall()
                  callCount = callCount + 1
                  return callCount
                end
                local function add(first, second)
                  return first + second
                end
                local function double(number)
                  return number + number
                end
                local function findPair(text)
                  return text:find('ab')
                end
                local text = 'abc'
                return table.concat({ 3 * add(1, 2), double(countCall()), callCount, select('#', findPair(text)),
                  add(callCount, callCount) }, ' ')
                """);
    }

    @Test
    void callsThatCannotBeInlinedKeepTheirMeaning() {
        assertSameResult("2 6 3", """
                local function findIndex(list, value)
                  for index = 1, #list do
                    if list[index] == value then
                      return index
                    end
                  end
                  return 0
                end
                local function factorial(number)
                  return number == 0 and 1 or number * factorial(number - 1)
                end
                local function increment(number)
                  local result = number + 1
                  return result
                end
                local index = findIndex({ 5, 7, 7 }, 7)
                local product = factorial(3)
                local row = {
                  count = increment(index)
                }
                return index .. ' ' .. product .. ' ' .. row.count
                """);
    }

    @Test
    void parametersNamedLikeTheirArgumentsKeepTheirMeaning() {
        assertSameResult("5 6 1 nil", """
                local function increment(number)
                  number = number + 1
                  return number
                end
                local function describe(index, text, suffix)
                  local description = index .. ' ' .. tostring(suffix)
                  return text and description
                end
                local number, text = 5, 'abc'
                local sum = increment(number)
                local result = describe(text:find('ab'), text)
                return number .. ' ' .. sum .. ' ' .. result
                """);
    }

    @Test
    void fastPathDefinesNoFunction() {
        String inlined = assertSameResult("3 2 2", """
                local function countValues(...)
                  return select('#', ...)
                end
                local function appendCount(list, ...)
                  list[#list + 1] = countValues(...)
                end
                local counts = {}
                appendCount(counts, 1, 1, 1)
                counts[2] = 1 + countValues(1)
                --end-of-fast-path
                appendCount(counts, 1, 1)
                return table.concat(counts, ' ')
                """);

        assertThat(inlined.substring(0, inlined.indexOf("--end-of-fast-path"))).doesNotContain("local function");
    }

    @Test
    void keysOfUnusedFunctionsAreNotSent() {
        assertThat(LuaFunctionInliner.inlineFunctions("""
                local function readLease()
                  return redis.call('GET', KEY.leases)
                end
                local function unusedCaller()
                  return readLease()
                end
                return 1
                """)).doesNotContain("KEY");
    }

    private static String assertSameResult(String expected, String source) {
        String inlined = LuaFunctionInliner.inlineFunctions(source);
        assertThat(redis.executeCommand("EVAL", source, "0")).isEqualTo(expected);
        assertThat(redis.executeCommand("EVAL", inlined, "0")).as(inlined).isEqualTo(expected);
        return inlined;
    }
}
