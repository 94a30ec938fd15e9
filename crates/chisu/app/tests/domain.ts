/** A throw-away domain: a real relay, real apps and a real browser, on loopback. */

import { type ChildProcess, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { type Browser, type BrowserContext, test as base, expect } from "@playwright/test";
import { Window } from "./window";

const CHISU = process.env.CHISU_TEST_BINARY ?? "chisu";
export const PASSPHRASE = "two carp and a letter";

export class Domain {
  folder = mkdtempSync(join(tmpdir(), "chisu-app-"));
  /** What no page may ever do: throw, break its policy, or reach beyond its app. */
  faults: string[] = [];
  private children: ChildProcess[] = [];
  private contexts: BrowserContext[] = [];
  private relay?: ChildProcess;
  /** No connection takes a port on this host, so it is still free after a restart. */
  private listen = `127.${randomInt(1, 255)}.${randomInt(256)}.1:0`;

  constructor(private browser: Browser) {}

  async startRelay() {
    const args = ["--data", "relay", "--domain", "example.org", "--listen", this.listen];
    this.relay = this.start("", ["serve", ...args]);
    this.listen = (await firstLine(this.relay)).replace("listening on ", "");
  }

  async stopRelay() {
    await stop(this.relay!);
  }

  admin(...args: string[]) {
    return this.run("", ["admin", "--data", "relay", ...args]);
  }

  /** Founds example.net as a partner of this domain, and enrols somebody there. */
  async joinPartner(name: string, ...description: string[]) {
    const args = ["--data", "partner", "--domain", "example.net", "--listen", "127.0.0.1:0"];
    await firstLine(this.start("", ["serve", ...args]));
    const theirs = (...args: string[]) => this.run("", ["admin", "--data", "partner", ...args]);
    await theirs("partner", "add", await this.admin("partner", "card"));
    await this.admin("partner", "add", await theirs("partner", "card"));
    await this.run(name, ["join", await theirs("invite", name, ...description)]);
  }

  /** Enrols people at the command line, and returns their recovery codes. */
  join(...names: string[]) {
    return Promise.all(
      names.map(async (name) => {
        const link = await this.admin("invite", name, ...(DIRECTORY[name] ?? []));
        return (await this.run(name, ["join", link])).split("recovery code: ")[1];
      }),
    );
  }

  async run(home: string, args: string[], input = "") {
    const child = this.start(home, args);
    // A command that reads nothing may have ended already.
    child.stdin!.on("error", () => undefined).end(input);
    const [output, errors, [code]] = await Promise.all([
      text(child.stdout!),
      text(child.stderr!),
      once(child, "exit"),
    ]);
    if (code !== 0) throw new Error(errors);
    return output.trim();
  }

  start(home: string, args: string[], program = CHISU) {
    const env = {
      ...process.env,
      CHISU_HOME: home || "none",
      CHISU_PASSPHRASE: PASSPHRASE,
      TMPDIR: this.folder,
    };
    const child = spawn(program, args, { cwd: this.folder, env });
    this.children.push(child);
    return child;
  }

  /** Starts a home's app, and opens its window. */
  async app(home: string) {
    return this.window(await firstLine(this.start(home, ["app", "--no-open"])));
  }

  async unlocked(home: string) {
    const window = await this.app(home);
    await window.unlock();
    return window;
  }

  async window(address: string) {
    const context = await this.browser.newContext();
    this.contexts.push(context);
    const { origin } = new URL(address);
    await context.grantPermissions(["notifications", "clipboard-read", "clipboard-write"]);
    context.on("weberror", (error) => this.faults.push(error.error().message));
    context.on("console", (line) => {
      if (/Content Security Policy|Trusted/.test(line.text())) this.faults.push(line.text());
    });
    context.on("request", (request) => {
      const url = new URL(request.url());
      if (url.protocol !== "file:" && url.origin !== origin) this.faults.push(url.href);
    });
    const window = new Window(await context.newPage(), address);
    await window.open();
    return window;
  }

  async end() {
    await Promise.all([...this.contexts.map((it) => it.close()), ...this.children.map(stop)]);
    rmSync(this.folder, { recursive: true });
  }
}

export const test = base.extend<{ domain: Domain }>({
  domain: async ({ browser }, use) => {
    const domain = new Domain(browser);
    await domain.startRelay();
    await use(domain);
    await domain.end();
    expect(domain.faults).toEqual([]);
  },
});

export async function firstLine(child: ChildProcess) {
  for await (const line of createInterface(child.stdout!)) return line;
  throw new Error(await text(child.stderr!));
}

async function stop(child: ChildProcess) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  child.kill();
  await once(child, "exit");
}

const DIRECTORY: Record<string, string[]> = {
  e101: ["--display-name", "李明", "--department", "财务部"],
  e102: ["--display-name", "王芳", "--department", "财务部"],
  e103: ["--display-name", "张伟", "--department", "研发部"],
};
