// Written by `work-memory install` and removed by `work-memory uninstall`.
// It passes pi's events to `work-memory hook` in the form of Claude Code's.
import { spawnSync } from "node:child_process";

const [program, ...args] = [/* command */];

function hook(event, { cwd, sessionManager }, fields) {
  const session = { session_id: sessionManager.getSessionId(), transcript_path: sessionManager.getSessionFile() };
  const input = JSON.stringify({ hook_event_name: event, cwd, ...session, ...fields });
  try {
    const done = spawnSync(program, args, { input, encoding: "utf8", timeout: 15000, windowsHide: true });
    return JSON.parse(done.stdout).additionalContext;
  } catch {
    // Nothing to add, and the session must go on.
  }
}

// A message of its own, so that the transcript keeps the context apart from the prompt and the tool's output.
const message = (content) => ({ customType: "work-memory", content, display: false });

export default function (pi) {
  let started;

  pi.on("before_agent_start", ({ prompt }, context) => {
    const session = context.sessionManager.getSessionId();
    const opening = session !== started && hook("SessionStart", context, { source: "startup" });
    started = session;
    const given = [opening, hook("UserPromptSubmit", context, { prompt })].filter(Boolean);
    if (given.length) return { message: message(given.join("\n")) };
  });
  pi.on("tool_result", ({ toolName, input, content, isError }, context) => {
    const call = { tool_name: toolName, tool_input: { path: input.path, command: input.command } };
    let given;
    if (["edit", "write"].includes(toolName)) given = hook("PreToolUse", context, call);
    else if (isError && ["bash", "powershell"].includes(toolName))
      given = hook("PostToolUseFailure", context, { ...call, error: content.map((part) => part.text).join("\n") });
    if (given) pi.sendMessage(message(given), { deliverAs: "steer" });
  });
  pi.on("session_compact", (_, context) => void hook("PreCompact", context));
  pi.on("agent_end", (_, context) => void hook("Stop", context));
}
