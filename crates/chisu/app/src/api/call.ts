/** Calls to the native app, which holds the keys and does all the work. */

import type { Api, Cause, Failure } from "./types";

/** A call that the app refused, or that did not reach it. */
export class Refused extends Error {
  readonly code: Cause;

  constructor({ code, detail }: Failure) {
    super(detail);
    this.code = code;
  }
}

/** They last as long as this tab and this launch, and are all that the browser stores. */
export const credentials = {
  takeFromAddress(): void {
    const [token, key] = location.hash.slice(1).split(".");
    if (token) sessionStorage.setItem("token", token);
    if (key) sessionStorage.setItem("key", key);
    history.replaceState(null, "", "/");
  },
  keep(key: string): void {
    sessionStorage.setItem("key", key);
  },
  dropKey(): void {
    sessionStorage.removeItem("key");
  },
  headers(): Record<string, string> {
    const stored = (name: string): string => sessionStorage.getItem(name) ?? "";
    return { "chisu-token": stored("token"), "chisu-key": stored("key") };
  },
};

/**
 * Calls wait while the event stream is down. Once the app has ended any program may take its port,
 * and must not be handed a passphrase.
 */
export const line = {
  isUp: false,
  waiting: [] as (() => void)[],
  set(isUp: boolean): void {
    this.isUp = isUp;
    if (isUp) for (const resume of this.waiting.splice(0)) resume();
  },
  async up(): Promise<void> {
    if (!this.isUp) await new Promise<void>((resume) => this.waiting.push(resume));
  },
};

export async function call<Name extends keyof Api>(
  name: Name,
  request: Api[Name]["request"],
): Promise<Api[Name]["reply"]> {
  return (await (await post(name, request)).json()) as Api[Name]["reply"];
}

/** Requests on separate connections can pass each other. */
export function inTurn(queue: string, work: () => Promise<void>): Promise<void> {
  const done = (turns.get(queue) ?? Promise.resolve()).then(work);
  turns.set(queue, done);
  return done;
}

const turns = new Map<string, Promise<void>>();

/** The app has checked that it is a PNG, JPEG, GIF or WebP. */
export async function fetchPicture(id: string): Promise<Blob> {
  return (await post("picture", { id })).blob();
}

/** Hands the app a file, and returns its handle. Only XMLHttpRequest reports an upload's progress. */
export async function stage(
  file: File,
  onProgress: (percent: number) => void,
  signal: AbortSignal,
): Promise<string> {
  await line.up();
  signal.throwIfAborted();
  const request = new XMLHttpRequest();
  request.open("POST", `/api/stage?${new URLSearchParams({ name: file.name }).toString()}`);
  request.responseType = "json";
  for (const header of Object.entries(credentials.headers())) request.setRequestHeader(...header);
  request.upload.onprogress = ({ loaded, total }) => {
    onProgress(Math.floor((100 * loaded) / Math.max(total, 1)));
  };
  signal.onabort = () => request.abort();
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file);
  });
  signal.throwIfAborted();
  if (request.status === 200) return request.response as string;
  const unread: Failure = { code: "unreadableFile", detail: file.name };
  throw new Refused((request.response as Failure | null) ?? unread);
}

async function post(name: string, request: unknown): Promise<Response> {
  await line.up();
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { ...credentials.headers(), "content-type": "application/json" },
    // Half of a surrogate pair, as a cut paste leaves, is not text to the app.
    body: JSON.stringify(request, (_, value: unknown) =>
      typeof value === "string" ? value.toWellFormed() : value,
    ),
  });
  if (!response.ok) throw new Refused((await response.json()) as Failure);
  return response;
}
