import { defineConfig } from "@playwright/test";

// The limits only end a test that hangs: none is a claim about speed.
export default defineConfig({
  projects: [
    { name: "tests", testDir: "tests", timeout: 600_000 },
    { name: "bench", testDir: "bench", timeout: 3_600_000 },
  ],
  workers: 2,
  fullyParallel: true,
  forbidOnly: true,
  reporter: "list",
  expect: { timeout: 60_000 },
  use: {
    actionTimeout: 60_000,
    locale: "en-GB",
    viewport: { width: 1120, height: 720 },
    contextOptions: { reducedMotion: "reduce" },
    screenshot: "only-on-failure",
    launchOptions: { executablePath: process.env.CHISU_TEST_CHROMIUM },
  },
});
