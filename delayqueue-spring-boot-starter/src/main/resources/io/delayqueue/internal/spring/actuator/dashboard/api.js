// The HTTP client for the Actuator endpoint, whose base path is derived from the page's URL.
/** @import {Params} from "./types.js" */

const ROOT = location.pathname.replace(/\/dashboard$/, "");

/** Stops Spring Security from sending a Basic challenge, and from saving the request as the post-login target. */
const AJAX_HEADERS = { "X-Requested-With": "XMLHttpRequest" };

/** @type {Record<number, string>} */
const STATUS_MESSAGES = {
  0: "The application does not answer.",
  401: "You are signed out.",
  403: "You are not allowed to do that.",
  405: "The endpoint is read-only.",
};

/** The current user's permissions, as last loaded by `loadAccess`. */
export const access = { writable: false, showsValues: false, whyReadOnly: "" };

export class ApiError extends Error {
  /** @param {number} status 0 for a network error @param {{problem?: string, mayHaveTakenEffect?: boolean}} [body] */
  constructor(status, { problem, mayHaveTakenEffect } = {}) {
    // A 503 without a `problem` field comes from a proxy, so it does not indicate a Redis failure.
    const isRedisError = status === 503 && problem !== undefined;
    const defaultMessage = STATUS_MESSAGES[status] ?? `The application answered with status ${status}.`;
    super(isRedisError ? "Redis is not available." : (problem ?? defaultMessage));
    this.status = status;
    /** The error message of Redis or Redisson, or null if the failure has another cause. */
    this.redisMessage = isRedisError ? problem : null;
    /** Whether a write that failed with this error may have been applied. */
    this.mayHaveTakenEffect = mayHaveTakenEffect ?? (status === 0 || status >= 500);
  }
}

/** A write that may or may not have been applied. */
export class UnconfirmedWriteError extends Error {
  /** @param {ApiError} cause */
  constructor(cause) {
    super(`${cause.message} It is not known whether the change was made.`, { cause });
  }
}

/** @param {Params} params */
export function toQueryString(params) {
  return new URLSearchParams(
    Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  ).toString();
}

/** @param {string} path @param {RequestInit} [init] */
async function sendRequest(path, init) {
  const rejectWithNetworkError = () => Promise.reject(new ApiError(0));
  const response = await fetch(ROOT + path, {
    ...init,
    headers: { ...AJAX_HEADERS, ...init?.headers },
    redirect: "manual",
    signal: AbortSignal.timeout(60_000),
  }).catch(rejectWithNetworkError);
  if (response.ok) return { headers: response.headers, body: await response.json().catch(rejectWithNetworkError) };
  if (response.type === "opaqueredirect") throw new ApiError(401);
  throw new ApiError(response.status, await response.json().catch(() => ({})));
}

/** @param {string} view empty for the overview @param {Params} [params] */
export async function get(view, params = {}) {
  return (await sendRequest(`${view && `/${view}`}?${toQueryString(params)}`)).body;
}

/** Reloads `access`, and resolves to whether it changed, such as after a restart with other settings. */
export async function loadAccess() {
  const previousAccess = JSON.stringify(access);
  return JSON.stringify(Object.assign(access, await get("access"))) !== previousAccess;
}

/** @param {string} action @param {Params} params */
export async function post(action, params) {
  const accessHeaders = (await sendRequest("/access")).headers;
  const csrfHeader = accessHeaders.get("X-Delayqueue-Csrf-Header");
  /** @param {string | null} token */
  const postWithToken = (token) =>
    sendRequest(`/${action}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(csrfHeader && token ? { [csrfHeader]: token } : {}) },
      body: JSON.stringify(params, (_, value) => value ?? undefined),
    }).catch((error) => Promise.reject(error.mayHaveTakenEffect ? new UnconfirmedWriteError(error) : error));
  const { body } = await postWithToken(accessHeaders.get("X-Delayqueue-Csrf-Token")).catch((error) => {
    // Spring Security's single-page-application CSRF configuration accepts only the raw token from the cookie.
    const cookie = document.cookie.match(/(?:^|; )XSRF-TOKEN=([^;]+)/);
    if (error.status !== 403 || !csrfHeader || !cookie) throw error;
    return postWithToken(cookie[1]);
  });
  return body;
}
