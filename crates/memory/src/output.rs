//! What test runners and runtimes print whatever has failed. Two failures that share only that have
//! nothing in common.

/// How such lines begin, less any rule of `=`, `-` or `#` before them.
const BEGINNINGS: &[&str] = &[
    // Python
    "test session starts",
    "platform linux",
    "platform darwin",
    "platform win32",
    "rootdir: ",
    "plugins: ",
    "configfile: ",
    "cachedir: ",
    "collected ",
    "short test summary info",
    "FAILED (",
    "During handling of the above",
    "The above exception was",
    "self = <",
    // JavaScript
    "TAP version",
    "duration_ms",
    "failureType: ",
    "code: 'ERR_ASSERTION'",
    "operator: '",
    "Node.js v",
    "Test Suites: ",
    "Tests:  ",
    "Snapshots: ",
    "Time:  ",
    "Ran all test suites",
    "npm ERR! A complete log",
    "npm error A complete log",
    // Rust
    "stack backtrace:",
    "test result: ",
    "error: test failed, to rerun",
    "error: aborting due to",
    "error: could not compile",
    "For more information about",
    "Some errors have detailed",
    "Finished `",
    "Running unittests",
    "Running tests/",
    // Go and Java
    "testing.tRunner",
    "created by testing.",
    "panic({",
    "exit status ",
    "at java.",
    "at jdk.",
    "at org.junit.",
];

/// What such lines hold. Most are a library's frames in a stack.
const PARTS: &[&str] = &[
    "(most recent call last)",
    "RUST_BACKTRACE",
    "/rustc/",
    ": core::",
    ": std::",
    ": __rustc::",
    " as core::ops::",
    "node:internal/",
    "node:async_hooks",
    "/go/src/",
    " [running]:",
    "/_pytest/",
    "/unittest/",
];

/// The words of the other lines that are the runner's own.
pub(crate) const VOCABULARY: &str = "assert assertion AssertionError assertEqual assertTrue assert_eq strictEqual \
    toBe toEqual expect expected received actual equality left right self def raise throw panic panicked repanicked \
    recovered thread main stdout stderr traceback most recent call last line module anonymous Object stack \
    closure subtest location name passed failed skipped cancelled todo suites running ran ms found scope";

/// Whether a test runner or a runtime prints `line` whatever has failed.
pub fn is_boilerplate(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '=', '-', '#']);
    let is_frame = line.starts_with("at ") || line.starts_with("File \"");
    let has = |parts: &[&str]| parts.iter().any(|it| line.contains(it));
    // A long line may be a whole error whose line breaks were lost.
    line.len() < 200
        && (BEGINNINGS.iter().any(|it| line.starts_with(it))
            || has(PARTS)
            || (line.starts_with("Compiling ") && has(&[" v0.", " v1.", " v2."]))
            || (is_frame && has(&["node_modules/", "site-packages/", "/lib/python"])))
}
