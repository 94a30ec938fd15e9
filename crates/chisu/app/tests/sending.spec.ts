import { expect } from "@playwright/test";
import { test } from "./domain";
import { NARROW } from "./window";

test("no words are lost by locking or leaving while a file is on its way", async ({ domain }) => {
  await domain.join("alice", "bob");
  const alice = await domain.unlocked("alice");
  const { page } = alice;
  await alice.chatWith("bob");
  alice.hasMouse = false;
  const draft = async () => (await alice.call("conversations", ["bob@example.org"]))[0].draft;
  let release = () => {};
  const sendSlowly = async (name: string, text: string) => {
    const held = new Promise<void>((resume) => (release = resume));
    await page.route("**/api/stage*", (route) => held.then(() => route.continue()), { times: 1 });
    await alice.attach(name, "figures");
    await alice.sees("Locking keeps a draft’s words");
    await alice.type("Message", text);
    await alice.keys("Enter");
    await expect(alice.field("Message")).toHaveValue("");
  };

  await sendSlowly("first.txt", "with the file");
  await alice.type("Message", "behind the file");
  await alice.keys("Enter");
  await expect(page.locator(".composer .context")).toHaveText([/with the file/, /behind the file/]);
  await expect.poll(draft).toBe("with the file\nbehind the file");
  const [question] = await Promise.all([
    page.waitForEvent("dialog"),
    page.close({ runBeforeUnload: true }),
  ]);
  expect(question.type()).toBe("beforeunload");
  await question.dismiss();

  await test.step("a lock waits for the file", async () => {
    await alice.keys("Control+Shift+L");
    await alice.sees("Something is not sent yet");
    await alice.look("leaving");
    release();
    await alice.unlock();
    await alice.use(alice.listed("bob"));
    await expect(page.locator("article .text")).toHaveText(["with the file", "behind the file"]);
    await expect(alice.message("with the file")).toContainText("first.txt");
    expect(await draft()).toBe("");
  });

  await test.step("one that does not wait keeps the words", async () => {
    await sendSlowly("second.txt", "cut short");
    await alice.keys("Control+Shift+L");
    await alice.press("Lock anyway");
    await alice.unlock();
    await alice.use(alice.listed("bob"));
    await expect(alice.field("Message")).toHaveValue("cut short");
    await expect(page.getByRole("article")).toHaveCount(2);
  });

  await test.step("a draft that is too long to keep says so, and holds up quitting", async () => {
    await alice.type("Message", "long ".repeat(14_000));
    await alice.sees("This draft could not be saved");
    alice.hasMouse = true;
    await alice.press("Settings", "Quit Chisu", "Quit anyway");
    await alice.sees("Chisu has closed");
  });
});

test("a failed reply is sent again once, as it was", async ({ domain }) => {
  await domain.join("alice", "bob");
  await domain.run("bob", ["group", "create", "Budget", "alice"]);
  await domain.run("bob", ["send", "group:Budget", "Who has the figures?"]);
  const alice = await domain.unlocked("alice");
  await alice.listed("Budget").click();
  await alice.sees("2 members");
  await alice.act("Who has", "Reply");
  await domain.stopRelay();
  await alice.sees("Offline");
  await alice.attach("figures.txt", "1, 2, 3");
  await alice.say("@bob here");
  await alice.press("Lock");
  await alice.sees("Chisu is locked");
  await domain.startRelay();
  await domain.run("bob", ["group", "role", "Budget", "alice", "reader"]);
  await alice.unlock();
  await alice.listed("Budget").click();
  const reply = alice.message("@bob here");
  await alice.hasStatus("@bob here", "Failed");
  const id = await reply.getAttribute("data-id");

  await domain.run("bob", ["group", "role", "Budget", "alice", "member"]);
  await alice.press("Send again");
  await alice.hasStatus("@bob here", /Sent|Delivered/);
  await expect(alice.page.locator("article .text", { hasText: "@bob here" })).toHaveCount(1);
  await expect(reply.locator(".quote")).toContainText("Who has the figures?");
  await expect(reply.locator(".mention")).toHaveText("@bob");
  await expect(reply).toContainText("figures.txt");
  await expect(reply).not.toContainText("Forwarded");
  for (const other of [id, await reply.getAttribute("data-id")])
    await expect(alice.call("resend", { id: other })).rejects.toThrow("noSuchMessage");
  expect((await domain.run("bob", ["recv"])).match(/@bob here/g)).toHaveLength(1);
});

test("in a narrow window the keyboard forwards a message, and goes back", async ({ domain }) => {
  await domain.join("alice", "bob", "carol");
  await domain.run("bob", ["send", "alice", "pass it on"]);
  await domain.run("carol", ["send", "alice", "any news?"]);
  const alice = await domain.unlocked("alice");
  alice.hasMouse = false;
  await alice.page.setViewportSize(NARROW);
  await expect(alice.listed("carol")).toBeVisible();
  await alice.use(alice.listed("bob"));
  await expect(alice.page.getByRole("navigation")).toBeHidden();
  await alice.act("pass it on", "Forward");
  await alice.type("Search", "carol");
  await alice.use(alice.page.getByRole("dialog").getByRole("option", { name: "carol" }));
  await alice.press("Forward");
  await expect(alice.page.getByRole("dialog")).toBeHidden();
  await alice.press("Back");
  await expect(alice.page.getByRole("main")).toBeHidden();
  await alice.use(alice.listed("carol"));
  await expect(alice.message("pass it on")).toContainText("Forwarded");
});
