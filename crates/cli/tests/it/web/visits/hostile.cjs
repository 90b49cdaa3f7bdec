// Every view and node, with every fold open. Each field holds its own name and then markup.

const assert = require("node:assert/strict");
const { sees, seesNo, view, visit } = require("./visit.cjs");

const [hostile, ...links] = process.argv.slice(2);
const FIELDS = "id title goal objective non-goal command output summary transcript diff blocker nit question reason design span cell fence flow step how expected";
/** These hold less, as names of files do. */
const NAMES = "path finding";

visit(links, async (page) => {
  const isExported = page.url().startsWith("file:");
  let read = "";
  /** Reads the page once it shows `selector`. @param {string} selector @param {string} [text] */
  const look = async (selector, text) => {
    await sees(page, selector, text);
    await page.locator("details:not([open]) > summary").evaluateAll((all) => all.forEach((it) => /** @type {HTMLElement} */ (it).click()));
    await page.waitForFunction(() => !document.querySelector(".loading"));
    read += await page.locator("body").innerText();
    assert.equal(await page.locator("img, [onerror], [onload], body style, a[href^=javascript]").count(), 0);
    assert.equal(await page.locator("script").count(), 2);
  };

  await look(".rail", "Needs you");
  for (const key of [`id:${hostile}`, "asks", "cheats", "waits"]) {
    await page.locator(".node", { hasText: key }).click();
    await sees(page, ".panel h1", key);
    await look(".panel section", "Contract");
  }
  await page.keyboard.press("/");
  await look("dialog", "asks");
  await page.keyboard.press("Escape");
  await seesNo(page, "dialog");
  for (const [name, selector] of [["Timeline", ".bar"], ["Decisions", ".decision"], ["Plan", ".document"], ["Receipt", "table"], ["Cost", ".figures"]]) {
    await view(page, name);
    await look(selector);
  }
  if (!isExported) {
    await view(page, "Memory");
    await page.fill("main input", `lesson ${hostile}`);
    await look(".record");
  }

  const wanted = [
    ...`${FIELDS}${isExported ? "" : " memory"}`.split(" ").map((field) => `${field}:${hostile}`),
    ...NAMES.split(" ").map((field) => `${field}:<img src=x`),
    ...(isExported ? [] : ["file:<img src=x", "config:</script><img"]),
  ];
  assert.deepEqual(wanted.filter((it) => !read.includes(it)), []);
  assert.deepEqual(["\u001b", "\u202e"].filter((it) => read.includes(it)), []);
});
