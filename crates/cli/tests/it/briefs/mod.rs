//! `omac memory brief` and `ingest`, and the brief in workers' prompts.

mod docs;
mod files;
mod history;
mod records;
mod transcripts;
mod workers;

use serde_json::Value;

use crate::harness::Scratch;

const CLIENT: &str = "class Gateway:
    def charge(self, card):
        return self.post(card)

    def retry(self, request):
        # Exponential backoff between attempts.
        return self.post(request)
";

/// A small shop, committed.
fn shop() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("shop/client.py", CLIENT);
    scratch.write(
        "shop/basket.py",
        "def total(items):\n    return sum(item.price for item in items)\n",
    );
    scratch.write("shop/login.py", "def sign_in(name):\n    \"\"\"校验用户密码并创建会话\"\"\"\n");
    scratch.write("tests/test_client.py", "def test_it():\n    assert True\n");
    scratch.commit("Open");
    scratch
}

fn brief(scratch: &Scratch, task: &str) -> Value {
    scratch.call("memory brief --output json").args([task]).run().exits(0).json()
}

/// The value of `key` in each item of a list.
fn each(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().into()).collect()
}

fn paths(scratch: &Scratch, task: &str) -> Vec<String> {
    each(&brief(scratch, task)["files"], "path")
}

fn ingest(scratch: &Scratch) -> Value {
    scratch.omac("memory ingest --output json").exits(0).json()
}

/// The stored records of a kind of source, by title.
fn stored(scratch: &Scratch, source: &str) -> Vec<omac_memory::Record> {
    let store = omac_memory::Store::read(&scratch.repo.join(".git/omac/memory/records.db"));
    let mut records = store.unwrap().all().unwrap();
    records.retain(|record| record.source.kind == source);
    records.sort_by(|a, b| a.title.cmp(&b.title));
    records
}

/// The same, as `kind: title`.
fn titles(scratch: &Scratch, source: &str) -> Vec<String> {
    stored(scratch, source).iter().map(|it| format!("{}: {}", it.kind, it.title)).collect()
}

/// Adds a record as a person, and gives its id.
fn add(scratch: &Scratch, line: &str) -> String {
    let before = stored(scratch, "manual");
    scratch.omac(&format!("memory add {line}")).exits(0);
    stored(scratch, "manual").into_iter().find(|it| !before.contains(it)).unwrap().id
}
