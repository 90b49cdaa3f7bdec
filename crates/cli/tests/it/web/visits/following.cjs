// One page, never loaded again, through a whole delivery of `a` and then `b`.

const assert = require("node:assert/strict");
const { execFile } = require("node:child_process");
const fs = require("node:fs");
const { promisify } = require("node:util");
const { sees, seesNo, view, visit } = require("./visit.cjs");

const [link, server] = process.argv.slice(2);

/** Lets an agent go on. @param {...string} pauses */
const release = (...pauses) => pauses.forEach((it) => fs.writeFileSync(`${process.env.NOTES}/${it}.go`, ""));

visit([link], async (page, faults) => {
  await sees(page, ".empty", "No deliveries yet");
  fs.renameSync(`${process.env.NOTES}/feature.yaml`, ".omac/feature.yaml");
  await sees(page, ".rail .command", "omac dag run .omac/feature.yaml");
  await sees(page, ".title .tag", "Not started");

  const run = promisify(execFile)("omac", ["dag", "run"]);
  await sees(page, ".node.author[data-node=a]", "ada");
  await sees(page, ".title .tag", "Running");
  await page.click(".node[data-node=a]");
  await sees(page, ".panel .output", "Reading a");
  release("a");
  await sees(page, ".panel .output", "Writing a");
  release("a.written");
  await sees(page, ".panel .head .tag", "Done");
  await sees(page, ".panel .diff .added", "+a");
  await sees(page, ".node.author[data-node=b]");
  assert.equal(await page.title(), "1/2 feature · omac");

  await view(page, "Timeline");
  await sees(page, ".lane[data-node=b] .bar.going");
  release("b", "b.written");
  await run;
  await sees(page, ".title .tag", "Complete");
  await sees(page, ".lane[data-node=b] .bar.land");
  await seesNo(page, ".bar.going");
  await view(page, "Cost");
  await sees(page, ".figure", /Spent\s*\$1\.00/);
  await view(page, "Receipt");
  await sees(page, "article", "omac saw the checks of every done node pass");
  assert.equal(faults.join("\n"), "");

  process.kill(Number(server), "SIGINT");
  await sees(page, ".banner", "omac web does not answer");
  await sees(page, ".title .tag", "Out of date");
  await page.close();
  // The browser itself reports each connection that fails.
  assert.deepEqual(faults.splice(0).filter((it) => !it.includes("net::ERR_")), []);
});
