// With no pointer, on the graph a → b → c, where `b` has failed.

const assert = require("node:assert/strict");
const { sees, seesNo, visit } = require("./visit.cjs");

visit(process.argv.slice(2), async (page) => {
  /** Presses a key, and waits for what it should bring. @param {string} key @param {string} selector @param {string | RegExp} [text] */
  const press = (key, selector, text) => page.keyboard.press(key).then(() => sees(page, selector, text));
  await sees(page, ".node");
  await press("ArrowRight", "[data-node=a]:focus");
  await press("b", "[data-node=b]:focus");
  await press("ArrowRight", "[data-node=c]:focus");
  await press("ArrowLeft", "[data-node=b]:focus");
  await press("Enter", ".panel .decision");
  await press("Enter", ".panel :focus");
  await press("Tab", ".panel a:focus", /^a$/);
  await press("Escape", "[data-node=b]:focus");
  await seesNo(page, ".panel");
  await press("j", ".panel h1", /^a$/);
  await press("k", ".panel h1", /^c$/);

  await press("/", "dialog input:focus");
  await page.keyboard.type("done");
  await press("Enter", ".panel h1", /^a$/);
  await sees(page, ".panel :focus");
  await press("?", "dialog", "Switch view");
  await press("Escape", ".panel");
  await seesNo(page, "dialog");
  await press("Escape", ".rail");

  const width = async () => (await page.locator(".node").first().boundingBox())?.width ?? NaN;
  await page.keyboard.press("f");
  const fitted = await width();
  await page.keyboard.press("+");
  assert.ok((await width()) > fitted);
  await page.keyboard.press("f");
  assert.equal(await width(), fitted);

  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await ground();
  await page.keyboard.press("t");
  const dark = await ground();
  assert.notEqual(dark, light);
  await page.reload();
  await sees(page, ".node");
  assert.equal(await ground(), dark);

  for (const [at, name] of ["Graph", "Timeline", "Decisions", "Plan", "Receipt", "Cost", "Memory"].entries()) {
    await press(String(at + 1), "nav a[aria-current]", name);
  }
  await press("/", "main input:focus");
  // In a field, `t` is a letter.
  await page.keyboard.type("importer drafts");
  await sees(page, ".record", "The importer reads drafts at night");
  assert.equal(await ground(), dark);
});
