//! Whose signature counts, and who can read the key.

use std::os::unix::fs::PermissionsExt;

use omac_runtime::receipt::SecretKey;

use super::{KEY_FILE, delivered, export, file, forge, own_key, verify};
use crate::harness::Scratch;
use crate::harness::agents::WRITE;

#[test]
fn a_stranger_with_a_clone_needs_to_be_given_the_key() {
    let (author, stranger) = (delivered("a b:a"), Scratch::without_repository());
    stranger.git(&format!("clone -q --no-local {} .", author.repo.display()));
    stranger.write(file(&stranger), format!("\u{feff}{}\r\n", author.read(file(&author)).trim()));
    verify(&stranger, "").exits(5).says("no trusted key");
    let key = own_key(&author).to_string();
    verify(&stranger, &format!("--key {key} --rerun")).exits(0).says("2 commands passed");

    let pem = author.omac("receipt key --pem").exits(0).stdout;
    stranger.write("author.pem", format!("\u{feff}{}", pem.replace('\n', "\r\n")));
    verify(&stranger, "--key author.pem").exits(0);
    verify(&stranger, "--key README.md").exits(5).says("no Ed25519 public key");
    stranger.call("receipt verify").args([&file(&stranger), "--key", &pem]).run().exits(0);
    let secret = author.home.join(KEY_FILE);
    verify(&stranger, &format!("--key {}", secret.display())).exits(5).says("is a private key");
    for entry in [&key, "author.pem", &format!("'{pem}'").replace('\n', "\n  ")] {
        stranger.config(&format!("trusted_keys: [{entry}]"));
        verify(&stranger, "").exits(0).says(&key);
    }
}

#[test]
fn another_key_does_not_count_and_nothing_of_its_receipt_is_run() {
    let scratch = delivered("a");
    let text = scratch.read(file(&scratch));
    scratch.write(file(&scratch), text.replacen("\"payload\":\"ey", "\"payload\":\"ez", 1));
    verify(&scratch, "").exits(5).says("changed since it was signed");

    scratch.write(file(&scratch), text);
    let other = SecretKey::from_seed(&[7; 32]);
    let key = other.public();
    forge(&scratch, Some(other), |it| {
        let closing = it.branches[0].closing.as_mut().unwrap();
        closing.results[0].result.command = r#"touch "$NOTES/ran""#.into();
    });
    verify(&scratch, "--rerun").exits(5).says("no trusted key");
    assert!(!scratch.notes.join("ran").exists());
    verify(&scratch, &format!("--rerun --key {key}")).exits(0);
    assert!(scratch.notes.join("ran").exists());
}

#[test]
fn a_key_that_is_made_during_a_run_is_hidden_from_its_agents_and_checks() {
    let look = |who| format!(r#"cat "$HOME/plain" "$HOME/{KEY_FILE}" > "$NOTES/{who}" || true"#);
    let worker = format!("pause ada; {}; {WRITE}", look("agent"));
    let scratch =
        Scratch::delivering("a", &worker, None, &format!("checks: ['{}']", look("check")));
    scratch.write(scratch.home.join("plain"), "plain");
    let run = scratch.call("dag run .omac/feature.yaml").spawn();
    scratch.await_note("ada.waiting");
    assert_eq!(export(&scratch)["nodes"][0]["agents"][0]["outcome"], "running");
    scratch.write(scratch.notes.join("ada.go"), "");
    run.wait().exits(0);
    assert_eq!((scratch.note("agent"), scratch.note("check")), ("plain".into(), "plain".into()));

    let key = scratch.home.join(KEY_FILE);
    assert!(scratch.read(&key).contains("PRIVATE KEY"));
    assert_eq!(key.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn one_key_is_made_and_a_damaged_one_is_never_replaced() {
    let scratch = Scratch::without_repository();
    let racing: Vec<_> = (0..4).map(|_| scratch.call("receipt key").spawn()).collect();
    let keys: Vec<_> = racing.into_iter().map(|it| it.wait().exits(0).stdout).collect();
    assert!(keys.iter().all(|key| *key == keys[0]));

    scratch.write(scratch.home.join(KEY_FILE), "half a key");
    scratch.omac("receipt key").exits(5).says("restore it");
    assert_eq!(scratch.read(scratch.home.join(KEY_FILE)), "half a key");
}
