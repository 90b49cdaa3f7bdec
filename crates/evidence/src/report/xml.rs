//! JUnit and Cobertura reports.

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Coverage, Outcome, Part, Place, REPORT_BYTES, Runner};

fn reader(bytes: &[u8]) -> Option<Reader<&[u8]>> {
    let mut reader = Reader::from_reader(bytes);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    (bytes.len() <= REPORT_BYTES).then_some(reader)
}

/// The first element, if it has one of these names.
fn root<'a>(reader: &mut Reader<&'a [u8]>, names: &[&str]) -> Option<BytesStart<'a>> {
    loop {
        match reader.read_event().ok()? {
            Event::Start(root) => {
                return names.contains(&root.local_name().as_ref()).then_some(root);
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Option<String> {
    let found = element.try_get_attribute(name).ok()??;
    let value = found.normalized_value(XmlVersion::Implicit1_0).unwrap_or(found.value);
    (!value.is_empty()).then(|| value.into_owned())
}

/// The tests of a JUnit report. One that breaks off has not ended.
pub fn read_junit(bytes: &[u8]) -> Option<Part> {
    // Tests' output finds its way into reports as it is.
    let text = String::from_utf8_lossy(bytes.get(..=REPORT_BYTES).unwrap_or(bytes));
    let mut reader = reader(text.as_bytes())?;
    root(&mut reader, &["testsuites", "testsuite"])?;
    let (mut part, mut depth, mut case_depth) = (Part::new(Runner::Junit), 1usize, None);
    while depth > 0 {
        match reader.read_event() {
            Ok(Event::Start(element)) => {
                if element.local_name().as_ref() == "testcase" {
                    add_case(&mut part, &element);
                    case_depth = Some(depth + 1);
                } else if let Some(case) =
                    part.cases.last_mut().filter(|_| case_depth == Some(depth))
                {
                    case.outcome = told(&element, case.outcome);
                }
                depth += 1;
            }
            Ok(Event::End(_)) => {
                case_depth.take_if(|at| *at == depth);
                depth -= 1;
            }
            Ok(Event::Eof) | Err(_) => return Some(part),
            Ok(_) => {}
        }
    }
    Some(Part { ended: true, ..part })
}

fn add_case(part: &mut Part, element: &BytesStart<'_>) {
    let mut names: Vec<_> =
        ["classname", "name"].iter().filter_map(|name| attribute(element, name)).collect();
    names.dedup();
    let outcome = match attribute(element, "status").as_deref() {
        Some("notrun" | "disabled" | "skipped") => Outcome::Skipped,
        _ => Outcome::Passed,
    };
    part.add(attribute(element, "file").map(Place::File), &names.join("."), outcome);
}

/// A case's outcome, given one more of the elements in it.
fn told(element: &BytesStart<'_>, so_far: Outcome) -> Outcome {
    match element.local_name().as_ref() {
        "failure" | "error" => Outcome::Failed,
        "skipped" if so_far == Outcome::Failed => so_far,
        "skipped" if attribute(element, "type").is_some_and(|it| it.ends_with("xfail")) => {
            Outcome::ExpectedFailure
        }
        "skipped" => Outcome::Skipped,
        _ => so_far,
    }
}

/// The line coverage of a Cobertura report.
pub fn read_cobertura(bytes: &[u8]) -> Option<Coverage> {
    let root = root(&mut reader(bytes)?, &["coverage"])?;
    let number = |name| attribute(&root, name)?.trim().parse::<f64>().ok();
    match number("lines-covered").zip(number("lines-valid")) {
        Some((covered, lines)) => Coverage::new(covered as u64, lines as u64),
        // Old writers give the rate alone.
        None => Coverage::new((number("line-rate")? * 1e4).round() as u64, 10_000),
    }
}
