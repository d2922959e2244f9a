// Written by `relight connect opencode`, which replaces this file whole. Undo it with --remove.
import { spawn } from "node:child_process"

const COMMAND = "@COMMAND@"

export const Relight = async ({ directory }) => {
  // The project and the machine may each have a copy of this file. The first to load serves.
  const serving = (globalThis[Symbol.for(`relight ${directory}`)] ??= import.meta.url)
  if (serving !== import.meta.url) return {}

  const parents = new Map() // subagent -> the conversation that started it
  const contexts = new Map() // conversation -> promise of its context
  const compacted = new Set()
  const unheard = new Map() // conversation -> text that had no message to travel with
  const running = new Set() // tool calls that relight let through

  // Never rejects: an exception in a plugin ends the agent's run.
  const ask = (name, sessionID, fields) =>
    new Promise((resolve) => {
      const parent = parents.get(sessionID)
      const who = parent ? { session_id: parent, agent_id: sessionID } : { session_id: sessionID }
      const hook = spawn("sh", ["-c", COMMAND], { cwd: directory, stdio: ["pipe", "pipe", "ignore"] })
      const chunks = []
      hook.on("error", () => resolve(""))
      hook.on("close", () => resolve(Buffer.concat(chunks).toString()))
      hook.stdout.on("data", (chunk) => chunks.push(chunk))
      hook.stdin.on("error", () => {})
      hook.stdin.end(JSON.stringify({ hook_event_name: name, cwd: directory, ...who, ...fields }))
    })
      .then((answer) => JSON.parse(answer).hookSpecificOutput ?? {})
      .catch(() => ({}))

  const tell = async (name, sessionID, fields) => (await ask(name, sessionID, fields)).additionalContext

  const context = (sessionID) => {
    if (!contexts.has(sessionID)) {
      const source = compacted.delete(sessionID) ? "compact" : "resume"
      unheard.delete(sessionID)
      contexts.set(sessionID, tell("SessionStart", sessionID, { source }))
    }
    return contexts.get(sessionID)
  }

  const toolFields = (tool, callID, args) => ({ tool_name: tool, tool_use_id: callID, tool_input: args })

  return {
    // The system prompt is not stored, so the context goes into every request.
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      if (!sessionID) return
      const texts = [await context(sessionID), await unheard.get(sessionID)]
      output.system.push(...texts.filter(Boolean))
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      await context(sessionID)
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const prompt = typed.map((part) => part.text).join("\n")
      const text = await tell("UserPromptSubmit", sessionID, { prompt })
      const id = message.id.replace(/^msg/, "prt") + "relight"
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text })
    },

    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const answer = await ask("PreToolUse", sessionID, toolFields(tool, callID, args))
      if (answer.permissionDecision === "deny") throw new Error(answer.permissionDecisionReason)
      running.add(callID)
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, output) => {
      running.delete(callID)
      const text = await tell("PostToolUse", sessionID, { ...toolFields(tool, callID, args), tool_response: output })
      if (!text) return
      if (Array.isArray(output?.content)) output.content.push({ type: "text", text })
      else if (output) output.output += "\n\n" + text
    },

    "experimental.session.compacting": async ({ sessionID }) => {
      await ask("PreCompact", sessionID, {})
    },

    event: async ({ event: { type, properties } }) => {
      const { sessionID, info, part } = properties ?? {}
      if (type === "session.created" && info?.parentID) {
        parents.set(info.id, parents.get(info.parentID) ?? info.parentID)
      } else if (type === "session.compacted") {
        compacted.add(sessionID)
        contexts.delete(sessionID)
      } else if (type === "session.idle" && !parents.has(sessionID)) {
        // OpenCode has no event for a conversation's end, and cannot be held at a stop.
        await ask("SessionEnd", sessionID, {})
      } else if (part?.state?.status === "error" && running.delete(part.callID)) {
        // A tool that throws gets no "after" call.
        const fields = { ...toolFields(part.tool, part.callID, part.state.input), tool_response: part.state }
        const texts = [unheard.get(part.sessionID), tell("PostToolUse", part.sessionID, fields)]
        unheard.set(part.sessionID, Promise.all(texts).then((all) => all.filter(Boolean).join("\n")))
      }
    },
  }
}
