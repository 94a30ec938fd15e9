import { once } from "node:events";
import { statSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, request } from "node:http";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { expect } from "@playwright/test";
import { test } from "./domain";

test("the app answers only its own window", async ({ domain }) => {
  await domain.join("alice");
  const alice = await domain.unlocked("alice");
  const { origin, hash, port } = new URL(alice.address);
  const key = (await alice.page.evaluate(() => sessionStorage.getItem("key")))!;
  const good = {
    origin,
    "chisu-token": hash.slice(1),
    "chisu-key": key,
    "content-type": "application/json",
  };
  const status = async (change: object, path = "/api/account", body = "null") => {
    const headers = Object.fromEntries(
      Object.entries({ ...good, ...change }).filter(([, value]) => value),
    );
    const [reply] = await once(
      request(origin + path, { method: "POST", headers }).end(body),
      "response",
    );
    return (reply as IncomingMessage).resume().statusCode;
  };
  expect(await status({})).toBe(200);
  expect(await status({}, "/api/send", "{")).toBe(422);
  for (const path of [
    "/api/account",
    "/api/unlock",
    "/api/events",
    "/api/picture",
    "/api/stage?name=a",
  ]) {
    expect(await status({ "chisu-token": "" }, path)).toBe(401);
    expect(await status({ "chisu-token": key }, path)).toBe(401);
    expect(await status({ origin: "" }, path)).toBe(403);
    expect(await status({ origin: "http://127.0.0.1:1" }, path)).toBe(403);
    expect(await status({ host: `example.org:${port}` }, path)).toBe(403);
  }
  for (const path of ["/api/account", "/api/picture", "/api/stage?name=a"]) {
    expect(await status({ "chisu-key": "" }, path)).toBe(401);
  }
  expect(await status({}, "/api/startLink", '"wrong"')).toBe(422);
  expect(await status({}, "/api/newRecoveryCode", '""')).toBe(422);
  const policy = (await fetch(origin)).headers.get("content-security-policy");
  expect(policy).toMatch(/default-src 'none'; script-src 'self';.*frame-ancestors 'none'/);
  expect(policy).not.toContain("unsafe");
  await expect(domain.run("other", ["app", "--listen", "0.0.0.0:0"])).rejects.toThrow("loopback");

  await test.step("a second start leads to the same app, whose token alone unlocks nothing", async () => {
    expect(await domain.run("alice", ["app", "--no-open"])).toBe(alice.address);
    const launcher = join(domain.folder, "alice", "app.html");
    expect(statSync(launcher).mode & 0o777).toBe(0o600);
    const second = await alice.page.context().newPage();
    await second.goto(pathToFileURL(launcher).href);
    await expect(second.getByText("Chisu is locked")).toBeVisible();
    expect(second.url()).toBe(`${origin}/`);
    await second.close();
  });

  await alice.press("Lock");
  await alice.sees("Chisu is locked");
  expect(await status({})).toBe(401);

  await test.step("a window does not take another program on its port for the app", async () => {
    await alice.unlock();
    const hello = { type: "hello", proof: "", phase: "locked", preferences: {}, health: {} };
    const asked: unknown[] = [];
    const standIn = createServer(({ url }, reply) => {
      asked.push(url);
      reply.write(`${JSON.stringify(hello)}\n`);
    });
    // The window would soon give up on an empty port.
    const listening = new Promise((resume) => standIn.on("listening", resume));
    await alice.page.route("**/api/events", (route) => listening.then(() => route.continue()));
    standIn.on("error", () => setTimeout(() => standIn.listen(Number(port), "127.0.0.1"), 20));
    standIn.listen(Number(port), "127.0.0.1").unref();
    await alice.press("Settings", "Quit Chisu");
    await alice.sees("Chisu has closed");
    expect(asked).toContain("/api/events");
    standIn.close().closeAllConnections();
  });
});

test("what others send stays text, and the browser keeps none of it", async ({ domain }) => {
  await domain.join("alice", "bob");
  const markup = '<img src=x onerror="window.ran=1">';
  const svg = '<svg xmlns="http://www.w3.org/2000/svg"><script>window.ran=1</script></svg>';
  const names = [`${markup}.html`, "drawing.svg", "drawing.png", "invoice\u202efdp.exe"];
  for (const name of names) writeFileSync(join(domain.folder, name), svg);
  await domain.run("bob", ["group", "create", markup, "alice"]);
  const text = `${markup} javascript:alert(1) https://example.org@example.net`;
  await domain.run("bob", [
    "send",
    `group:${markup}`,
    text,
    ...names.flatMap((name) => ["--file", name]),
  ]);

  const alice = await domain.unlocked("alice");
  const { page } = alice;
  await alice.listed(markup).click();
  await expect(page.getByRole("heading", { name: markup })).toBeVisible();
  await expect(page.locator(".text")).toHaveText(text);
  await expect(page.locator(".file-name")).toHaveText(names.with(3, "invoicefdp.exe"));
  await expect(page.getByRole("feed").locator("img, a, script")).toHaveCount(0);
  for (const name of names.slice(0, 3)) {
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      alice.press(`Save ${name}`),
    ]);
    expect(await download.failure()).toBeNull();
    expect((await fetch(download.url())).status, "a ticket works once").toBe(404);
  }
  await alice.field("Message").fill("a draft");

  const kept = await page.evaluate(async () => ({
    ran: "ran" in window,
    session: Object.keys(sessionStorage).sort(),
    values: Object.values(sessionStorage).filter((value) => !/^[0-9a-f]{64}$/.test(value)),
    others: [
      document.cookie,
      localStorage.length,
      await indexedDB.databases(),
      await caches.keys(),
    ],
    place: [location.pathname + location.search + location.hash, history.state],
  }));
  expect(kept).toEqual({
    ran: false,
    session: ["key", "token"],
    values: [],
    others: ["", 0, [], []],
    place: ["/", null],
  });
  const [reply] = await Promise.all([page.waitForResponse("**/api/history"), alice.keys("Enter")]);
  expect(reply.headers()["cache-control"]).toBe("no-store");
});

test("at a terminal the demonstration gives two people's windows", async ({ domain }) => {
  const demo = domain.start(
    "",
    ["-qec", '"$CHISU_TEST_BINARY" demo --no-open', "/dev/null"],
    "script",
  );
  const addresses: string[] = [];
  for await (const line of createInterface(demo.stdout!)) {
    if (addresses.push(...(/http:\S+/.exec(line) ?? [])) === 2) break;
  }
  const [alice, bob] = await Promise.all(addresses.map((address) => domain.window(address)));
  await alice.listed("bob").click();
  await alice.say("Hello from the demo");
  await expect(bob.listed("alice")).toContainText("Hello from the demo");
  demo.stdout!.resume();
  demo.stdin!.write("\x03");
  await bob.sees("Chisu has closed");
  await bob.look("closed");
});
