// Written by `work-memory install` and removed by `work-memory uninstall`.
// It passes the events of OpenCode or Kilo Code to `work-memory hook` in the form of Claude Code's.
import { spawnSync } from "node:child_process";

const [program, ...args] = [/* command */];
const EDITS = { edit: "Edit", write: "Write", apply_patch: "apply_patch" };

export const WorkMemory = async ({ directory }) => {
  // A session's context goes into the system prompt, which OpenCode rebuilds for each request and never stores.
  const contexts = new Map();

  // Synchronous, because OpenCode exits without waiting for the handlers of its last event.
  function hook(event, session, fields) {
    const input = JSON.stringify({ hook_event_name: event, session_id: session, cwd: directory, ...fields });
    try {
      const done = spawnSync(program, args, { input, encoding: "utf8", timeout: 15000, windowsHide: true });
      const context = JSON.parse(done.stdout).additionalContext;
      if (context) contexts.set(session, [...(contexts.get(session) ?? []), context]);
    } catch {
      // Nothing to add, and the session must go on.
    }
  }

  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      if (!contexts.has(sessionID)) {
        contexts.set(sessionID, []);
        hook("SessionStart", sessionID, { source: "startup" });
      }
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      hook("UserPromptSubmit", sessionID, { prompt: typed.map((part) => part.text).join("\n") });
    },
    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!EDITS[tool]) return;
      const tool_input = { file_path: args.filePath, command: args.patchText };
      hook("PreToolUse", sessionID, { tool_name: EDITS[tool], tool_input });
    },
    "tool.execute.after": async ({ tool, sessionID, args }, result) => {
      if (tool !== "bash" || !result?.metadata?.exit) return;
      const error = `Exit code ${result.metadata.exit}\n${result.output}`;
      hook("PostToolUseFailure", sessionID, { tool_name: "Bash", tool_input: { command: args?.command }, error });
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      system.push(...(contexts.get(sessionID) ?? []));
    },
    "experimental.session.compacting": async ({ sessionID }) => hook("PreCompact", sessionID),
    event: async ({ event }) => {
      if (event.type === "session.idle") hook("Stop", event.properties.sessionID);
    },
  };
};
