// What every visit has: a browser, and a watch on all that the page must never do.

const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");

/** @typedef {import("playwright-core").Page} Page */

/**
 * Waits until something that `selector` finds is in sight and holds `text`.
 * @param {Page} page @param {string} selector @param {string | RegExp} [text]
 */
const sees = (page, selector, text) => page.locator(selector).filter({ hasText: text, visible: true }).first().waitFor();

/** @param {Page} page @param {string} selector */
const seesNo = (page, selector) => page.locator(selector).waitFor({ state: "hidden" });

/** Goes to a view by its tab. @param {Page} page @param {string} name */
async function view(page, name) {
  await page.locator("nav a", { hasText: name }).click();
  await sees(page, "nav a[aria-current]", name);
}

/**
 * Opens each link in turn. An error, a dialog or a request to anywhere else fails the visit, unless
 * `act` takes it out of `faults`.
 * @param {string[]} links @param {(page: Page, faults: string[]) => Promise<void>} act
 */
async function visit(links, act) {
  // A distribution's `chromium` is a script, which needs the usual tools.
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, env: { ...process.env, PATH: "/usr/bin:/bin" } });
  try {
    for (const link of links) {
      const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, colorScheme: "light" });
      const home = link.replace(/[?#].*/, "");
      /** @type {string[]} */
      const faults = [];
      page.setDefaultTimeout(30_000);
      page.on("console", (it) => ["error", "warning"].includes(it.type()) && faults.push(it.text()));
      page.on("pageerror", (it) => faults.push(String(it.stack)));
      page.on("dialog", (it) => faults.push(`dialog: ${it.message()}`) && it.dismiss());
      page.on("request", (it) => it.url().startsWith(home) || faults.push(`request: ${it.url()}`));
      await page.goto(link);
      await act(page, faults).catch(async (error) => {
        console.error(faults, await page.locator("body").innerText());
        throw error;
      });
      assert.deepEqual(faults, []);
    }
    console.log("The visit has ended");
  } finally {
    await browser.close();
  }
}

module.exports = { sees, seesNo, view, visit };
