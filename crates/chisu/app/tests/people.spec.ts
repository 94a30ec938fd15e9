import { expect } from "@playwright/test";
import { test } from "./domain";

test("a group is made and run, by keyboard alone", async ({ domain }) => {
  await domain.join("alice", "bob", "carol");
  const [alice, bob] = await Promise.all([domain.unlocked("alice"), domain.unlocked("bob")]);
  alice.hasMouse = false;
  await alice.press("New chat", "New group");
  await alice.type("Group name", "预算组");
  await alice.type("Name, department or pinyin", "bob");
  await alice.use(alice.option("bob"));
  await alice.look("new-group");
  await alice.press("Create");

  await bob.inMenuOf(bob.listed("预算组"), "Mute");
  await expect(bob.listed("预算组").getByRole("img", { name: "Muted" })).toBeVisible();
  await alice.say("Welcome");
  await alice.page.keyboard.type("@b");
  await expect(alice.page.getByRole("listbox", { name: "Mention" })).toBeVisible();
  await alice.keys("Enter");
  await alice.page.keyboard.type("please check");
  await alice.keys("Enter");
  await expect(bob.listed("预算组")).toContainText("@you");
  await expect.poll(bob.notifications).toHaveLength(1);
  await bob.listed("预算组").click();
  await bob.sees("alice created the group with bob");
  await bob.say("On it");
  await alice.hasStatus("please check", /read by 1/);
  await expect(bob.message("please check").locator(".mention")).toHaveText("@bob");
  await bob.look("group");

  await alice.press("Details", "Add members");
  await alice.type("Name, department or pinyin", "carol");
  await alice.use(alice.option("carol"));
  await alice.press("Add");
  await bob.sees("3 members");
  await alice.press("Rename");
  await alice.type("Group name", "Budget 2027");
  await alice.keys("Enter");
  await expect(bob.listed("Budget 2027")).toBeVisible();
  await alice.use(alice.page.getByRole("switch", { name: "Only admins can post" }), "Space");
  await bob.sees("Only admins can post here");
  await alice.choose("Disappearing messages", "1 week");
  await bob.sees("disappear after 1 week");
  await alice.press(/Manage (bob|Bob)/);
  await alice.menu("Make admin");
  await expect(bob.field("Message")).toBeVisible();
  await alice.look("group-details");
  await alice.press(/Manage (carol|Carol)/);
  await alice.menu("Remove from group");
  await alice.press("Remove from group");
  await bob.sees("2 members");
  await alice.press("Leave group", "Leave group");
  await bob.sees("left the group");
  await alice.sees("You are no longer in this group");
});

test("safety numbers match, and a changed key is explained before it is accepted", async ({
  domain,
}) => {
  await domain.join("alice", "bob");
  const alice = await domain.unlocked("alice");
  alice.hasMouse = false;
  await alice.chatWith("bob");
  await alice.say("hello");
  await alice.hasStatus("hello", "Sent");
  await alice.press("Details", /Safety number/);
  const digits = alice.page.getByRole("group", { name: "Safety number" });
  const old = (await digits.innerText()).replace(/\s+/g, " ").trim();
  await domain.run("bob", ["contact", "verify", "alice", old]);
  await alice.look("safety");
  await alice.press("They match", "Done");
  await expect(alice.button(/Safety number/)).toContainText("Verified");
  await alice.look("details");
  await alice.keys("Escape");

  await alice.say("for the old key");
  await alice.hasStatus("for the old key", "Sent");
  await domain.run("new-bob", ["join", await domain.admin("reset", "bob")]);
  await domain.run("new-bob", ["send", "alice", "I lost my laptop"]);
  await alice.sees("Messages are on hold");
  await expect(alice.page.getByText("I lost my laptop")).toHaveCount(0);
  await expect(alice.page.getByRole("img", { name: "Verified" })).toBeHidden();
  await alice.look("key-changed");
  await alice.press("Check now");
  await expect(digits).not.toHaveText(old);
  await alice.look("accept-key");
  await alice.press("They match: accept");
  await expect(alice.message("I lost my laptop")).toBeVisible();
  await expect(alice.page.getByRole("img", { name: "Verified" })).toBeVisible();
  await alice.hasStatus("for the old key", "Failed");
  await alice.look("failed");
  await alice.press("Send again");
  await alice.hasStatus("for the old key", "Sent");

  await alice.press("Details", "Block", "Block");
  await alice.sees("You have blocked");
});
