//! Uploaded files.

use regex::bytes::Regex;
use serde_json::{Value, json};

use super::routes::Call;
use super::world::{Answer, World, find, having, items, ok, require, text};
use crate::multica::Response;

impl World {
    /// Sets `field` on those of these uploads that lack it and belong to `issue`, and skips the rest.
    pub fn attach(&mut self, ids: &Value, field: &str, to: &Value, issue: &Value) {
        for file in self.attachments.iter_mut().filter(|file| items(ids).contains(&file["id"])) {
            if file[field].is_null() && file["issue_id"] == *issue {
                file[field] = to.clone();
            }
        }
    }
}

/// The name, file name and content of each part of a form.
fn parts<'a>(kind: &str, body: &'a [u8]) -> Vec<(String, String, &'a [u8])> {
    let boundary = kind.split_once("boundary=").unwrap_or_default().1.trim_matches('"');
    let divider = Regex::new(&format!("(^|\r\n)--{}", regex::escape(boundary))).unwrap();
    let head = r#"(?i-u)^\r\n(?:.+\r\n)*?content-disposition: *form-data; *name="([^"]*)"(?:; *filename="([^"]*)")?\r\n(?:.+\r\n)*?\r\n"#;
    let head = Regex::new(head).unwrap();
    let part = |part: &'a [u8]| {
        let found = head.captures(part)?;
        let word = |at| found.get(at).map(|it| String::from_utf8_lossy(it.as_bytes()).into());
        Some((word(1)?, word(2).unwrap_or_default(), &part[found.get(0)?.end()..]))
    };
    divider.split(body).filter_map(part).collect()
}

pub fn upload(world: &mut World, Call { request, actor, .. }: &Call) -> Answer {
    require(request.body.len() <= 100 << 20, "file too large or invalid multipart form")?;
    let mut record = world.record(json!({
        "issue_id": null, "comment_id": null, "uploader_type": actor.kind, "uploader_id": actor.id,
    }));
    let (id, mut file) = (text(&record["id"]).to_owned(), None);
    let kind = request.header("content-type").unwrap_or_default();
    for (name, filename, content) in parts(kind, &request.body) {
        match &*name {
            "file" if !filename.is_empty() => file = Some((filename, content)),
            "issue_id" | "comment_id" => record[name] = String::from_utf8_lossy(content).into(),
            _ => world.violations.push(format!("POST /api/upload-file: unknown part {name}")),
        }
    }
    let (filename, content) = file.ok_or_else(|| Response::error(400, "missing file field"))?;
    let issue = record["issue_id"].as_str().map(|id| find(&world.issues, id, "")).transpose();
    let issue = issue.map_err(|_| Response::error(403, "invalid issue_id"))?;
    record["content_type"] = match std::str::from_utf8(content) {
        _ if filename.ends_with(".json") => "application/json",
        Ok(text) if !text.contains('\0') => "text/plain; charset=utf-8",
        _ => "application/octet-stream",
    }
    .into();
    record["filename"] = filename.into();
    record["size_bytes"] = content.len().into();
    record["download_url"] = format!("/api/attachments/{id}/download").into();
    world.files.insert(id, content.into());
    world.attachments.push(record.clone());
    if let Some(issue) = issue {
        let event = json!({"issue_id": record["issue_id"], "issue_revision": world.revise(issue)});
        world.emit("issue_attachments:changed", actor, event);
    }
    ok(record)
}

pub fn list(world: &mut World, call: &Call) -> Answer {
    ok(having(&world.attachments, "issue_id", &world.issues[world.issue(call.ids[0])?]["id"]))
}

pub fn get(world: &mut World, call: &Call) -> Answer {
    ok(world.attachments[find(&world.attachments, call.ids[0], "attachment")?].clone())
}

pub fn download(world: &mut World, call: &Call) -> Answer {
    let record = &world.attachments[find(&world.attachments, call.ids[0], "attachment")?];
    let (kind, body) = (text(&record["content_type"]).into(), world.files[call.ids[0]].clone());
    Ok(Response { status: 200, kind, body })
}

pub fn content(world: &mut World, call: &Call) -> Answer {
    match download(world, call)? {
        it if it.kind == "application/octet-stream" => Err(Response::error(415, "not text")),
        it if it.body.len() > 2 << 20 => Err(Response::error(413, "file too large to preview")),
        it => Ok(Response { body: it.body, ..Response::plain(200, "") }),
    }
}

pub fn delete(world: &mut World, call: &Call) -> Answer {
    world.attachments.remove(find(&world.attachments, call.ids[0], "attachment")?);
    Ok(Response::plain(204, ""))
}
