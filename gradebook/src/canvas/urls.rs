//! Addresses on a Canvas site: its API, an assignment, and a list's next page.

use url::{Host, Url};

/// The API's address, from the site's or from that of any course page on it.
pub fn api_root(address: &str) -> Result<Url, &'static str> {
    let address = if address.contains("://") { address.to_owned() } else { format!("https://{address}") };
    let mut url = Url::parse(&address).map_err(|_| "is no web address: write it like https://canvas.example.edu")?;
    if !is_private(&url) {
        return Err("must start with https://, or the token would travel unencrypted");
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must have no user name or password");
    }
    let mut site = url.path();
    for start_of_page in ["/api/v1", "/courses"] {
        if let Some((before, _)) = site.split_once(start_of_page) {
            site = before;
        }
    }
    url.set_path(&format!("{}/api/v1/", site.trim_end_matches('/')));
    url.set_query(None);
    url.set_fragment(None);
    Ok(url)
}

/// What is sent there is encrypted, or stays on this machine.
pub fn is_private(url: &Url) -> bool {
    let is_local = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    url.scheme() == "https" || (url.scheme() == "http" && is_local)
}

/// Relative to the API's address.
pub fn assignment_path(course: u64, assignment: u64) -> String {
    format!("courses/{course}/assignments/{assignment}")
}

/// The next page in a `Link` header, such as `<a>; rel="current", <b>; rel="next"`.
pub fn next_link(header: &str) -> Option<&str> {
    // A link may have commas in it, so the header is cut at its brackets.
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    let (link, _) = links.find(|(_, parameters)| parameters.split([';', ',']).any(is_rel_next))?;
    Some(link)
}

fn is_rel_next(parameter: &str) -> bool {
    let Some((key, value)) = parameter.split_once('=') else { return false };
    key.trim().eq_ignore_ascii_case("rel") && value.split(['"', ' ']).any(|word| word.eq_ignore_ascii_case("next"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_address_on_the_site_leads_to_its_api() {
        for address in
            ["x.example", "https://x.example/", "https://x.example/api/v1", "https://x.example/courses/7?a#b"]
        {
            assert_eq!(api_root(address).unwrap().as_str(), "https://x.example/api/v1/");
        }
    }

    #[test]
    fn plain_http_is_for_this_machine_alone() {
        assert!(api_root("http://127.0.0.1:8000").is_ok() && api_root("http://[::1]").is_ok());
        for address in
            ["http://x.example", "http://localhost.x.example", "ftp://localhost", "https://a:b@x.example", ""]
        {
            assert!(api_root(address).is_err(), "{address}");
        }
    }

    #[test]
    fn the_next_link_is_found_among_the_others() {
        assert_eq!(
            next_link(r#"<a?rel=next>; rel="current",<b?ids=1,2>; REL=next, <c>; rel="last""#),
            Some("b?ids=1,2")
        );
        assert_eq!(next_link(r#"<a>; rel="first",<a>; rel="current""#), None);
    }
}
