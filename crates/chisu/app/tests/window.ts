/** One person's window, driven by the names and roles that they would see. */

import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Locator, type Page } from "@playwright/test";
import { PASSPHRASE } from "./domain";

export class Window {
  /** Without one, every control is reached with Tab and the arrow keys. */
  hasMouse = true;

  constructor(
    public page: Page,
    public address: string,
  ) {}

  async open() {
    await this.page.addInitScript(() => {
      const [shown, glimpsed] = [[] as string[], new Set<string | null>()];
      Object.assign(window, { shown, glimpsed });
      new MutationObserver(() => {
        for (const it of document.querySelectorAll(".toast, .progress"))
          glimpsed.add(it.textContent || it.ariaLabel);
      }).observe(document, { childList: true, subtree: true });
      window.Notification = class extends Notification {
        constructor(title: string, options: NotificationOptions) {
          super(title, options);
          shown.push(`${title}: ${options.body}`);
        }
      };
    });
    await this.page.goto(this.address);
  }

  notifications = () => this.page.evaluate<string[]>("shown");
  button = (name: string | RegExp) => this.page.getByRole("button", { name, exact: true }).last();
  field = (name: string) =>
    this.page.getByLabel(name, { exact: true }).and(this.page.locator("input, textarea")).last();
  option = (name: string) => this.page.getByRole("option", { name }).last();
  listed = (name: string) =>
    this.page
      .getByRole("navigation")
      .getByRole("option")
      .filter({ has: this.page.locator(".name", { hasText: name }) });
  message = (hasText: string) =>
    this.page
      .getByRole("article")
      .filter({ has: this.page.locator(".text, .file-name, .notice", { hasText }) })
      .last();
  sees = (text: string | RegExp) =>
    expect(this.page.getByText(text).filter({ visible: true }).first()).toBeVisible();
  /** For a toast or a progress bar, which may have gone before a busy machine looks. */
  glimpsed = (text: RegExp) =>
    expect.poll(() => this.page.evaluate<string>("[...glimpsed].join('|')")).toMatch(text);
  hasStatus = (text: string, name: string | RegExp) =>
    expect(this.message(text).getByRole("img", { name })).toBeVisible();

  async press(...names: (string | RegExp)[]) {
    for (const name of names) await this.use(this.button(name));
  }

  async use(control: Locator, key = "Enter") {
    if (this.hasMouse) return control.click();
    await this.reach(control);
    await this.keys(key);
  }

  async reach(control: Locator) {
    await expect(control).toBeVisible();
    for (let presses = 0; presses < 60; presses++) {
      const key = await control.evaluate((it) => {
        const focus = document.activeElement!;
        if (it === focus || it.matches("[data-focused]")) return null;
        const list = it.closest("[role=feed], [role=menu], [role=listbox], [role=tablist]");
        const isInList =
          list && (list.contains(focus) || focus.getAttribute("aria-controls") === list.id);
        if (!isInList || it.closest("article")?.contains(focus)) return "Tab";
        const isBack =
          it.compareDocumentPosition(list.querySelector("[data-focused]") ?? focus) ===
          Node.DOCUMENT_POSITION_FOLLOWING;
        return list.role === "tablist" ? "ArrowRight" : isBack ? "ArrowUp" : "ArrowDown";
      });
      if (!key) return;
      await this.keys(key);
    }
    throw new Error(`the keyboard does not reach ${control}`);
  }

  async type(name: string, text: string) {
    if (!this.hasMouse) await this.reach(this.field(name));
    await this.field(name).fill(text);
  }

  menu = (name: string) => this.use(this.page.getByRole("menuitem", { name }));

  /** Calls the app as its page does. */
  call(name: string, request: object) {
    return this.page.evaluate(
      async ([name, body]) => {
        const headers = {
          "content-type": "application/json",
          "chisu-token": sessionStorage.getItem("token")!,
          "chisu-key": sessionStorage.getItem("key")!,
        };
        const reply = await fetch(`/api/${name}`, { method: "POST", headers, body });
        if (!reply.ok) throw new Error(await reply.text());
        return reply.json();
      },
      [name, JSON.stringify(request)],
    );
  }

  async keys(...keys: string[]) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async unlock(passphrase = PASSPHRASE) {
    await this.field("Passphrase").fill(passphrase);
    await this.keys("Enter");
    await expect(this.page.getByRole("navigation")).toBeVisible();
  }

  async choosePassphrase(passphrase = PASSPHRASE) {
    await this.type("New passphrase", passphrase);
    await this.type("Repeat the passphrase", passphrase);
  }

  async chatWith(query: string, name = query) {
    await this.press("New chat");
    await this.type("Name, department or pinyin", query);
    await this.use(this.page.getByRole("dialog").getByRole("option", { name }));
    await expect(this.field("Message")).toBeFocused();
  }

  async say(text: string) {
    await this.type("Message", text);
    await this.keys("Enter");
    await expect(this.message(text)).toBeVisible();
  }

  async act(text: string, action: string) {
    const message = this.message(text);
    await this.inMenuOf(this.hasMouse ? message.locator(".bubble") : message, action);
  }

  async inMenuOf(subject: Locator, action: string) {
    if (this.hasMouse) await subject.click({ button: "right" });
    else await this.use(subject, "Shift+F10");
    await this.menu(action);
  }

  async choose(setting: string, option: string) {
    await this.press(new RegExp(setting));
    await this.use(this.option(option));
  }

  async settings(tab: string) {
    await this.press("Settings");
    await this.use(this.page.getByRole("tab", { name: tab }));
  }

  async attach(name: string, content: string) {
    const [chooser] = await Promise.all([
      this.page.waitForEvent("filechooser"),
      this.press("Attach files"),
    ]);
    await chooser.setFiles({ name, mimeType: "text/plain", buffer: Buffer.from(content) });
    await expect(this.button(`Remove ${name}`)).toBeVisible();
    await expect(this.field("Message")).toBeFocused();
  }

  /** Pastes or drops a file, as the system would hand it over. */
  async give(how: "paste" | "drop", name: string, type: string, content: Buffer) {
    const data = await this.page.evaluateHandle(
      ([name, type, base64]) => {
        const data = new DataTransfer();
        data.items.add(
          new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name, { type }),
        );
        return data;
      },
      [name, type, content.toString("base64")],
    );
    if (how === "paste") {
      await this.field("Message").evaluate(
        (box, clipboardData) =>
          box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true })),
        data,
      );
    } else {
      await this.page.getByRole("main").dispatchEvent("dragenter", { dataTransfer: data });
      await this.page.getByText("Drop files").dispatchEvent("drop", { dataTransfer: data });
    }
  }

  /**
   * Has axe check the screen in English, light and wide, then in Chinese, dark and narrow. With
   * CHISU_SCREENSHOTS, it also leaves a picture of each in that folder.
   */
  async look(name: string) {
    const { page } = this;
    const wide = page.viewportSize()!;
    for (const [language, colorScheme, size] of [
      ["zh-CN", "dark", NARROW],
      ["en-GB", "light", wide],
    ] as const) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize(size);
      await page.evaluate((value) => {
        Object.defineProperty(navigator, "language", { value, configurable: true });
        dispatchEvent(new Event("languagechange"));
        return new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)));
      }, language);
      if (language === "zh-CN") {
        for (const heading of await page.getByRole("alertdialog").getByRole("heading").all())
          await expect.soft(heading, name).toHaveText(/\p{Script=Han}/u);
      }
      const folder = process.env.CHISU_SCREENSHOTS;
      if (folder) await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`) });
      const { violations } = await new AxeBuilder({ page })
        .options({ preload: false, resultTypes: ["violations"] })
        .setLegacyMode()
        .analyze();
      const serious = violations.filter(
        ({ impact }) => impact === "serious" || impact === "critical",
      );
      expect
        .soft(
          serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
          name,
        )
        .toEqual([]);
      expect
        .soft(await page.evaluate(() => document.documentElement.scrollWidth), name)
        .toBeLessThanOrEqual(size.width);
      const broken = () => [...document.images].filter((it) => it.complete && !it.naturalWidth);
      expect.soft(await page.evaluate(broken), name).toEqual([]);
    }
  }
}

export const NARROW = { width: 360, height: 720 };
