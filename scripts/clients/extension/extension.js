// Stands in for the user: when ~/<folder name>.prompt appears, sends its text in a new Local chat, and allows each tool.
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const vscode = require("vscode");

const run = (action, ...args) => vscode.commands.executeCommand(`workbench.action.${action}`, ...args);

async function send(query) {
  const modelSelector = { vendor: "customendpoint", id: "mock" };
  while (!(await vscode.lm.selectChatModels(modelSelector)).length) {
    await run("chat.manage"); // "Manage Language Models" switches the chat on, for a model of the user's own
    await sleep(3000);
    await run("closeActiveEditor");
  }
  await vscode.commands.executeCommand("chatEditing.acceptAllFiles"); // or a new chat asks what to do with them
  await run("chat.newLocalChat");
  await run("chat.open", { query, mode: "agent", modelSelector });
}

async function serve(file) {
  for (;;) {
    await sleep(500);
    try {
      await run("chat.acceptTool");
      if (!fs.existsSync(file)) continue;
      await send(fs.readFileSync(file, "utf8"));
      fs.unlinkSync(file);
    } catch (error) {
      fs.writeFileSync(`${file}.error`, String(error)); // the chat may still be starting, so it is tried again
    }
  }
}

exports.activate = () => void serve(path.join(os.homedir(), `${vscode.workspace.workspaceFolders[0].name}.prompt`));
