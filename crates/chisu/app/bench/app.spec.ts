/**
 * The window with 500 conversations, and 100,000 messages in one, all sent through a real relay.
 * Times run from the input to the frame after the messages are drawn. It fails on a wrong screen,
 * and never on a time.
 */

import { readFileSync } from "node:fs";
import { loadavg } from "node:os";
import { type CDPSession, expect, type Page } from "@playwright/test";
import { type Domain, firstLine, PASSPHRASE, test } from "../tests/domain";

const [CONVERSATIONS, MESSAGES] = [500, Number(process.env.CHISU_BENCH_MESSAGES ?? 100_000)];
const PHRASES = [
  "明天上午十点开会",
  "Please see the attached figures before Thursday's review.",
  "收到",
  "预算表第三页的数字需要再核对一遍，差旅费和会议费好像重复计算了。".repeat(3),
];

test("a large vault", async ({ domain }) => {
  await fill(domain);
  const app = domain.start("alice", ["app", "--no-open"]);
  const alice = await domain.window(await firstLine(app));
  const { page } = alice;
  const meter = await Meter.on(page, app.pid!);
  const last = `#${MESSAGES - 1}`;

  const [unlocks, afterKey]: Sample[][] = [[], []];
  for (let round = 0; round < 9; round++) {
    if (round > 0) await alice.press("Lock");
    await alice.field("Passphrase").fill(PASSPHRASE);
    unlocks.push(await meter.click("[type=submit]", last, "[role=option]"));
    const key = await page.evaluate(
      () => performance.getEntriesByName(`${origin}/api/unlock`)[0].duration,
    );
    afterKey.push({ wall: unlocks[round].wall - key });
  }
  await expect(page.getByRole("option").first()).toHaveAttribute(
    "aria-setsize",
    `${CONVERSATIONS}`,
  );
  report("first screen, from pressing Unlock", unlocks);
  report("the same, once the vault is open", afterKey);

  const [long, short]: Sample[][] = [[], []];
  for (let round = 0; round < 20; round++) {
    long.push(await meter.click("[data-key='bob@example.org']", last, "article"));
    short.push(
      await meter.click(`[aria-posinset='${2 + (round % 5)}']`, "named the group", "article"),
    );
  }
  report(`switch to ${MESSAGES} messages`, long);
  report("switch to a short conversation", short);

  await alice.listed("bob").click();
  await expect(alice.message(last)).toBeInViewport();
  for (let round = 0; round < 4; round++) {
    const { result: frames, processor } = await meter.during(() =>
      page.locator(".timeline").evaluate(scroll),
    );
    const place = Number((await page.locator(".text").first().innerText()).split("#")[1]);
    const late = frames.filter((frame) => frame > 25).length;
    report(
      `scrolled back ${MESSAGES - place} (${await meter.memory()}, ${late} of ${frames.length} frames late)`,
      frames.map((wall) => ({ wall, processor: processor / frames.length })),
    );
  }
});

async function fill(domain: Domain) {
  await domain.join("alice", "bob");
  const bob = await domain.unlocked("bob");
  for (let group = 1; group < CONVERSATIONS; group++) {
    const chat = await bob.call("createGroup", {
      name: `Group ${group}`,
      members: ["alice"],
    });
    for (const text of PHRASES) await bob.call("send", { chat, text, mentions: [] });
  }
  await bob.press("Settings", "Quit Chisu");
  await bob.sees("Chisu has closed");
  await bob.page.close();
  for (let sent = 0; sent < MESSAGES; sent += 50_000) {
    const lines = Array.from(
      { length: Math.min(50_000, MESSAGES - sent) },
      (_, n) => `${PHRASES[n % 4]} #${sent + n}`,
    );
    await domain.run("bob", ["send", "alice", "--lines"], lines.join("\n"));
    await domain.run("alice", ["recv", "--read"]);
  }
}

/** In milliseconds. Processor time is that of the page's main thread and of the whole native app. */
interface Sample {
  wall: number;
  processor?: number;
}

class Meter {
  constructor(
    private page: Page,
    private tools: CDPSession,
    private app: number,
  ) {}

  static async on(page: Page, app: number) {
    const tools = await page.context().newCDPSession(page);
    await tools.send("Performance.enable");
    return new Meter(page, tools, app);
  }

  /** Clicks, and times until an element of the kind `where` has been drawn with `text`. */
  async click(target: string, text: string, where: string): Promise<Sample> {
    const element = await this.page.locator(target).elementHandle();
    await this.page.waitForTimeout(300);
    const { result: wall, processor } = await this.during(() =>
      element!.evaluate(
        async (element: HTMLElement, [text, where]) => {
          const isThere = () =>
            [...document.querySelectorAll(where)].some((it) => it.textContent.includes(text));
          if (isThere()) throw new Error("it was there before the click");
          const start = performance.now();
          element.click();
          while (!isThere()) await new Promise(requestAnimationFrame);
          await new Promise((painted) => setTimeout(painted));
          return performance.now() - start;
        },
        [text, where],
      ),
    );
    await element!.dispose();
    return { wall, processor };
  }

  async during<T>(work: () => Promise<T>) {
    const [before, result] = [await this.processor(), await work()];
    return { result, processor: (await this.processor()) - before };
  }

  async memory() {
    await this.tools.send("HeapProfiler.collectGarbage");
    const { usedSize } = await this.tools.send("Runtime.getHeapUsage");
    const { nodes } = await this.tools.send("Memory.getDOMCounters");
    const resident = Number(/VmRSS:\s*(\d+)/.exec(this.ofApp("status"))![1]) * 1024;
    return `heap ${(usedSize / 1e6).toFixed(1)} MB, ${nodes} nodes, app ${(resident / 1e6).toFixed(0)} MB`;
  }

  private async processor() {
    const { metrics } = await this.tools.send("Performance.getMetrics");
    const [user, system] = this.ofApp("stat").split(" ").slice(13, 15).map(Number);
    return 1000 * metrics.find(({ name }) => name === "ThreadTime")!.value + 10 * (user + system);
  }

  private ofApp = (file: string) => readFileSync(`/proc/${this.app}/${file}`, "utf8");
}

/** Scrolls back by 100 pixels in each frame, which is a hard fling, and returns the frames' times. */
async function scroll(timeline: HTMLElement) {
  const frames = [];
  for (let last = await new Promise(requestAnimationFrame); frames.length < 900;) {
    timeline.scrollTop -= 100;
    const now = await new Promise(requestAnimationFrame);
    frames.push(now - last);
    last = now;
  }
  return frames;
}

function report(job: string, samples: Sample[]) {
  const sorted = samples.map(({ wall }) => wall).sort((one, other) => one - other);
  const at = (share: number) => sorted[Math.ceil(share * sorted.length) - 1].toFixed(0);
  const processor = samples.reduce((sum, it) => sum + (it.processor ?? 0), 0) / samples.length;
  const parts = [
    `median ${at(0.5)} ms, 95th percentile ${at(0.95)}, worst ${at(1)}`,
    processor && `processor ${processor.toFixed(1)} ms`,
    `load ${loadavg()[0].toFixed(1)}`,
  ];
  console.log(`${job}: ${parts.filter(Boolean).join("; ")}`);
}
