//! HTTP with Canvas: where the token may go, pages, throttling and errors.
//!
//! A message or a log line shows a URL only through [`Client::place`], and a reply only through [`Client::redact`].

use std::collections::HashSet;
use std::io::Read;
use std::time::Duration;

use sealmark_formats::stage_exe::{TOKEN_VARIABLE, VERSION};
use sealmark_formats::terminal::say_one_line;
use serde::de::{DeserializeOwned, IgnoredAny};
use tracing::debug;
use ureq::Agent;
use ureq::http::{HeaderMap, Method, Request};
use url::Url;

use super::api::error_text;
use super::urls::{api_root, next_link};
use crate::error::{CanvasError, Error, Result};
use crate::wording::shorten;

/// The most that one reply or one file may have.
const MAX_BYTES: u64 = 256 << 20;
const MAX_PAGES: usize = 10_000;
const MAX_ERROR_CHARS: usize = 200;
const MAX_REDIRECTS: usize = 8;
/// The pauses double from the first, so these are two minutes in all.
const MAX_PAUSES: u32 = 8;
const MAX_RETRIES: u32 = 2;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(64);

pub struct Client {
    agent: Agent,
    /// Ends in `/api/v1/`.
    api: Url,
    token: String,
}

struct Reply {
    status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Reply {
    fn is_throttled(&self) -> bool {
        match self.status {
            429 => true,
            403 => String::from_utf8_lossy(&self.body).contains("Rate Limit Exceeded"),
            _ => false,
        }
    }

    fn retry_after(&self) -> Option<Duration> {
        let seconds = self.headers.get("retry-after")?.to_str().ok()?.parse().ok()?;
        Some(Duration::from_secs(seconds))
    }

    fn next_page(&self) -> Option<String> {
        let mut headers = self.headers.get_all("link").iter().map(|header| String::from_utf8_lossy(header.as_bytes()));
        headers.find_map(|header| next_link(&header).map(str::to_owned))
    }
}

/// Whether a request may be led away from Canvas. The token never follows it.
#[derive(Clone, Copy, PartialEq)]
enum Redirects {
    WithinCanvas,
    /// For files, which Canvas keeps on other sites.
    Anywhere,
}

impl Client {
    pub fn new(address: &str) -> Result<Self> {
        let token = std::env::var(TOKEN_VARIABLE).unwrap_or_default().trim().to_owned();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let advice = "make one in Canvas under Account, Settings, New Access Token";
            return Err(Error::Usage(format!("put an access token, and nothing else, in {TOKEN_VARIABLE}: {advice}")));
        }
        let api = api_root(address).map_err(|problem| Error::Usage(format!("--canvas-url {problem}")))?;
        let mut config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent(format!("sealmark/{VERSION}"))
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_recv_response(Some(Duration::from_secs(120)))
            .timeout_global(Some(Duration::from_secs(900)));
        // A proxy would see the token of a request that is not encrypted.
        if api.scheme() == "http" {
            config = config.proxy(None);
        }
        Ok(Self { agent: config.build().new_agent(), api, token })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, CanvasError> {
        let url = self.resolve(&self.api, path)?;
        let reply = self.get_with_retries(&url, Redirects::WithinCanvas)?;
        self.parse(&url, &reply)
    }

    /// Every page of a list. `path` has a query already.
    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>, CanvasError> {
        let mut url = self.resolve(&self.api, &format!("{path}&per_page=100"))?;
        let mut all = Vec::new();
        let mut pages_seen = HashSet::new();
        while pages_seen.len() < MAX_PAGES && pages_seen.insert(url.clone()) {
            let reply = self.get_with_retries(&url, Redirects::WithinCanvas)?;
            all.extend(self.parse::<Vec<T>>(&url, &reply)?);
            let Some(next) = reply.next_page() else { return Ok(all) };
            url = self.resolve(&url, &next)?;
        }
        Err(self.refused(&url, "the list's pages never end"))
    }

    pub fn download(&self, address: &str) -> Result<Vec<u8>, CanvasError> {
        let url = self.resolve(&self.api, address)?;
        Ok(self.get_with_retries(&url, Redirects::Anywhere)?.body)
    }

    /// Sends a form once. It is repeated only when throttled, which Canvas decides before it acts.
    pub fn put(&self, path: &str, form: &[(&str, String)]) -> Result<(), CanvasError> {
        let url = self.resolve(&self.api, path)?;
        let form = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        let reply = self.follow_redirects(url.clone(), Some(&form), Redirects::WithinCanvas)?;
        // Only a reply in JSON shows that it was Canvas's API that took the form.
        self.parse::<IgnoredAny>(&url, &reply)?;
        Ok(())
    }

    fn get_with_retries(&self, url: &Url, redirects: Redirects) -> Result<Reply, CanvasError> {
        for attempt in 0..MAX_RETRIES {
            match self.follow_redirects(url.clone(), None, redirects) {
                Err(CanvasError::NoClearReply { place, problem }) => {
                    let pause = FIRST_PAUSE * (1 << attempt);
                    debug!(url = place, problem, ?pause, "retrying a request");
                    std::thread::sleep(pause);
                }
                result => return result,
            }
        }
        self.follow_redirects(url.clone(), None, redirects)
    }

    /// With a form, the request is a PUT. Without one, it is a GET.
    fn follow_redirects(&self, mut url: Url, form: Option<&str>, redirects: Redirects) -> Result<Reply, CanvasError> {
        for _ in 0..=MAX_REDIRECTS {
            if redirects == Redirects::WithinCanvas && !self.is_canvas(&url) {
                let problem =
                    "Canvas led to this other site, which gets no token. If it is your Canvas, use it as --canvas-url";
                return Err(self.refused(&url, problem));
            }
            let reply = self.wait_out_throttling(&url, form)?;
            // A redirect below 307 would turn a PUT into a GET.
            let keeps_method = form.is_none() || reply.status >= 307;
            match (reply.status, reply.headers.get("location")) {
                (200..300, _) => return Ok(reply),
                (300..400, Some(location)) if keeps_method => {
                    url = self.resolve(&url, &String::from_utf8_lossy(location.as_bytes()))?;
                }
                _ => return Err(self.explain(&url, &reply)),
            }
        }
        Err(self.refused(&url, "too many redirects"))
    }

    fn wait_out_throttling(&self, url: &Url, form: Option<&str>) -> Result<Reply, CanvasError> {
        for pauses in 0..=MAX_PAUSES {
            let reply = self.send(url, form).map_err(|error| {
                self.no_clear_reply(url, &format!("no whole reply ({error}): check the address and the connection"))
            })?;
            if !reply.is_throttled() {
                return Ok(reply);
            }
            if pauses < MAX_PAUSES {
                let pause = reply.retry_after().unwrap_or(FIRST_PAUSE * (1 << pauses)).min(LONGEST_PAUSE);
                say_one_line(format_args!("Canvas is throttling; waiting {} s", pause.as_secs_f32()));
                std::thread::sleep(pause);
            }
        }
        Err(CanvasError::Throttled { pauses: MAX_PAUSES })
    }

    /// The one place where the token is put into a request.
    fn send(&self, url: &Url, form: Option<&str>) -> Result<Reply, ureq::Error> {
        debug!(url = self.place(url), put = form.is_some(), with_token = self.is_canvas(url), "sending a request");
        let mut request = Request::builder().uri(url.as_str());
        if self.is_canvas(url) {
            request = request.header("Authorization", format!("Bearer {}", self.token));
        }
        let response = match form {
            Some(form) => {
                let request = request.method(Method::PUT).header("Content-Type", "application/x-www-form-urlencoded");
                self.agent.run(request.body(form)?)?
            }
            None => self.agent.run(request.body(())?)?,
        };
        let (head, body) = response.into_parts();
        let mut reply = Reply { status: head.status.as_u16(), headers: head.headers, body: Vec::new() };
        // The limit is on what the body unpacks to.
        body.into_reader().take(MAX_BYTES + 1).read_to_end(&mut reply.body)?;
        if reply.body.len() as u64 > MAX_BYTES {
            return Err(ureq::Error::BodyExceedsLimit(MAX_BYTES));
        }
        debug!(reply.status, bytes = reply.body.len(), "got a reply");
        Ok(reply)
    }

    /// The same scheme, host and port.
    fn is_canvas(&self, url: &Url) -> bool {
        url.origin() == self.api.origin()
    }

    /// Where a link on the page `base` leads, if that is safe to follow.
    fn resolve(&self, base: &Url, link: &str) -> Result<Url, CanvasError> {
        match base.join(link) {
            Ok(url) if !self.is_canvas(&url) && url.as_str().contains(&self.token) => {
                Err(self.refused(&url, "Canvas put the token into a link to this other site, so it is not followed"))
            }
            Ok(url) if ["http", "https"].contains(&url.scheme()) => Ok(url),
            _ => Err(self.refused(base, "the reply has a link that is no web address")),
        }
    }

    fn parse<T: DeserializeOwned>(&self, url: &Url, reply: &Reply) -> Result<T, CanvasError> {
        serde_json::from_slice(&reply.body).map_err(|error| {
            self.no_clear_reply(url, &format!("the reply is not what Canvas's API sends ({error}): check --canvas-url"))
        })
    }

    /// The error for a reply that is neither a success nor a redirect to follow.
    fn explain(&self, url: &Url, reply: &Reply) -> CanvasError {
        let advice = match reply.status {
            _ if !self.is_canvas(url) => "",
            401 if reply.headers.contains_key("www-authenticate") => return CanvasError::BadToken,
            401 | 403 => ". The token's owner must be a teacher of this course",
            404 => ". Check --canvas-url, --course-id and --assignment-id",
            _ => "",
        };
        let mut problem = format!("status {}", reply.status);
        if let Ok(body) = serde_json::from_slice(&reply.body)
            && let Some(text) = error_text(&body)
        {
            problem += &format!(", {}", shorten(&self.redact(&text), MAX_ERROR_CHARS));
        }
        problem += advice;
        let place = self.place(url);
        if reply.status >= 500 {
            CanvasError::NoClearReply { place, problem }
        } else {
            CanvasError::Refused { place, problem }
        }
    }

    fn no_clear_reply(&self, url: &Url, problem: &str) -> CanvasError {
        CanvasError::NoClearReply { place: self.place(url), problem: self.redact(problem) }
    }

    fn refused(&self, url: &Url, problem: &str) -> CanvasError {
        CanvasError::Refused { place: self.place(url), problem: problem.to_owned() }
    }

    /// A URL as it may be shown: without the token, and without its query, which may hold a file's key.
    fn place(&self, url: &Url) -> String {
        self.redact(&format!("{}{}", url.origin().ascii_serialization(), url.path()))
    }

    fn redact(&self, text: &str) -> String {
        text.replace(&self.token, "[token]")
    }
}
