/**
 * The window with 500 conversations, and 100,000 messages in one, all sent through a real relay.
 * Times run from the input to the frame after the messages are drawn. It fails on a wrong screen,
 * and never on a time.
 */

import { expect, type Page } from "@playwright/test";
import { PASSPHRASE, test } from "../tests/domain";

const [CONVERSATIONS, MESSAGES] = [500, Number(process.env.CHISU_BENCH_MESSAGES ?? 100_000)];
const PHRASES = [
  "明天上午十点开会",
  "Please see the attached figures before Thursday's review.",
  "收到",
  "预算表第三页的数字需要再核对一遍，差旅费和会议费好像重复计算了。".repeat(3),
];

test("a large vault", async ({ domain }) => {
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

  const alice = await domain.app("alice");
  const { page } = alice;
  const [whole, afterKey]: number[][] = [[], []];
  for (let round = 0; round < 7; round++) {
    if (round > 0) await alice.press("Lock");
    await alice.field("Passphrase").fill(PASSPHRASE);
    whole.push(await time(page, "[type=submit]", `#${MESSAGES - 1}`, "[role=option]"));
    const stretch = await page.evaluate(
      () => performance.getEntriesByName(`${origin}/api/unlock`)[0].duration,
    );
    afterKey.push(whole[round] - stretch);
  }
  await expect(alice.page.getByRole("option").first()).toHaveAttribute(
    "aria-setsize",
    `${CONVERSATIONS}`,
  );
  report("first screen, from pressing Unlock", whole);
  report("the same, without stretching the passphrase", afterKey);

  const [long, short]: number[][] = [[], []];
  for (let round = 0; round < 20; round++) {
    long.push(await time(page, "[data-key='bob@example.org']", `#${MESSAGES - 1}`, "article"));
    short.push(
      await time(
        page,
        `[aria-posinset='${2 + (round % 5)}']`,
        "named the group|Thursday's review\\.\\d",
        "article",
      ),
    );
  }
  report(`switch to ${MESSAGES} messages`, long);
  report("switch to a short conversation", short);

  await alice.listed("bob").click();
  await expect(alice.message(`#${MESSAGES - 1}`)).toBeInViewport();
  const tools = await page.context().newCDPSession(page);
  for (let round = 0; round < 4; round++) {
    const frames = await page.locator(".timeline").evaluate(scroll);
    await tools.send("HeapProfiler.collectGarbage");
    const { usedSize } = await tools.send("Runtime.getHeapUsage");
    const { nodes } = await tools.send("Memory.getDOMCounters");
    const place = Number((await page.locator(".text").first().innerText()).split("#")[1]);
    const late = frames.filter((frame) => frame > 25).length;
    report(
      `scrolled back ${MESSAGES - place}: heap ${(usedSize / 1e6).toFixed(1)} MB, ${nodes} nodes, ${late} of ${frames.length} frames late`,
      frames,
    );
  }
});

/** Clicks, and times until an element of the kind `where` has been drawn with the text `pattern`. */
function time(page: Page, target: string, pattern: string, where: string) {
  return page.locator(target).evaluate(
    async (element: HTMLElement, [pattern, where]) => {
      const isThere = () =>
        [...document.querySelectorAll(where)].some((it) =>
          new RegExp(pattern).test(it.textContent),
        );
      await new Promise((rested) => setTimeout(rested, 300));
      if (isThere()) throw new Error("it was there before the click");
      const start = performance.now();
      element.click();
      while (!isThere()) await new Promise(requestAnimationFrame);
      await new Promise((painted) => setTimeout(painted));
      return performance.now() - start;
    },
    [pattern, where],
  );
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

function report(job: string, times: number[]) {
  const sorted = times.toSorted((one, other) => one - other);
  const at = (share: number) => sorted[Math.ceil(share * sorted.length) - 1].toFixed(0);
  console.log(`${job}: median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms, worst ${at(1)} ms`);
}
