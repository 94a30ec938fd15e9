import { randomBytes } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { expect } from "@playwright/test";
import { test } from "./domain";

test("two people write, reply, react, edit, recall, forward and send files", async ({ domain }) => {
  await domain.join("alice", "bob");
  const alice = await domain.unlocked("alice");
  await alice.chatWith("bo", "bob");
  await alice.say("Is the budget ready?");
  await alice.hasStatus("budget", "Sent");
  const bob = await domain.unlocked("bob");
  await alice.hasStatus("budget", "Delivered");
  await expect(bob.listed("alice").getByLabel("1 unread")).toBeVisible();
  await bob.listed("alice").click();
  await alice.hasStatus("budget", "Read");

  await test.step("Enter does not send while an input method is composing", async () => {
    await bob.act("budget", "Reply");
    await expect(bob.field("Message")).toBeFocused();
    const ime = await bob.page.context().newCDPSession(bob.page);
    await ime.send("Input.imeSetComposition", { text: "hao", selectionStart: 3, selectionEnd: 3 });
    await ime.send("Input.dispatchKeyEvent", {
      type: "rawKeyDown",
      key: "Enter",
      windowsVirtualKeyCode: 13,
    });
    await ime.send("Input.insertText", { text: "好了" });
    await ime.send("Input.dispatchKeyEvent", {
      type: "rawKeyDown",
      key: "Enter",
      windowsVirtualKeyCode: 229,
    });
    await bob.keys("Shift+Enter");
    await expect(bob.field("Message")).toHaveValue("好了\n");
    await bob.page.keyboard.type("see https://example.org/budget.");
    await bob.keys("Enter");
    await expect(alice.message("好了")).toContainText("Is the budget ready?");
    await expect(alice.page.getByRole("link")).toHaveAttribute(
      "href",
      "https://example.org/budget",
    );
    await expect(alice.page.getByRole("article")).toHaveCount(2);
  });

  await test.step("the keyboard alone reaches a message's actions", async () => {
    await alice.keys("Shift+Tab", "ArrowUp");
    await expect(alice.page.getByRole("article").first()).toBeFocused();
    await alice.keys("ArrowDown");
    await expect(alice.message("好了")).toBeFocused();
    await alice.keys("Tab", "Tab", "Tab", "Enter");
    await expect(alice.option("👍")).toBeFocused();
    await alice.keys("Enter");
    await expect(bob.button(/👍 from/)).toBeVisible();
  });

  alice.hasMouse = false;
  await alice.say("Meet at 3");
  await alice.act("Meet at 3", "Edit");
  await expect(alice.field("Message")).toHaveValue("Meet at 3");
  await alice.say("Meet at 4");
  await expect(bob.message("Meet at 4")).toContainText("edited");
  await alice.say("wrong window");
  await bob.sees("wrong window");
  await alice.act("wrong window", "Recall");
  await alice.press("Recall");
  await bob.sees(/recalled a message/);
  await expect(bob.page.getByText("wrong window")).toHaveCount(0);

  const picture = await alice.page.screenshot({ clip: { x: 0, y: 0, width: 320, height: 200 } });
  const sheet = randomBytes(3_000_000);
  await alice.give("paste", "screen.png", "image/png", picture);
  await alice.give("drop", "预算 2027.xlsx", "", sheet);
  await alice.field("Message").fill("Both are here");
  await alice.look("composing");
  await alice.press("Send");
  await alice.glimpsed(/Transferring/);
  await expect(bob.button("View screen.png").locator("img")).toHaveJSProperty("naturalWidth", 320);
  const [download] = await Promise.all([
    bob.page.waitForEvent("download"),
    bob.press("Save 预算 2027.xlsx"),
  ]);
  expect(download.suggestedFilename()).toBe("预算 2027.xlsx");
  expect((await buffer(await download.createReadStream())).equals(sheet)).toBe(true);
  await bob.look("conversation");
  await bob.press("View screen.png");
  await bob.look("picture");
  await bob.keys("Escape");

  await bob.act("预算 2027.xlsx", "Forward");
  await bob.option("alice").click();
  await bob.look("forward");
  await bob.press("Forward");
  await expect(alice.message("预算 2027.xlsx")).toContainText("Forwarded");
});

test("messages wait offline, and notifications heed pins, mutes and privacy", async ({
  domain,
}) => {
  await domain.join("alice", "bob", "carol");
  const alice = await domain.unlocked("alice");
  await alice.sees("No conversations yet");
  await domain.run("bob", ["send", "alice", "a secret"]);
  await expect.poll(alice.notifications).toEqual([expect.stringMatching(/: New message$/)]);
  alice.hasMouse = false;
  await alice.inMenuOf(alice.listed("bob"), "Mute");
  await alice.inMenuOf(alice.listed("bob"), "Pin");
  await expect(alice.listed("bob").getByRole("img", { name: /Muted|Pinned/ })).toHaveCount(2);
  await alice.settings("General");
  await alice.choose("Notifications", "Name and message");
  await alice.press("Close");
  await domain.run("bob", ["send", "alice", "muted"]);
  await domain.run("carol", ["send", "alice", "lunch?"]);
  await expect
    .poll(async () => (await alice.notifications()).slice(1))
    .toEqual([expect.stringMatching(/: lunch\?$/)]);
  await expect(alice.page.getByRole("option")).toHaveText([/muted/, /lunch/]);
  await expect(alice.page).toHaveTitle("(1) Chisu");

  await domain.stopRelay();
  await alice.sees("Offline");
  await alice.look("list");
  await alice.keys("Alt+ArrowDown", "Alt+ArrowDown");
  await expect(alice.message("lunch?")).toBeVisible();
  await alice.say("on the train");
  await alice.hasStatus("on the train", "Queued");
  await domain.startRelay();
  await alice.hasStatus("on the train", "Sent");
  expect(await domain.run("carol", ["recv"])).toContain("on the train");
});

test("a long history opens at the first unread message, pages, and jumps to a result", async ({
  domain,
}) => {
  await domain.join("alice", "bob");
  const lines = Array.from({ length: 400 }, (_, n) => `line ${n}.${n === 150 ? " 敦煌壁画" : ""}`);
  await domain.run("bob", ["send", "alice", "--lines"], lines.join("\n"));
  const alice = await domain.unlocked("alice");
  await expect(alice.listed("bob").getByLabel("400 unread")).toBeVisible();
  await alice.listed("bob").click();
  await expect(alice.message("line 0.")).toBeInViewport();
  await expect(alice.listed("bob").getByLabel("400 unread")).toBeVisible();
  await alice.press("Go to the latest message");
  await expect(alice.message("line 399.")).toBeInViewport();
  await expect(alice.page).toHaveTitle("Chisu");

  const asked: string[] = [];
  alice.page.on("request", (request) => asked.push(request.url()));
  await alice.keys("Control+k");
  await alice.page.keyboard.insertText("敦煌");
  await expect(alice.option("敦煌壁画")).toBeVisible();
  await alice.keys("Tab", "Enter");
  await expect(alice.message("敦煌壁画")).toBeFocused();
  await expect(alice.message("敦煌壁画")).toBeInViewport();
  expect(asked.join(), "the relay is not told what is searched for").not.toContain("findPeople");
  await alice.look("search");

  await alice.page.getByRole("main").hover();
  await expect(async () => {
    await alice.page.mouse.wheel(0, -900);
    await expect(alice.message("line 0.")).toBeInViewport({ timeout: 100 });
  }).toPass({ intervals: [0] });
  await expect(alice.page.locator("article .text")).toHaveText(
    lines.slice(0, await alice.page.getByRole("article").count()),
  );
  await expect(alice.message("敦煌壁画")).toHaveCount(0);
});
