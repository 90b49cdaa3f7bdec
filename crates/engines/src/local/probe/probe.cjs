// Tells omac which tests Jest, Vitest and node's runner run. It prints nothing and changes no result.
'use strict';
const { appendFileSync, realpathSync } = require('fs');
const path = require('path');
const url = require('url');

/** @typedef {{place: {file: string}, name: string, outcome: string}} Case */
/** @typedef {{cases: Case[], tell(ended: boolean): void, leave(): void}} Session */

const WHOLE_FILE = '(the whole file)';
let inSession = false;

/** Begins the outermost run. Whatever its tests start sees no probe.
 * @param {string} runner @returns {Session} */
function begin(runner) {
  const file = path.join(__dirname, 'out', `${process.pid}-${process.hrtime().join('-')}`);
  const { stringify } = JSON;
  /** @type {Record<string, string>} */
  const saved = {};
  for (const name of ['PATH', 'PYTHONPATH', 'NODE_OPTIONS']) {
    const value = process.env[name];
    if (value === undefined) continue;
    saved[name] = value;
    process.env[name] = name === 'NODE_OPTIONS'
      ? value.split(`--require "${__filename}"`).join('').trim()
      : value.split(':').filter((entry) => !entry.startsWith(`${__dirname}/`)).join(':');
    if (!process.env[name]) delete process.env[name];
  }
  /** @type {Session} */
  const session = {
    cases: [],
    tell(ended) {
      try {
        appendFileSync(file, `${stringify([{ runner, ended, cases: session.cases }])}\n`);
      } catch { /* omac then reads the output. */ }
    },
    leave() {
      Object.assign(process.env, saved);
      inSession = false;
    },
  };
  inSession = true;
  session.tell(false);
  return session;
}

/** @param {Session} session @param {string} file @param {string[]} names @param {string} outcome */
function note(session, file, names, outcome) {
  // JSON with half of a surrogate pair cannot be read back.
  const name = Buffer.from(names.filter(Boolean).join(' > ')).toString();
  session.cases.push({ place: { file }, name, outcome });
}

/** @param {(options: any, ...rest: any[]) => Promise<any>} runCLI */
function watchJest(runCLI) {
  return async (/** @type {any} */ options, /** @type {any[]} */ ...rest) => {
    if (inSession || options.showConfig || options.clearCache) return runCLI(options, ...rest);
    const session = begin('jest');
    const answer = await runCLI(options, ...rest).finally(session.leave);
    for (const { testFilePath, testResults, testExecError } of answer.results.testResults) {
      if (testExecError) note(session, testFilePath, [WHOLE_FILE], 'failed');
      for (const { ancestorTitles, title, status, failing } of testResults) {
        const passed = failing ? 'expected_failure' : 'passed';
        const outcome = status === 'passed' ? passed : status === 'failed' ? status : 'skipped';
        note(session, testFilePath, [...ancestorTitles, title], outcome);
      }
    }
    session.tell(true);
    return answer;
  };
}

/** @param {Session} session @param {string} file @param {any} task @param {string[]} names */
function noteTask(session, file, task, names) {
  const state = task.result && task.result.state;
  if (!task.tasks) {
    const passed = task.fails ? 'expected_failure' : 'passed';
    note(session, file, names, state === 'pass' ? passed : state === 'fail' ? 'failed' : 'skipped');
  } else if (state === 'fail' && (task.result.errors || []).length) {
    note(session, file, [...names, WHOLE_FILE], 'failed');
  }
  for (const inner of task.tasks || []) noteTask(session, file, inner, [...names, inner.name]);
}

/** A reporter of ours would displace the project's, so this borrows what theirs are given.
 * @param {string} dist */
async function watchVitest(dist) {
  const load = (/** @type {string} */ name) => import(url.pathToFileURL(`${dist}/${name}.js`).href);
  let exported = await load('node');
  if (!exported.DefaultReporter) exported = { ...exported, ...await load('reporters') };
  const found = (/** @type {any} */ vitest) => {
    if (inSession || !vitest || !vitest.state) return;
    const session = begin('vitest');
    process.on('exit', () => {
      const files = vitest.state.getFiles();
      for (const file of files) noteTask(session, file.filepath, file, [file.projectName]);
      session.tell(!files.some((/** @type {any} */ it) => it.result && it.result.state === 'run'));
    });
  };
  for (const { prototype } of Object.values(exported).filter(Boolean)) {
    for (const name of ['onInit', 'sort'].filter((it) => prototype && prototype[it])) {
      const method = prototype[name];
      prototype[name] = function (/** @type {any[]} */ ...given) {
        found(name === 'sort' ? this.ctx : given[0]);
        return method.apply(this, given);
      };
    }
  }
}

/** Node's runner announces each result on a stream, whichever reporters read it. */
function watchNode() {
  /** @type {any} */
  const streams = require('stream').Readable.prototype;
  /** @type {string[]} */
  const names = [];
  /** @type {Session | undefined} */
  let session;
  let waiting = 0;
  const start = () => {
    const begun = begin('node');
    process.on('exit', () => begun.tell(waiting <= 0));
    return begun;
  };
  if (process.execArgv.includes('--test')) session = start();
  streams.emit = function (/** @type {unknown} */ type, /** @type {any} */ data) {
    if (typeof type === 'string' && type.startsWith('test:') && this.constructor.name === 'TestsStream') {
      if (!inSession) session = start();
      if (type === 'test:start') {
        names.splice(data.nesting, Infinity, data.name);
        waiting += 1;
      } else if (session && (type === 'test:pass' || type === 'test:fail')) {
        waiting -= 1;
        noteEvent(session, type === 'test:pass', data, names.slice(0, data.nesting));
      }
    }
    return Object.getPrototypeOf(streams).emit.apply(this, arguments);
  };
}

/** @param {Session} session @param {boolean} passed @param {any} data @param {string[]} around */
function noteEvent(session, passed, data, around) {
  const file = String(data.file).startsWith('file:') ? url.fileURLToPath(data.file) : data.file || '';
  if (data.details && data.details.type === 'suite') return;
  const failed = data.todo ? 'expected_failure' : 'failed';
  const outcome = data.skip || (data.todo && passed) ? 'skipped' : passed ? 'passed' : failed;
  note(session, file, [...around, path.resolve(data.name) === file ? WHOLE_FILE : data.name], outcome);
}

if (require('worker_threads').isMainThread) {
  /** @type {any} */
  const modules = require('module');
  const load = modules._load;
  modules._load = function (/** @type {string} */ request) {
    const loaded = load.apply(this, arguments);
    if (request !== '@jest/core' || !loaded.runCLI) return loaded;
    return Object.create(loaded, { runCLI: { value: watchJest(loaded.runCLI), enumerable: true } });
  };
  if (/[/]vitest(\.mjs)?$/.test(process.argv[1] || '')) {
    Promise.resolve(process.argv[1])
      .then((main) => watchVitest(path.join(realpathSync(main), '../dist')))
      .catch(() => { /* omac then reads the output. */ });
  } else {
    watchNode();
  }
}
