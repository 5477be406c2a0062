// Stands in for the chat: when ~/<folder name>.ask appears, calls the tool it names and writes ~/<folder name>.answer.
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const vscode = require("vscode");

async function call(name) {
  for (let attempt = 0; attempt < 60; attempt++) {
    await vscode.commands.executeCommand("workbench.mcp.startServer", "*", { waitForLiveTools: true });
    const tool = vscode.lm.tools.find((listed) => listed.name.startsWith("mcp_") && listed.name.endsWith(name));
    if (tool) return JSON.stringify((await vscode.lm.invokeTool(tool.name, { input: {} })).content);
    await sleep(1000);
  }
  return `VS Code lists no tool ${name}`;
}

async function serve(base) {
  for (;;) {
    await sleep(200);
    if (!fs.existsSync(`${base}.ask`)) continue;
    const name = fs.readFileSync(`${base}.ask`, "utf8");
    fs.writeFileSync(`${base}.answer`, await call(name).catch(String));
    fs.unlinkSync(`${base}.ask`);
  }
}

exports.activate = () => void serve(path.join(os.homedir(), vscode.workspace.workspaceFolders[0].name));
