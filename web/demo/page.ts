// What the panels share. Text only ever reaches the page as text nodes.
import { DeviceLost, type SessionOptions } from "../src/index.js";

export function find<T extends Element = HTMLElement>(selector: string): T {
  return document.querySelector(selector) as T;
}

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function row(...cells: (Node | string)[]): HTMLTableRowElement {
  return make("tr", {}, ...cells.map((cell) => make("td", typeof cell === "string" ? { title: cell } : {}, cell)));
}

export function duration(seconds: number): string {
  return seconds < 1e-3 ? `${(seconds * 1e6).toFixed(1)} µs` : `${(seconds * 1e3).toFixed(1)} ms`;
}

export function chosenDevice(): SessionOptions {
  return { executionProviders: [find<HTMLSelectElement>("#device").value] };
}

/** A line that says what a panel is doing, or what went wrong. */
export class Status {
  private readonly line: HTMLElement;
  private latest: Promise<unknown> = Promise.resolve();

  constructor(selector: string) {
    this.line = find(selector);
  }

  say(text: string, isFault = false): void {
    this.line.textContent = text;
    this.line.classList.toggle("fault", isFault);
  }

  /** Runs `work` after what came before, and shows what it throws. */
  attempt(work: () => Promise<void>): Promise<unknown> {
    this.line.ariaBusy = "true";
    const attempted = this.latest.then(work).catch((error: Error) => {
      this.say(
        error instanceof DeviceLost ? `${error.message}\nTry again, and the page will reopen it.` : error.message,
        true,
      );
    });
    this.latest = attempted;
    return attempted.then(() => {
      this.line.ariaBusy = String(this.latest !== attempted);
    });
  }
}
