//! Which repository a URL is about.

use gix::bstr::ByteSlice;

/// How forges spell a pull request after the repository's path, and where they keep its head.
const REQUESTS: [(&str, &str); 4] = [
    ("/pull/", "pull"),
    ("/pulls/", "pull"),
    ("/-/merge_requests/", "merge-requests"),
    ("/merge_requests/", "merge-requests"),
];

/// The host of `url` and its path there, such as `github.com` and `owner/name`, unless it is a folder.
pub fn location_of(url: &str) -> Option<(String, String)> {
    let url = gix::url::parse(url.as_bytes().as_bstr()).ok()?;
    let path = url.path.to_str().ok()?.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    Some((url.host()?.to_ascii_lowercase(), path.to_owned()))
}

/// Whether two locations are one repository, by whichever protocol.
pub fn is_same_location(one: &(String, String), other: &(String, String)) -> bool {
    let host = |it: &'_ (String, String)| it.0.trim_start_matches("ssh.").to_owned();
    host(one) == host(other) && one.1.eq_ignore_ascii_case(&other.1)
}

/// The ref with the head of the pull request at `url`, if that is one of the repository at
/// `location`.
pub fn pull_ref(location: Option<&(String, String)>, url: &str) -> Option<String> {
    // The project's commands get the URL, and one of them may hand it to a shell of its own.
    let is_inert = |c: char| c.is_ascii_alphanumeric() || "-._~:/?#=%".contains(c);
    let is_plain = url.starts_with("http") && url.chars().all(is_inert);
    let (host, path) = location_of(url.split(['?', '#']).next()?).filter(|_| is_plain)?;
    REQUESTS.iter().find_map(|(infix, refs)| {
        let (repository, rest) = path.rsplit_once(infix)?;
        let number: u64 = rest.split('/').next()?.parse().ok()?;
        let is_ours = is_same_location(location?, &(host.clone(), repository.into()));
        is_ours.then(|| format!("refs/{refs}/{number}/head"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pull_request_must_be_the_repositorys_own() {
        let ours = location_of("git@example.com:Team/app.git");
        for (url, name) in [
            ("https://example.com/team/app/pull/7", Some("refs/pull/7/head")),
            ("https://example.com/team/app/pull/7/files#top", Some("refs/pull/7/head")),
            ("https://example.com/team/app/-/merge_requests/7", Some("refs/merge-requests/7/head")),
            ("https://example.com/team/app2/pull/7", None),
            ("https://example.org/team/app/pull/7", None),
            ("https://example.com/team/app/pull/7;ls", None),
            ("https://example.com/team/app/pull/7/ x", None),
            ("--help", None),
        ] {
            assert_eq!(pull_ref(ours.as_ref(), url).as_deref(), name, "{url}");
        }
    }
}
