import { expect, test } from "@playwright/test";
import { mentioned } from "../src/chat/mentions";

test("an @ calls on the longest name that follows it", () => {
  const names = ["王芳", "王芳芳", "Alice", "Alice Chen", "José", "C++ (bot)"];
  const members = names.map((name) => ({ name, address: name, department: "", partner: null }));
  for (const [text, called] of [
    ["@王芳请看一下", ["王芳"]],
    ["＠王芳 请看", ["王芳"]],
    ["请看PPT@王芳芳，@王芳@王芳", ["王芳芳", "王芳"]],
    ["@Alice Chen hi", ["Alice Chen"]],
    ["@Alice Cheng hi", ["Alice"]],
    ["请@Alice看", ["Alice"]],
    ["@C++ (bot), @José.", ["C++ (bot)", "José"]],
    ["mail me@Alice.org", []],
    ["@Alicent @Alice2 @Josée Alice", []],
    ["nobody", []],
  ] as const) {
    expect.soft(mentioned(text, members, []), text).toEqual(called);
  }
});
