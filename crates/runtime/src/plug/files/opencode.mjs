// Written by `omac plug`, which leaves this file alone once you edit it (seal).
// OpenCode has plugins in place of hooks. This one passes its events on to `omac hook`.
import { execFile } from "node:child_process";

/**
 * @typedef {{additionalContext?: string, permissionDecision?: string, permissionDecisionReason?: string}} Specific
 * @typedef {{decision?: string, reason?: string, systemMessage?: string, hookSpecificOutput?: Specific}} Answer
 * @typedef {{type: string, text?: string, id?: string, synthetic?: boolean}} Part
 * @typedef {{type: string, properties: {sessionID?: string}}} Event
 * @typedef {(request: object) => Promise<{data?: {parentID?: string}}>} Call
 * @typedef {{session: {get: Call, promptAsync: Call}, tui: {showToast: Call}}} Client
 * @typedef {{sessionID: string, agent?: string, model?: object}} Turn
 */

/** @param {{client: Client, directory: string}} input */
export const Omac = async ({ client, directory }) => {
  /** @type {{mcp?: object}} */
  let config = {};
  /** The turns under way in the sessions that a person talks to. @type {Map<string, Turn>} */
  const turns = new Map();

  /** @type {(name: string, session: string, input: object) => Promise<Answer>} */
  const hook = (name, session, input) =>
    new Promise((resolve, reject) => {
      const args = ["hook", name, "--agent", "opencode"];
      const child = execFile("omac", args, { cwd: directory }, (error, stdout) =>
        error ? reject(new Error(`omac hook ${name} failed: ${error.message}`)) : resolve(stdout),
      );
      child.stdin?.on("error", () => {}).end(JSON.stringify({ session_id: session, cwd: directory, ...input }));
    }).then((stdout) => JSON.parse(stdout.trim() || "{}"));

  /** @type {(error: Error) => Answer} */
  const warning = (error) => ({ systemMessage: error.message });

  /** @param {Answer} answer */
  const show = async ({ systemMessage: message }) => {
    if (message) await client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  };

  return {
    /** @param {{mcp?: object}} loaded */
    config: async (loaded) => {
      config = loaded;
    },

    /** @type {(turn: Turn, output: {parts: Part[]}) => Promise<void>} */
    "chat.message": async (turn, { parts }) => {
      const session = await client.session.get({ path: { id: turn.sessionID } });
      if (session.data?.parentID) return;
      turns.set(turn.sessionID, turn);
      const part = parts.find((it) => it.type === "text" && !it.synthetic);
      const answer = await hook("prompt", turn.sessionID, { prompt: part?.text ?? "" }).catch(warning);
      const text = answer.hookSpecificOutput?.additionalContext;
      if (part && text) parts.push({ ...part, id: `${part.id}0`, text, synthetic: true });
      await show(answer);
    },

    /** @param {{tool: string, sessionID: string}} call */
    "tool.execute.before": async ({ tool, sessionID }) => {
      const servers = Object.keys(config.mcp ?? {}).map((name) => name.replace(/[^\w-]/g, "_"));
      if (!servers.some((name) => tool.startsWith(`${name}_`))) return;
      const answer = (await hook("pre-tool", sessionID, { tool_name: tool, mcp_servers: servers })).hookSpecificOutput;
      // A plugin cannot ask the person, so that is a refusal too.
      if (["deny", "ask"].includes(answer?.permissionDecision ?? "")) throw new Error(answer?.permissionDecisionReason);
    },

    /** @param {{event: Event}} input */
    event: async ({ event }) => {
      const id = event.properties.sessionID ?? "";
      const turn = turns.get(id);
      if (!turn || !["session.idle", "session.error"].includes(event.type)) return;
      turns.delete(id);
      if (event.type === "session.error") return;
      const answer = await hook("stop", id, {}).catch(warning);
      await show(answer);
      if (answer.decision !== "block" || turns.has(id)) return;
      const body = { agent: turn.agent, model: turn.model, parts: [{ type: "text", text: answer.reason }] };
      await client.session.promptAsync({ path: { id }, body });
    },
  };
};
