import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { expect } from "@playwright/test";
import { PASSPHRASE, test } from "./domain";
import type { Window } from "./window";

test("somebody joins, keeps the code, locks, forgets the passphrase and restores", async ({
  domain,
}) => {
  const [link, alice] = await Promise.all([domain.admin("invite", "alice"), domain.app("alice")]);
  alice.hasMouse = false;
  await alice.sees("Welcome to Chisu");
  await alice.look("welcome");
  await alice.keys("Enter");
  await alice.field("Invitation link").fill(link.slice(0, -9));
  await alice.choosePassphrase("short");
  await alice.keys("Enter");
  await alice.sees("Use at least 8 characters");
  await alice.choosePassphrase();
  await alice.press("Join");
  await alice.sees("not a whole link");
  await alice.look("join");
  await alice.field("Invitation link").fill(` ${link} `);
  await alice.press("Join");

  const code = await alice.page.getByRole("group", { name: "Recovery code" }).innerText();
  await expect(alice.button("Continue")).toBeDisabled();
  await alice.use(alice.page.getByRole("checkbox"), "Space");
  await alice.look("recovery-code");
  await alice.press("Continue");
  await alice.sees("No conversations yet");
  await alice.look("empty");
  await alice.press("New chat", "Notes to self");
  await alice.say("door code 2046");
  await alice.field("Message").fill("half a thought");

  await alice.keys("Control+Shift+L");
  await alice.field("Passphrase").fill("wrong");
  await alice.keys("Enter");
  await alice.sees("That passphrase is wrong");
  await alice.look("locked");
  await alice.unlock();
  await expect(alice.listed("Notes to self")).toContainText("Draft half a thought");
  await alice.press("Lock", "Forgot your passphrase?", /Restore an account/);

  await alice.field("Restore link").fill(link);
  await alice.field("Recovery code").fill(code.replace(/\s+/g, " "));
  await alice.choosePassphrase("a second passphrase");
  await alice.press("Restore");
  await alice.sees("This link has been used");
  const setAside = () =>
    readdirSync(join(domain.folder, "alice")).filter((name) => name.startsWith("set-aside"));
  expect(setAside()).toEqual([]);
  await alice.field("Restore link").fill(await domain.admin("invite", "alice", "--restore"));
  await alice.press("Restore");
  await alice.use(alice.listed("Notes to self"));
  await alice.sees("door code 2046");
  await alice.sees("restored from its backup");
  expect(await domain.run(join("alice", setAside()[0]), ["search", "door"])).toContain("2046");
});

test("a linked device gets the history, agrees on what is unread, and is revoked", async ({
  domain,
}) => {
  await domain.join("alice", "bob");
  await domain.run("bob", ["send", "alice", "before the link"]);
  const [alice, laptop] = await Promise.all([domain.unlocked("alice"), domain.app("laptop")]);
  await expect(alice.listed("bob")).toBeVisible();
  alice.hasMouse = false;
  await alice.settings("Devices");
  await alice.press("Link a device");
  await alice.field("Passphrase").fill(PASSPHRASE);
  await alice.keys("Enter");
  const link = await alice.page.getByRole("code").innerText();
  await alice.look("link");
  await laptop.press(/Link this device/);
  await laptop.field("Link from your main device").fill(link);
  await laptop.choosePassphrase();
  await laptop.press("Link");
  await alice.glimpsed(/Device .* is linked/);
  await alice.look("devices");

  await domain.run("bob", ["send", "alice", "after the link"]);
  await expect(laptop.listed("bob").getByLabel("2 unread")).toBeVisible();
  await expect(alice.page).toHaveTitle("(2) Chisu");
  await laptop.listed("bob").click();
  await laptop.sees("before the link");
  await expect(alice.page).toHaveTitle("Chisu");

  await alice.press("Revoke");
  await alice.look("revoke");
  await alice.press("Revoke");
  await alice.sees(/^Revoked$/);
  await laptop.sees("This device has been revoked");
  await expect(laptop.field("Message")).toBeHidden();
});

test("settings last, an idle window locks, and quitting closes it", async ({ domain }) => {
  const [oldCode] = await domain.join("alice");
  let alice = await domain.unlocked("alice");
  await alice.settings("Security");
  await alice.look("security");
  await alice.press("Make a new recovery code");
  await alice.field("Passphrase").fill(PASSPHRASE);
  await alice.keys("Enter");
  await expect(alice.page.getByRole("group", { name: "Recovery code" })).not.toHaveText(
    oldCode.replaceAll("-", " "),
  );
  await alice.page.getByText("I have written it down").click();
  await alice.press("Continue", "Change passphrase");
  await alice.field("Current passphrase").fill(PASSPHRASE);
  await alice.choosePassphrase("a second passphrase");
  await alice.press("Save");
  await alice.glimpsed(/Your passphrase is changed/);
  await alice.page.getByRole("tab", { name: "General" }).click();
  await alice.look("settings");
  await alice.choose("Appearance", "Dark");
  await alice.choose("Language", "简体中文");
  await expect
    .poll(() => JSON.parse(readFileSync(join(domain.folder, "alice", "app.json"), "utf8")))
    .toMatchObject({ theme: "dark", language: "zh" });
  await alice.page.reload();
  await expect(alice.page.locator("body")).toHaveCSS("background-color", "rgb(20, 23, 22)");
  await alice.press("设置", "退出尺素");
  await alice.sees("尺素已退出");

  alice = await domain.app("alice");
  await alice.press("English");
  await alice.unlock("a second passphrase");
  await alice.call("setPreferences", { idleSeconds: 2 });
  await alice.sees("Chisu is locked");
});

for (const [activity, act] of [
  ["a key", (window: Window) => window.keys("Shift")],
  ["a file on its way", (window: Window) => window.call("stage?name=a", {})],
] as const) {
  test(`${activity} puts off the idle lock`, async ({ domain }) => {
    // A machine that stalls past the limit locks before the activity, so it gets a longer one.
    for (const idleSeconds of [4, 12, 36]) {
      await domain.join(`u${idleSeconds}`);
      const window = await domain.unlocked(`u${idleSeconds}`);
      await window.call("setPreferences", { idleSeconds }).catch(() => null);
      await setTimeout(idleSeconds * 600);
      const actedAt = Date.now();
      await act(window).catch(() => null);
      await window.sees("Chisu is locked");
      if (Date.now() - actedAt >= idleSeconds * 1000) return;
    }
    throw new Error("the lock came as early as it would have anyway");
  });
}
