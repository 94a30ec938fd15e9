/**
 * A conversation of any length in flat memory. The page holds one stretch of it, which is read again
 * around the reader's place whenever they near its edge or the conversation changes.
 */

import { replaceEqualDeep } from "@tanstack/react-query";
import { flushSync } from "react-dom";
import { call } from "../api/call";
import type { Centre, History } from "../api/types";
import { complain } from "../ui/Toasts";

export interface View {
  history: History | null;
  /** The message that was the first unread one when the conversation opened. */
  firstUnread: string | null;
  /** The latest message is in sight, and later ones scroll into it. */
  isAtEnd: boolean;
}

export const NOTHING_YET: View = { history: null, firstUnread: null, isAtEnd: false };

export class Viewport {
  private view = NOTHING_YET;
  /** Counts requests, so that only the last one's answer is shown. */
  private turn = 0;
  private isLoading = false;
  private isStale = false;
  private lastTop = 0;
  private readonly resizes = new ResizeObserver(() => this.settle());
  private readonly listening = new AbortController();

  constructor(
    private readonly chat: string,
    private readonly scroller: HTMLElement,
    private readonly render: (view: View) => void,
  ) {
    const { signal } = this.listening;
    scroller.addEventListener("scroll", () => this.scrolled(), { passive: true, signal });
    for (const box of [scroller, ...scroller.children]) this.resizes.observe(box);
  }

  close(): void {
    this.turn++;
    this.resizes.disconnect();
    this.listening.abort();
  }

  goTo(centre: Centre): void {
    void this.load(centre, (history) => {
      const firstUnread = centre.at === "unread" ? history.centre : this.view.firstUnread;
      this.show({ history, firstUnread, isAtEnd: history.centre === null });
      const row = this.rows().find(({ dataset }) => dataset.id === history.centre);
      row?.scrollIntoView({ block: centre.at === "unread" ? "start" : "center" });
      if (centre.at === "entry") spotlight(row);
    });
  }

  /** Reads the same place again, without moving what the reader is looking at. */
  refresh(): void {
    this.isStale = this.isLoading;
    if (this.isLoading) return;
    const id = this.view.isAtEnd ? undefined : this.middleRow()?.dataset.id;
    void this.load(id ? { at: "entry", id } : { at: "end" }, (history) => {
      const anchor = this.middleRow();
      const top = anchor?.getBoundingClientRect().top ?? 0;
      this.show({ history, isAtEnd: this.view.isAtEnd && !history.moreAfter });
      if (anchor?.isConnected) {
        // Most browsers have anchored it already, and a needless scroll would cut a fling short.
        const drift = anchor.getBoundingClientRect().top - top;
        if (Math.abs(drift) >= 1) this.scroller.scrollTop += drift;
      } else {
        this.rows()
          .find(({ dataset }) => dataset.id === id)
          ?.scrollIntoView({ block: "center" });
      }
    });
  }

  private async load(centre: Centre, place: (history: History) => void): Promise<void> {
    const turn = ++this.turn;
    // Even one-line messages then overfill the window on both sides.
    const reach = Math.min(255, Math.max(40, Math.ceil(innerHeight / 20)));
    this.isLoading = true;
    const history = await call("history", { chat: this.chat, centre, reach }).catch(complain);
    if (turn !== this.turn) return;
    this.isLoading = false;
    if (history) {
      place(this.reuse(history));
      this.lastTop = this.scroller.scrollTop;
      this.settle();
    }
    if (this.isStale) this.refresh();
    else if (history) this.extend();
  }

  /** An entry that is the same stays the same object, so that its row is not drawn again. */
  private reuse(history: History): History {
    const old = new Map(this.view.history?.entries.map((entry) => [entry.id, entry]));
    const entries = history.entries.map((entry) => replaceEqualDeep(old.get(entry.id), entry));
    return { ...history, entries };
  }

  private scrolled(): void {
    // Content that grows under the reader does not take them from the end. Only going up does.
    if (this.scroller.scrollTop < this.lastTop && this.below() > SLACK) this.setAtEnd(false);
    this.lastTop = this.scroller.scrollTop;
    if (this.below() <= SLACK) this.setAtEnd(this.view.history?.moreAfter === false);
    this.extend();
  }

  private settle(): void {
    if (this.view.isAtEnd) this.scroller.scrollTop = this.scroller.scrollHeight;
    else if (this.below() <= SLACK) this.setAtEnd(this.view.history?.moreAfter === false);
  }

  private extend(): void {
    const { history, isAtEnd } = this.view;
    if (!history || isAtEnd || this.isLoading) return;
    const margin = this.scroller.clientHeight;
    const isNearEdge =
      (history.moreBefore && this.scroller.scrollTop < margin) ||
      (history.moreAfter && this.below() < margin);
    if (isNearEdge && this.middleRow()?.dataset.id !== history.centre) this.refresh();
  }

  private setAtEnd(isAtEnd: boolean): void {
    if (isAtEnd !== this.view.isAtEnd) this.render((this.view = { ...this.view, isAtEnd }));
  }

  /** The page has changed by the time that it returns, so it can be measured. */
  private show(change: Partial<View>): void {
    flushSync(() => this.render((this.view = { ...this.view, ...change })));
  }

  private below(): number {
    return this.scroller.scrollHeight - this.scroller.scrollTop - this.scroller.clientHeight;
  }

  private rows(): HTMLElement[] {
    return [...this.scroller.querySelectorAll<HTMLElement>("article")];
  }

  private middleRow(): HTMLElement | undefined {
    const { top, height } = this.scroller.getBoundingClientRect();
    return this.rows().find((row) => row.getBoundingClientRect().bottom > top + height / 2);
  }
}

function spotlight(row: HTMLElement | undefined): void {
  row?.focus({ preventScroll: true });
  const lit = { backgroundColor: "rgb(232 176 48 / 0.28)" };
  row?.animate([lit, lit, {}], 2400);
}

/** In pixels: this near to the end is at it. */
const SLACK = 24;
