//! What a report of defects must be, beyond its schema.

use crate::{Defect, MAX_DEFECTS, Reproduction};

const MAX_ANCHORS: usize = 8;
const MAX_LOCATIONS: usize = 6;
const MAX_TEXT_CHARS: usize = 1000;
/// A reproduction can use no file of its reporter's, so it may be a whole script.
const MAX_COMMAND_CHARS: usize = 8000;

/// Every way in which `defects` leave something out or pass a limit. None means valid.
pub fn defect_faults(defects: &[Defect]) -> Vec<String> {
    let mut faults = Vec::new();
    if defects.len() > MAX_DEFECTS {
        faults.push(format!("defects: report at most {MAX_DEFECTS}"));
    }
    for (at, defect) in defects.iter().enumerate() {
        let mut tell = |key: &str, fault: &str| faults.push(format!("defects/{at}/{key}: {fault}"));
        let Defect { suspected_node, expected, observed, anchors, locations, .. } = defect;
        let needed =
            [("suspected_node", suspected_node), ("expected", expected), ("observed", observed)];
        for (key, _) in needed.iter().filter(|(_, text)| text.trim().is_empty()) {
            tell(key, "must not be missing or blank");
        }
        let lists = [("anchors", anchors, MAX_ANCHORS), ("locations", locations, MAX_LOCATIONS)];
        for (key, _, most) in lists.iter().filter(|(_, list, most)| list.len() > *most) {
            tell(key, &format!("give at most {most}"));
        }
        let listed = lists.iter().flat_map(|(key, list, _)| list.iter().map(|text| (*key, text)));
        let texts =
            listed.chain(needed).chain(defect.design_ref.iter().map(|it| ("design_ref", it)));
        for (key, _) in texts.filter(|(_, text)| text.chars().count() > MAX_TEXT_CHARS) {
            tell(key, &format!("must be at most {MAX_TEXT_CHARS} characters"));
        }
        defect.repro.iter().filter_map(repro_fault).for_each(|fault| tell("repro", &fault));
    }
    faults
}

pub(super) fn repro_fault(Reproduction { command, exit_code }: &Reproduction) -> Option<String> {
    if command.trim().is_empty() || command.contains('\0') {
        Some("needs a shell command".into())
    } else if command.chars().count() > MAX_COMMAND_CHARS {
        Some(format!("its command must be at most {MAX_COMMAND_CHARS} characters"))
    } else {
        (*exit_code == Some(0)).then(|| "its command must fail while the defect is there".into())
    }
}
