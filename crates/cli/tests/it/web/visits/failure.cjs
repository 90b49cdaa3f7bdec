// Finding out why `b` has failed.

const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const { sees, seesNo, view, visit } = require("./visit.cjs");

visit(process.argv.slice(2), async (page) => {
  const isExported = page.url().startsWith("file:");
  await sees(page, ".rail", "Needs you");
  await sees(page, ".node.behind[data-node=c]");
  assert.equal(await page.title(), "(1) 1/3 feature · omac");

  await page.click(".node.failed[data-node=b]");
  await sees(page, ".panel .decision", "holds up 1 node");
  await sees(page, ".attempt .output", "b.txt: No such file");
  await sees(page, ".attempt .diff .added", "+draft 2");
  await page.getByRole("button", { name: "Attempt 1" }).click();
  await sees(page, ".attempt .diff .added", "+draft 1");
  await page.locator(".attempt summary", { hasText: "Worker" }).click();
  await sees(page, ".attempt .output", "Working on b");
  await page.reload();
  await sees(page, ".panel h1", /^b$/);
  await page.goBack();
  await seesNo(page, ".panel");

  assert.equal(await page.locator("nav a", { hasText: "Memory" }).count(), isExported ? 0 : 1);
  await view(page, "Timeline");
  await sees(page, ".lane[data-node=b] .bar.lost");
  await view(page, "Plan");
  await sees(page, "main", "There is no acceptance document");
  await view(page, "Receipt");
  await sees(page, "article", "Unfinished");
  await view(page, "Cost");
  await sees(page, ".figure", /Spent\s*\$0\.75/);
  await view(page, "Decisions");
  await sees(page, ".decision .output", "b.txt: No such file");
  if (isExported) return sees(page, ".title .tag", "Exported");

  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: "Copy omac node retry" }).first().click();
  await sees(page, ".command button", "Copied");
  execSync(await page.evaluate(() => navigator.clipboard.readText()));
  await sees(page, ".empty", "Nothing needs you");
});
