// Sends one prompt to the Copilot runtime, in a session like those that VS Code opens.
// Usage: runtime.cjs MODEL_URL MCP_JSON FOLDER PROMPT
const fs = require("node:fs");
const { CopilotClient, approveAll } = require("@github/copilot-sdk");

async function main([baseUrl, serverList, workingDirectory, prompt]) {
  const servers = fs.existsSync(serverList) ? JSON.parse(fs.readFileSync(serverList, "utf8")).servers : {};
  const forwarded = Object.entries(servers).map(([name, entry]) => [name, { ...entry, tools: ["*"], workingDirectory }]);
  const client = new CopilotClient();
  const session = await client.createSession({
    clientName: "vscode-agent-host",
    workingDirectory,
    enableConfigDiscovery: true,
    mcpServers: Object.fromEntries(forwarded),
    streaming: true,
    model: "mock",
    provider: { type: "openai", baseUrl },
    onPermissionRequest: approveAll,
  });
  await session.sendAndWait({ prompt }, 300_000);
  console.log("answered");
  await new Promise((resolve) => process.stdin.on("end", resolve).resume()); // a chat stays open after its answer
  await client.stop();
}

main(process.argv.slice(2)).catch((error) => {
  console.log(JSON.stringify(error.stack));
  process.exit(1);
});
