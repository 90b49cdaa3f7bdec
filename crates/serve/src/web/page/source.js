// Where the data comes from: the server, or the answers that an exported page carries.

/** @type {Record<string, any> | null} */
export const EXPORTED = JSON.parse(document.getElementById("data")?.textContent ?? "null");

const TOKEN = new URLSearchParams(location.search).get("token");

/**
 * @param {string} path under `api/` @param {Record<string, string>} [parameters]
 * @param {string} [exportedAs] its key in an exported page
 * @returns {Promise<any>}
 */
export async function ask(path, parameters = {}, exportedAs = path) {
  if (EXPORTED) {
    if (Object.hasOwn(EXPORTED, exportedAs)) return EXPORTED[exportedAs];
    throw new Error("This is not part of the exported page.");
  }
  const headers = new Headers(TOKEN ? { Authorization: `Bearer ${TOKEN}` } : {});
  const response = await fetch(`api/${path}?${new URLSearchParams(parameters)}`, { headers }).catch(() => {
    throw new Error("omac web does not answer. Start it again, and open the link that it prints.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error([answer.error, answer.hint].filter(Boolean).join("; "));
  return answer;
}

/**
 * Follows a delivery until the function that this returns is called.
 * @param {string} manifest @param {(patch: Patch) => void} take
 * @param {(why: string, isOver: boolean) => void} fail `isOver` if nothing more will come
 */
export function listen(manifest, take, fail) {
  if (EXPORTED) {
    take(EXPORTED.board);
    return () => {};
  }
  const events = new EventSource(`api/events?${new URLSearchParams({ manifest, token: TOKEN ?? "" })}`);
  events.addEventListener("patch", (event) => take(JSON.parse(event.data)));
  events.addEventListener("fault", (event) => fail(JSON.parse(event.data).error, false));
  events.addEventListener("error", () => {
    events.close();
    // An event stream does not tell why it has failed.
    ask("summary", { manifest }).then(() => fail("", true), (error) => fail(error.message, true));
  });
  return () => events.close();
}
