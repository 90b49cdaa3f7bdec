// Serves the project, and prints for each change of one node the milliseconds from its record in the
// journal to the end of the frame that shows it.

const { execFile, spawn } = require("node:child_process");
const { once } = require("node:events");
const { promisify } = require("node:util");
const { sees, visit } = require("../../tests/it/web/visits/visit.cjs");

const [omac, manifest, node, runs] = process.argv.slice(2);
const server = spawn(omac, ["web", "--port", "0"]);

/** @param {import("playwright-core").Page} page @param {string} link */
async function measure(page, link) {
  await sees(page, `[data-node=${node}].todo`);
  for (let run = 0; run < Number(runs); run++) {
    const shown = await page.locator(`.node[data-node=${node}]`).evaluateHandle((card) => ({
      at: new Promise((resolve) => new MutationObserver(() => setTimeout(() => resolve(Date.now()))).observe(card, { attributeFilter: ["class"] })),
    }));
    await promisify(execFile)(omac, ["node", run % 2 ? "release" : "hold", manifest, node]);
    const at = await shown.evaluate((it) => it.at);
    const summary = await fetch(link.replace("/?", `/api/summary?manifest=${manifest}&`)).then((it) => it.json());
    console.log(at - summary.latest_at);
  }
}

once(server.stdout, "data")
  .then(([line]) => visit([String(line).trim()], (page) => measure(page, String(line).trim())))
  .finally(() => server.kill());
