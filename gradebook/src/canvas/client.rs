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
use super::certificates;
use super::urls::{api_root, is_private, next_link};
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

    fn location(&self) -> Option<String> {
        Some(String::from_utf8_lossy(self.headers.get("location")?.as_bytes()).into_owned())
    }

    fn next_page(&self) -> Option<String> {
        let mut headers = self.headers.get_all("link").iter().map(|header| String::from_utf8_lossy(header.as_bytes()));
        headers.find_map(|header| next_link(&header).map(str::to_owned))
    }
}

/// What a request that is no GET sends.
struct Payload {
    method: Method,
    content_type: String,
    bytes: Vec<u8>,
    /// A file's upload has a signature of its own, and gets no token even if it goes to Canvas.
    is_signed: bool,
}

impl Payload {
    fn form(method: Method, fields: &[(&str, String)]) -> Self {
        let bytes = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish().into_bytes();
        Self { method, content_type: "application/x-www-form-urlencoded".to_owned(), bytes, is_signed: false }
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
        } else {
            config = config.tls_config(certificates::tls_config()?);
        }
        Ok(Self { agent: config.build().new_agent(), api, token })
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, CanvasError> {
        let url = self.resolve(&self.api, path)?;
        let reply = self.get_with_retries(&url, Redirects::WithinCanvas)?;
        self.parse(&url, &reply)
    }

    /// Every page of a list.
    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>, CanvasError> {
        let mut url = self.resolve(&self.api, path)?;
        url.query_pairs_mut().append_pair("per_page", "100");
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
        // Only a reply in JSON shows that it was Canvas's API that took the form.
        self.submit::<IgnoredAny>(path, &Payload::form(Method::PUT, form))?;
        Ok(())
    }

    /// Like [`Self::put`].
    pub fn post<T: DeserializeOwned>(&self, path: &str, form: &[(&str, String)]) -> Result<T, CanvasError> {
        self.submit(path, &Payload::form(Method::POST, form))
    }

    fn submit<T: DeserializeOwned>(&self, path: &str, payload: &Payload) -> Result<T, CanvasError> {
        let url = self.resolve(&self.api, path)?;
        let reply = self.follow_redirects(url.clone(), Some(payload), Redirects::WithinCanvas)?;
        self.parse(&url, &reply)
    }

    /// Posts a file to the address that Canvas gave for it. After a redirect, the upload counts once that is followed.
    pub fn upload<T: DeserializeOwned>(
        &self,
        address: &str,
        content_type: String,
        bytes: Vec<u8>,
    ) -> Result<T, CanvasError> {
        let url = self.resolve(&self.api, address)?;
        if !is_private(&url) {
            return Err(self.refused(&url, "Canvas asked for a student's feedback to be sent unencrypted"));
        }
        let payload = Payload { method: Method::POST, content_type, bytes, is_signed: true };
        let reply = self.wait_out_throttling(&url, Some(&payload))?;
        let follow = |location: &str| self.get(self.resolve(&url, location)?.as_str());
        match (reply.status, reply.location()) {
            (200..300, Some(location)) => self.parse(&url, &reply).or_else(|_| follow(&location)),
            (200..300, None) => self.parse(&url, &reply),
            (300..400, Some(location)) => follow(&location),
            _ => Err(self.explain(&url, &reply)),
        }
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

    /// Without a payload, the request is a GET.
    fn follow_redirects(
        &self,
        mut url: Url,
        payload: Option<&Payload>,
        redirects: Redirects,
    ) -> Result<Reply, CanvasError> {
        for _ in 0..=MAX_REDIRECTS {
            if redirects == Redirects::WithinCanvas && !self.is_canvas(&url) {
                let problem =
                    "Canvas led to this other site, which gets no token. If it is your Canvas, use it as --canvas-url";
                return Err(self.refused(&url, problem));
            }
            let reply = self.wait_out_throttling(&url, payload)?;
            // A redirect below 307 would turn a PUT into a GET.
            let keeps_method = payload.is_none() || reply.status >= 307;
            match (reply.status, reply.location()) {
                (200..300, _) => return Ok(reply),
                (300..400, Some(location)) if keeps_method => {
                    url = self.resolve(&url, &location)?;
                }
                _ => return Err(self.explain(&url, &reply)),
            }
        }
        Err(self.refused(&url, "too many redirects"))
    }

    fn wait_out_throttling(&self, url: &Url, payload: Option<&Payload>) -> Result<Reply, CanvasError> {
        for pauses in 0..=MAX_PAUSES {
            let reply = self.send(url, payload).map_err(|error| {
                if error.to_string().contains("UnknownIssuer") {
                    let advice = "if your institution has its own authority, name its certificate in SSL_CERT_FILE";
                    return self.refused(url, &format!("the site's certificate is not trusted: {advice}"));
                }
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
    fn send(&self, url: &Url, payload: Option<&Payload>) -> Result<Reply, ureq::Error> {
        let method = payload.map_or(Method::GET, |payload| payload.method.clone());
        let with_token = self.is_canvas(url) && !payload.is_some_and(|payload| payload.is_signed);
        debug!(url = self.place(url), %method, with_token, "sending a request");
        let mut request = Request::builder().method(method).uri(url.as_str());
        if with_token {
            request = request.header("Authorization", format!("Bearer {}", self.token));
        }
        let response = match payload {
            Some(payload) => {
                self.agent.run(request.header("Content-Type", &payload.content_type).body(payload.bytes.as_slice())?)?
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
        let mut problem = format!("status {}", reply.status);
        if let Ok(body) = serde_json::from_slice(&reply.body)
            && let Some(text) = error_text(&body)
        {
            problem += &format!(", {}", shorten(&self.redact(&text), MAX_ERROR_CHARS));
        }
        let place = self.place(url);
        match reply.status {
            500.. => CanvasError::NoClearReply { place, problem },
            _ if !self.is_canvas(url) => CanvasError::Refused { place, problem },
            401 if reply.headers.contains_key("www-authenticate") => CanvasError::BadToken,
            401 | 403 => CanvasError::Forbidden { place, problem },
            404 => self.refused(url, &format!("{problem}. Check --canvas-url, --course-id and --assignment-id")),
            _ => CanvasError::Refused { place, problem },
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
