// A thousand nodes in chains, of which `n900` has failed.

const assert = require("node:assert/strict");
const { sees, view, visit } = require("./visit.cjs");

visit(process.argv.slice(2), async (page) => {
  await sees(page, ".stage .legend", /Done\s*995/);
  const inSight = () => page.evaluate(() => {
    const frame = document.querySelector(".frame")?.getBoundingClientRect() ?? new DOMRect();
    const boxes = [...document.querySelectorAll(".node")].map((it) => it.getBoundingClientRect());
    const within = boxes.filter((it) => it.left >= frame.left && it.right <= frame.right && it.top >= frame.top && it.bottom <= frame.bottom);
    return new Set(within.map((it) => `${it.x} ${it.y}`)).size;
  });
  assert.equal(await inSight(), 1000);
  await page.getByText("Next blocked").click();
  await sees(page, ".node:focus b", "n900");
  assert.ok((await inSight()) < 100);

  await page.keyboard.press("/");
  await page.keyboard.type("n777");
  await page.keyboard.press("Enter");
  await sees(page, ".panel", /Needs\s*n757/);

  await view(page, "Timeline");
  await sees(page, ".lane[data-node=n0]");
  await page.locator(".scroller").press("End");
  await sees(page, ".lane[data-node=n999]");
  assert.ok((await page.locator(".lane").count()) < 100);
});
