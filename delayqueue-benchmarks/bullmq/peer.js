// Runs the benchmark's workloads on BullMQ. BullMqAdapter.java writes one line per request to standard input: a
// workload name and its integer arguments. The reply is one number, in milliseconds.
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Job, Queue, Worker } from "bullmq";
import { Redis } from "ioredis";

const HOUR_MILLIS = 3_600_000;
const connection = { host: "127.0.0.1", port: Number(process.argv[2]) };
// BullMQ's cheapest configuration: completed jobs are removed, and the event stream is capped.
const options = { connection, defaultJobOptions: { removeOnComplete: true }, streams: { events: { maxLen: 100 } } };
/** @type {Queue} */
let queue;

/** @param {number} messageNumber */
const formatId = (messageNumber) => `order-${String(messageNumber).padStart(9, "0")}`;
/** @param {number} payloadBytes */
const createPayload = (payloadBytes) => "x".repeat(payloadBytes - 2);
/** @param {number} index @param {number} bound */
const permuteIndex = (index, bound) => (index * 7919) % bound;
const getEpochMillis = () => performance.timeOrigin + performance.now();

/**
 * Runs `callCount` calls from `callerCount` concurrent callers, and returns the elapsed milliseconds.
 * @param {number} callCount @param {number} callerCount @param {(index: number) => Promise<unknown>} call
 */
async function runInParallel(callCount, callerCount, call) {
  let nextIndex = 0;
  const startMillis = getEpochMillis();
  await Promise.all(
    Array.from({ length: callerCount }, async () => {
      while (nextIndex < callCount) await call(nextIndex++);
    }),
  );
  return getEpochMillis() - startMillis;
}

/**
 * @param {number} firstNumber @param {number} messageCount @param {number} payloadBytes
 * @param {(index: number) => object} getTimingOptions
 */
function addInBulk(firstNumber, messageCount, payloadBytes, getTimingOptions) {
  const data = createPayload(payloadBytes);
  const chunkSize = Math.max(10, Math.min(1000, Math.floor(1e6 / payloadBytes)));
  return runInParallel(Math.ceil(messageCount / chunkSize), 4, (chunkIndex) =>
    queue.addBulk(
      Array.from({ length: Math.min(chunkSize, messageCount - chunkIndex * chunkSize) }, (_, offset) => {
        const index = chunkIndex * chunkSize + offset;
        return { name: "m", data, opts: { jobId: formatId(firstNumber + index), ...getTimingOptions(index) } };
      }),
    ),
  );
}

// Copies the job ARGV[1] to the ids that follow. A delayed job's score is its due time in milliseconds times 4096.
const COPY_JOB_SCRIPT = `
local score = redis.call("ZSCORE", "bull:bench:delayed", ARGV[1])
for i = 2, #ARGV, 2 do
  redis.call("COPY", "bull:bench:" .. ARGV[1], "bull:bench:" .. ARGV[i])
  redis.call("ZADD", "bull:bench:delayed", string.format("%d", score + ARGV[i + 1] * 4096), ARGV[i])
end`;

/**
 * Adds one delayed job and copies it inside Redis, which is about ten times as fast as `addBulk`.
 * @param {number} backlogSize a multiple of 1,000 @param {number} payloadBytes
 */
async function createBacklog(backlogSize, payloadBytes) {
  await queue.add("m", createPayload(payloadBytes), { jobId: formatId(0), delay: HOUR_MILLIS });
  const redis = new Redis(connection);
  const elapsedMillis = await runInParallel(backlogSize / 1000, 2, (chunkIndex) => {
    const messageNumbers = Array.from({ length: 1000 }, (_, offset) => chunkIndex * 1000 + offset).filter((n) => n > 0);
    const idsAndOffsets = messageNumbers.flatMap((n) => [formatId(n), permuteIndex(n, HOUR_MILLIS)]);
    return redis.eval(COPY_JOB_SCRIPT, 0, formatId(0), ...idsAndOffsets);
  });
  await redis.quit();
  return elapsedMillis;
}

/** @param {number} messageCount @param {number} concurrency @param {(job: Job) => Promise<unknown>} handler */
async function consumeJobs(messageCount, concurrency, handler) {
  const worker = new Worker("bench", handler, { connection, concurrency, autorun: false });
  await worker.waitUntilReady();
  let remainingCount = messageCount;
  const startMillis = getEpochMillis();
  await new Promise((resolve) => {
    worker.on("completed", () => --remainingCount === 0 && resolve(undefined));
    worker.run();
  });
  const elapsedMillis = getEpochMillis() - startMillis;
  await worker.close();
  return elapsedMillis;
}

/** @type {Record<string, (...args: number[]) => Promise<number>>} */
const workloads = {
  schedule(firstNumber, messageCount, payloadBytes, callerCount) {
    const data = createPayload(payloadBytes);
    return runInParallel(messageCount, callerCount, (index) =>
      queue.add("m", data, { jobId: formatId(firstNumber + index), delay: HOUR_MILLIS }),
    );
  },
  bulk: (firstNumber, messageCount, payloadBytes) =>
    addInBulk(firstNumber, messageCount, payloadBytes, (index) => ({
      delay: HOUR_MILLIS + permuteIndex(index, HOUR_MILLIS),
    })),
  backlog: createBacklog,
  burst(firstNumber, messageCount, payloadBytes) {
    const timestamp = Date.now() - 1000;
    return addInBulk(firstNumber, messageCount, payloadBytes, (index) => ({
      timestamp,
      delay: 1 + permuteIndex(index, 200),
    }));
  },
  drain: (messageCount, workerCount, handlerMillis) =>
    consumeJobs(messageCount, workerCount, async () => handlerMillis > 0 && sleep(handlerMillis)),
  cancel: (firstNumber, messageCount, backlogSize, callerCount) =>
    runInParallel(messageCount, callerCount, (index) =>
      queue.remove(formatId(permuteIndex(firstNumber + index, backlogSize))),
    ),
  // Constructing the Job locally avoids the round trip of fetching it.
  reschedule: (firstNumber, messageCount, backlogSize, callerCount) =>
    runInParallel(messageCount, callerCount, (index) =>
      new Job(queue, "m", "", {}, formatId(permuteIndex(firstNumber + index, backlogSize))).changeDelay(HOUR_MILLIS),
    ),
  async lateness(messageCount) {
    /** @type {number[]} */
    const latenessMillis = [];
    const consumerPromise = consumeJobs(messageCount, 16, async (job) =>
      latenessMillis.push(getEpochMillis() - job.data),
    );
    const startMillis = getEpochMillis();
    for (let index = 0; index < messageCount; index++) {
      await sleep(Math.max(0, startMillis + 2 * index - getEpochMillis()));
      const timestamp = Date.now();
      await queue.add("m", timestamp + 500, { timestamp, delay: 500 });
    }
    await consumerPromise;
    return latenessMillis.sort((a, b) => a - b)[Math.floor(messageCount * 0.99)];
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...args] = line.split(" ");
  // FLUSHALL between rounds deletes the queue's metadata, and a new Queue stores it again.
  queue = new Queue("bench", options);
  await queue.count();
  const result = await workloads[name](...args.map(Number));
  await queue.close();
  console.log(result);
}
