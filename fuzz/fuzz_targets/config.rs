//! A config file. Each of its first few lines of the form `#! key=value` is then set in it.

#![no_main]

use std::path::Path;

use omac_fuzz::{accepted, assert_printable, from_windows};
use omac_manifest::{Config, ConfigFile};
use serde_json::Value;

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    omac_fuzz::mutate(data, size, most, seed)
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let path = Path::new("config.yaml");
    if let Some((config, notices)) = accepted(Config::parse(text, path)) {
        assert_printable(&notices.to_string());
        if let Some(saved) = from_windows(text) {
            assert_eq!(Config::parse(&saved, path).unwrap().0, config);
        }
    }
    let mut file = ConfigFile::new(path, text.into());
    let settings = text.lines().filter_map(|line| line.strip_prefix("#! ")?.split_once('='));
    settings.take(3).for_each(|(key, value)| set(&mut file, key, &value.replace("\\n", "\n")));
});

fn set(file: &mut ConfigFile, key: &str, value: &str) {
    let before = file.clone();
    if accepted(file.set(key, value)).is_none() {
        return assert_eq!(file.text(), before.text(), "a refusal changed the file");
    }
    if !key.contains(['\\', '\0']) {
        assert_eq!(beside(key, file), beside(key, &before), "another key changed");
    }
    let mut again = file.clone();
    again.set(key, value).unwrap();
    assert_eq!(again.text(), file.text(), "setting it twice differs from once");
}

/// The entries of every map on the way to `key`, less those that lead there.
fn beside(key: &str, file: &ConfigFile) -> Vec<(String, Value)> {
    let (mut value, mut entries) = (file.get(None).unwrap().unwrap_or_default(), Vec::new());
    for name in key.split('.') {
        let Value::Object(mut map) = value else { break };
        value = map.shift_remove(name).unwrap_or_default();
        entries.extend(map);
    }
    entries
}
