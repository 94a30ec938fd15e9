/** The app's stream of events, kept open for as long as the app runs. */

import { credentials, line } from "./call";
import type { Event } from "./types";

let connection = new AbortController();

/** Connects again, to be greeted under a new key. */
export function reconnect(): void {
  line.set(false);
  connection.abort();
}

/** Returns once the app has ended, or does not know this window's token. */
export async function listen(handle: (event: Event) => void): Promise<void> {
  let proof: string | undefined;
  for (let failures = 0; failures < MAX_FAILURES; failures++) {
    connection = new AbortController();
    let isGreeted = false;
    for await (const event of events(connection.signal)) {
      if (!isGreeted) {
        if (event.type !== "hello" || event.proof !== (proof ??= event.proof)) return;
        [isGreeted, failures] = [true, -1];
        line.set(true);
      }
      handle(event);
    }
    line.set(false);
    if (!isGreeted) await new Promise((resume) => setTimeout(resume, PAUSE_MS));
  }
}

/** Ends when the connection does, for whatever reason. */
async function* events(signal: AbortSignal): AsyncGenerator<Event> {
  try {
    const headers = credentials.headers();
    const { ok, body } = await fetch("/api/events", { method: "POST", headers, signal });
    if (!ok || !body) return;
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", piece; !(piece = await reader.read()).done;) {
      const lines = (rest + piece.value).split("\n");
      rest = lines.pop() ?? "";
      for (const text of lines) yield JSON.parse(text) as Event;
    }
  } catch {
    return;
  }
}

const MAX_FAILURES = 4;
const PAUSE_MS = 250;
