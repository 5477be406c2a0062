// Opens each URL in a window of one headless Chromium, until stdin closes. Usage: windows.cjs CHROMIUM URL...
// A line on stdin is typed into each window's password prompt.
const readline = require("node:readline");
const { chromium } = require("playwright-core");

async function main([executablePath, ...urls]) {
  const context = await (await chromium.launch({ executablePath })).newContext();
  for (const url of urls) await (await context.newPage()).goto(url);
  for await (const line of readline.createInterface({ input: process.stdin })) {
    for (const page of context.pages()) {
      const prompt = page.locator(".quick-input-box input[type=password]");
      prompt.fill(line, { timeout: 0 }).then(() => prompt.press("Enter"), () => {});
    }
  }
  await context.browser().close();
}

main(process.argv.slice(2));
