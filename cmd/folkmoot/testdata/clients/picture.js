// Draws the README's picture of the console, from the demo's data. `make picture` runs it with the program and the file to write.

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const readline = require("node:readline");
const { chromium } = require("playwright-core");

const [program, file, browserPath] = process.argv.slice(2);

/** Returns the link that a demo prints. @param {NodeJS.ReadableStream} output */
async function signInLink(output) {
  for await (const line of readline.createInterface({ input: output })) {
    if (line.includes("/sign-in?code=")) return line.trim();
  }
  throw new Error("the demo ended without a link");
}

async function main() {
  const browser = await chromium.launch({ executablePath: browserPath, chromiumSandbox: process.getuid?.() !== 0 });
  const demo = spawn(program, ["demo", "--keep"], { stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(demo, "exit");
  try {
    const page = await browser.newPage({ viewport: { width: 1200, height: 900 }, colorScheme: "light" });
    await page.goto(await signInLink(demo.stdout));
    await page.locator("article").first().waitFor();
    await page.screenshot({ path: file });
  } finally {
    demo.stdout.resume();
    demo.kill("SIGINT");
    await Promise.all([browser.close(), ended]);
  }
}

main();
