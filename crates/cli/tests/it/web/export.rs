//! `omac web --export`.

use serde_json::Value;

use super::{CREDENTIAL, stopped};
use crate::harness::{MANIFEST, Scratch, nodes};

/// The answers that a page carries.
fn data(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"id="data">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn the_page_holds_the_delivery_that_ran_last_and_nothing_else() {
    let scratch = stopped();
    scratch.write(".omac/other.yaml", nodes("unrelated"));
    scratch.omac("memory add 'A private lesson'").exits(0);
    scratch.write("docs/README.md", "");
    scratch.call("web --export page.html").dir("docs").run().exits(0).says(MANIFEST);
    let page = scratch.read("docs/page.html");
    let data = data(&page);
    assert_eq!(data["board"]["summary"]["progress"]["done"], 1);
    assert!(data["node/b"]["attempts"][1]["diff"].as_str().unwrap().contains("+draft 2"));
    assert!(page.contains("Working on b") && page.contains("connect-src 'none'"));
    for private in [CREDENTIAL, "unrelated", "private lesson", scratch.root.to_str().unwrap()] {
        assert!(!page.contains(private), "{private} is in {data}");
    }

    let piped = scratch.sh("omac web .omac/other.yaml --export /dev/stdout | cat").exits(0).stdout;
    assert!(piped.ends_with("</html>\n") && piped.contains("unrelated"));
}

#[test]
fn an_export_needs_a_delivery_and_replaces_none_of_its_files() {
    let scratch = Scratch::new();
    scratch.omac("web --export page.html").exits(5).says("there is no delivery");
    scratch.manifest(&nodes("a"));
    scratch.team("true", None, "");
    for file in [MANIFEST, ".git/config"] {
        let before = scratch.read(file);
        scratch.omac(&format!("web --export {file}")).exits(5).says("would replace");
        assert_eq!(scratch.read(file), before);
    }
    scratch.omac("web --export README.md/page.html").exits(1).says("cannot write");
}
