// The endpoint's response types, for the type checker only. Times are ISO 8601 strings, and durations are seconds.

/**
 * @typedef {object} Queue
 * @property {string} code
 * @property {number} partitions
 * @property {{waiting: number, overdue: number, running: number, held: number, dead: number, lag: number, paused: boolean}} counts
 * @property {string | null} nextDueAt
 * @property {string[]} consumers
 * @property {number} doneTotal
 * @property {number} failedTotal
 * @property {boolean} unattended
 * @property {number} blockedGroups
 * @property {string | null} problem
 * @property {Trouble | null} trouble
 * @property {string | null} [commonError]
 * @property {number} stuckHandlers
 * @property {{id: string, consumer: string, runningTime: number}[]} longestStuckHandlers
 */

/** @typedef {"INCOMPLETE" | "NO_CONSUMER" | "STUCK" | "FAILING" | "RATE_LIMITED" | "WORKERS_BUSY" | "BLOCKED_GROUPS" | "BEHIND" | "PAUSED"} Trouble */

/**
 * @typedef {object} Summary
 * @property {string} queueCode
 * @property {string} id
 * @property {string} ref
 * @property {"WAITING" | "RUNNING" | "HELD" | "DEAD"} state
 * @property {string | null} note
 * @property {string | null} dueAt
 * @property {number} size
 * @property {number | null} attempts
 * @property {string | null} failedAt
 * @property {string | null} [error]
 * @property {Schedule | null} schedule
 * @property {string | null} group
 * @property {{error?: string} | null} onDeadFailure
 */

/** @typedef {"DONE" | "FAILED" | "DEAD" | "EXPIRED" | "SKIPPED" | "CANCELLED" | "PURGED"} Result */

/**
 * @typedef {object} Schedule
 * @property {string} rule
 * @property {string[]} nextRuns
 * @property {number} runs
 * @property {Result | null} lastResult
 * @property {string | null} lastRunAt
 * @property {number | null} lastDuration
 * @property {string | null} lastSuccessAt
 * @property {boolean} paused
 */

/** @typedef {Summary & {schedule: Schedule}} Series */

/**
 * @typedef {object} FinishedMessage
 * @property {string} queueCode
 * @property {Result} result
 * @property {string} finishedAt
 * @property {string | null} scheduledFor
 * @property {number | null} attempts
 * @property {number | null} duration
 * @property {string | null} [error]
 */

/**
 * @typedef {object} Message
 * @property {Summary} summary
 * @property {string | null} [error]
 * @property {Record<string, string>} [headers]
 * @property {string | null} [payload]
 * @property {string | null} [payloadBase64]
 */

/** @typedef {{at: string, queues: Queue[], problem: string | null}} Overview */
/** @typedef {{from: string, until: string, done: number, failed: number, lag: number}} Sample */
/** @typedef {{group: string, waiting: number, blockedBy: Summary | null}} Group */
/** @typedef {{messages: Summary[], problems: string[], history: {finished: FinishedMessage[], since: string | null}, withoutHistory: string[]}} SearchResult */
/** @typedef {{messages: Summary[], next: string | null}} Page */
/** @typedef {{from: string, overdue: number, counts: number[], later: number, problems: string[]}} Forecast */
/** @typedef {{cause: string, count: number, error?: string | null}} Cause */
/** @typedef {{count: number, selection: string}} Selection */
/** @typedef {{removed: number, kept: number, next: string | null}} Progress */
/** @typedef {Record<string, string | null | undefined>} Params */

export {};
