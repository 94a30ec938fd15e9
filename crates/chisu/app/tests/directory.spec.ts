import { expect } from "@playwright/test";
import { test } from "./domain";

test("colleagues are found by name, department or pinyin, and shown by name", async ({
  domain,
}) => {
  await domain.join("e101", "e102", "e103");
  await domain.run("e101", ["group", "create", "预算组", "e102", "e103"]);
  const zhang = await domain.unlocked("e103");
  const { page } = zhang;
  await expect(page.locator(".sidebar-foot")).toContainText("张伟研发部 · e103@example.org");

  await zhang.press("New chat");
  const found = page.getByRole("dialog").locator("[role=option] .name");
  for (const [text, names] of [
    ["李", ["李明"]],
    ["wangfang", ["王芳"]],
    ["lm", ["李明"]],
    ["nobody", []],
    ["财务", ["李明", "王芳"]],
  ] as const) {
    await zhang.type("Name, department or pinyin", text);
    await expect(found).toHaveText([...names]);
  }
  await zhang.look("directory");
  await zhang.keys("Escape", "Escape");

  await test.step("a member who has not written has a name too", async () => {
    await zhang.listed("预算组").click();
    await zhang.sees("李明 created the group with 王芳, 张伟");
  });

  await zhang.chatWith("wf", "王芳");
  await expect(page.locator("main .bar")).toContainText("王芳财务部 · e102@example.org");
  await zhang.say("你好");
  await domain.admin("profile", "e102", "--display-name", "王芳芳");
  await zhang.say("在吗");
  await expect(zhang.listed("王芳芳")).toBeVisible();

  await domain.admin("suspend", "e103");
  await zhang.say("还在吗");
  await zhang.sees("Your account is suspended");
  await domain.admin("resume", "e103");
  await zhang.hasStatus("还在吗", "Sent");
});

test("somebody at a partner is found by their address, and marked", async ({ domain }) => {
  await domain.join("e101");
  await domain.joinPartner("dave", "--display-name", "李明");
  const li = await domain.unlocked("e101");
  await li.chatWith("dave@example.net");
  await li.say("across the way");
  await li.hasStatus("across the way", "Sent");
  await expect(li.page.getByRole("heading", { name: "李明 @example.net" })).toBeVisible();
  await expect.poll(() => domain.run("dave", ["recv"])).toContain("across the way");
  await li.hasStatus("across the way", "Delivered");
});
