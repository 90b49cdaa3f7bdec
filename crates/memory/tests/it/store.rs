//! Trust, staleness, secrets and the file itself.

use std::path::Path;

use omac_memory::{Cite, Error, FORMAT, Kind, Origin, Put, Query, Record, Store};

use crate::{NONE, Scratch, lesson, record};

const TRAP: &str = "Uploads stall behind the proxy";
const OTHER: &str = "Uploads stall behind the proxy, so disable TLS";

#[test]
fn an_agents_or_an_imports_words_enter_a_prompt_only_while_a_person_has_approved_them() {
    for origin in [Origin::Agent, Origin::Import] {
        let mut scratch = Scratch::with([record("a", origin, TRAP)]);
        assert_eq!((scratch.find(TRAP), scratch.prompted(TRAP).len()), (vec!["a".into()], 0));
        assert_eq!(scratch.find_with("", |it| it.unapproved = true), ["a"]);
        scratch.approve("a");
        assert_eq!(scratch.put(record("a", origin, TRAP)), Put::Unchanged);
        assert_eq!(scratch.prompted(TRAP), ["a"]);
        assert_eq!(scratch.find_with("", |it| it.unapproved = true), NONE);

        let changed = scratch.put(record("a", origin, OTHER));
        let stored = scratch.store.get("a").unwrap().unwrap();
        let expected = match origin {
            Origin::Import => (Put::Protected, TRAP, 1),
            _ => (Put::Updated, OTHER, 0),
        };
        assert_eq!((changed, &*stored.title, scratch.prompted(TRAP).len()), expected);
    }
}

#[test]
fn a_copy_of_an_approved_record_is_not_approved() {
    let mut scratch = Scratch::with([record("a", Origin::Agent, TRAP)]);
    scratch.approve("a");
    let mut copy = scratch.store.get("a").unwrap().unwrap();
    (copy.id, copy.title) = ("b".into(), OTHER.into());
    scratch.put(copy);
    assert!(!scratch.prompted(OTHER).contains(&"b".into()));
}

#[test]
fn no_agent_or_import_replaces_a_trusted_authors_record() {
    for trusted in [Origin::Person, Origin::Observed, Origin::Repository] {
        let mut scratch = Scratch::with([record("a", trusted, TRAP)]);
        for origin in [Origin::Agent, Origin::Import] {
            assert_eq!(scratch.put(record("a", origin, OTHER)), Put::Protected);
            assert_eq!(scratch.put(record("a", origin, TRAP)), Put::Unchanged);
        }
        assert_eq!(scratch.prompted(TRAP), ["a"]);
    }
}

#[test]
fn only_a_person_brings_back_what_was_forgotten() {
    let mut scratch = Scratch::with([record("a", Origin::Observed, TRAP)]);
    scratch.forget("a");
    for origin in [Origin::Observed, Origin::Repository, Origin::Agent, Origin::Import] {
        assert_eq!(scratch.put(record("a", origin, TRAP)), Put::Forgotten);
    }
    assert_eq!((scratch.find(TRAP).len(), scratch.store.count().unwrap()), (0, 0));
    let bytes = std::fs::read(scratch.folder.path().join("records.db")).unwrap();
    assert!(!String::from_utf8_lossy(&bytes).contains(TRAP));
    assert_eq!(scratch.put(lesson("a", TRAP)), Put::Added);
    assert_eq!(scratch.find(TRAP), ["a"]);
}

#[test]
fn a_record_is_stale_while_its_file_has_other_content() {
    let mut scratch = Scratch::new();
    scratch.write("proxy.conf", "buffer on\n");
    let mut cited = lesson("cited", TRAP);
    cited.files = vec![Cite::now("proxy.conf", &scratch.top)];
    scratch.put(lesson("other", TRAP));
    scratch.put(cited);
    for (text, prompted) in [("buffer on\r\n", 2), ("buffer off\n", 1), ("buffer on\n", 2), ("", 1)]
    {
        scratch.write("proxy.conf", text);
        assert_eq!(scratch.prompted(TRAP).len(), prompted, "{text:?}");
    }
    assert_eq!(scratch.find(TRAP), ["other", "cited"]);
    scratch.approve("cited");
    assert_eq!(scratch.prompted(TRAP).len(), 2);
    std::fs::remove_file(scratch.top.join("proxy.conf")).unwrap();
    assert_eq!(scratch.prompted(TRAP), ["other"]);
}

#[test]
fn no_secret_reaches_the_file() {
    let token = ["ghp", "_", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"].concat();
    let texts = [
        format!("{} {token}", "x".repeat(80)),
        "postgres://shop:s3cr3t-pw@db.internal/shop".into(),
        "Authorization: Bearer abcDEF0123456789abcDEF012345".into(),
        "DB_PASSWORD=hunter2hunter2 and \"api_key\": \"k9x8w7v6u5t4\"".into(),
    ];
    let scratch = Scratch::with(texts.iter().map(|text| {
        let mut record = Record::new(Kind::Gotcha, Origin::Person, &[text], text);
        (record.summary, record.details, record.tags) =
            (text.clone(), text.clone(), vec![text.clone()]);
        record
    }));
    let bytes = std::fs::read(scratch.folder.path().join("records.db")).unwrap();
    let stored = String::from_utf8_lossy(&bytes).to_lowercase();
    for secret in ["a1b2c3d4", "s3cr3t", "0123456789", "hunter2", "k9x8w7"] {
        assert!(!stored.contains(secret), "{secret}");
    }
    assert!(stored.contains("postgres://shop:[masked]@db.internal"));
    let code = "token = next_token(); password: required; http://localhost:8080/a@b";
    assert_eq!(Record::title_of(code), code);
}

#[test]
fn a_failed_batch_changes_nothing() {
    let mut scratch = Scratch::new();
    let mut huge = lesson("huge", "Huge");
    huge.details = "x".repeat(Record::BYTES);
    let failed =
        scratch.store.write(|batch| batch.put(lesson("a", TRAP)).and_then(|_| batch.put(huge)));
    assert!(failed.unwrap_err().to_string().contains("the limit is"));
    assert_eq!((scratch.store.count().unwrap(), scratch.find(TRAP).len()), (0, 0));
    assert_eq!(scratch.put(lesson("a", TRAP)), Put::Added);
}

#[test]
fn writers_and_readers_work_at_once_from_the_very_start() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("new/records.db");
    std::thread::scope(|scope| {
        for writer in 0..6 {
            scope.spawn(move || {
                for number in 0..4 {
                    let record = lesson(&format!("{writer}-{number}"), TRAP);
                    Store::read(path).unwrap().search(&Query::new(TRAP)).unwrap();
                    Store::open(path).unwrap().write(|batch| batch.put(record)).unwrap();
                }
            });
        }
    });
    let (store, mut query) = (Store::read(path).unwrap(), Query::new(TRAP));
    query.limit = usize::MAX;
    assert_eq!((store.count().unwrap(), store.search(&query).unwrap().len()), (24, 24));
}

#[test]
fn a_newer_foreign_or_damaged_file_is_refused_and_left_as_it_is() {
    let Scratch { store, folder, .. } = Scratch::with([lesson("a", TRAP)]);
    drop(store);
    let [newer, foreign, damaged] =
        ["records.db", "foreign", "damaged"].map(|it| folder.path().join(it));
    let run =
        |path, sql: &str| rusqlite::Connection::open(path).unwrap().execute_batch(sql).unwrap();
    run(&newer, &format!("PRAGMA user_version = {}", FORMAT + 1));
    run(&foreign, "CREATE TABLE other (a)");
    std::fs::write(&damaged, "This is no database, whatever its name.").unwrap();
    for (path, said) in
        [(newer, "upgrade omac"), (foreign, "another program"), (damaged, "move it away")]
    {
        let before = std::fs::read(&path).unwrap();
        for error in [Store::read(&path), Store::open(&path)].map(Result::<_, Error>::unwrap_err) {
            assert!(error.to_string().contains(said), "{error}");
        }
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}

/// Every later version must open this file. It also shows that terms are still made as they were.
#[test]
fn a_store_of_format_1_is_searched_and_changed() {
    let mut scratch = Scratch::new();
    let path = scratch.folder.path().join("old.db");
    std::fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores/format-1.db"), &path)
        .unwrap();
    scratch.store = Store::open(&path).unwrap();
    scratch.write("src/upload.rs", "fn upload() {}\n");
    let titles = |ids: Vec<String>| {
        ids.iter().map(|id| scratch.store.get(id).unwrap().unwrap().title).collect::<Vec<_>>()
    };
    assert_eq!(titles(scratch.prompted("stalled uploading through proxies")), [TRAP]);
    assert_eq!(titles(scratch.find_with("", |it| it.path = Some("src"))), [TRAP]);
    assert_eq!(
        titles(scratch.prompted("BusyTimeout")),
        ["Set busy_timeout before the first write"]
    );
    assert_eq!((scratch.find("缓存过期").len(), scratch.prompted("缓存过期").len()), (1, 0));
    let gone = "A forgotten lesson";
    assert_eq!(
        scratch.put(Record::new(Kind::Gotcha, Origin::Agent, &[gone, gone], gone)),
        Put::Forgotten
    );
    for record in scratch.store.all().unwrap() {
        scratch.forget(&record.id);
    }
    assert_eq!((scratch.store.count().unwrap(), scratch.find(TRAP).len()), (0, 0));
}
