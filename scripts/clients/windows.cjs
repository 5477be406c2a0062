// Opens each URL in a window of one headless Chromium, until stdin closes. Usage: windows.cjs CHROMIUM URL...
const { chromium } = require("playwright-core");

async function main([executablePath, ...urls]) {
  const context = await (await chromium.launch({ executablePath })).newContext();
  for (const url of urls) await (await context.newPage()).goto(url, { timeout: 240_000 });
  await new Promise((resolve) => process.stdin.on("end", resolve).resume());
  await context.browser().close();
}

main(process.argv.slice(2));
