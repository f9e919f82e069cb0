//! Uploads a file for a submission's comment, in Canvas's three steps: ask where, send it there, and confirm.

use sealmark_formats::plan::sha256;
use serde_json::Value;

use super::api::{Attachment, Id, UploadTicket};
use super::client::Client;
use crate::error::CanvasError;

/// A student's feedback page.
pub struct Page {
    html: String,
    digest: String,
}

impl Page {
    pub fn new(html: String) -> Self {
        Self { digest: sha256(html.as_bytes()), html }
    }

    /// It has a part of the digest, so that a later push can tell whether Canvas has this very page.
    fn stem(&self) -> String {
        format!("feedback-{}", &self.digest[..8])
    }

    /// Canvas may add to a name that it has already.
    pub fn is(&self, file: &Attachment) -> bool {
        file.display_name.as_ref().is_some_and(|name| name.starts_with(&self.stem()))
    }

    /// Returns the file's id. Nobody sees the file until a comment names that.
    pub fn upload(&self, client: &Client, submission_path: &str) -> Result<Id, CanvasError> {
        let name = format!("{}.html", self.stem());
        let form =
            [("name", name.clone()), ("size", self.html.len().to_string()), ("content_type", "text/html".into())];
        let ticket: UploadTicket = client.post(&format!("{submission_path}/comments/files"), &form)?;
        // No text holds its own digest, so that is a safe boundary.
        let content_type = format!("multipart/form-data; boundary={}", self.digest);
        let file: Attachment = client.upload(&ticket.upload_url, content_type, self.multipart(&ticket, &name))?;
        Ok(file.id)
    }

    /// The ticket's fields as they are, since they are signed, and the file last.
    fn multipart(&self, ticket: &UploadTicket, name: &str) -> Vec<u8> {
        let start = format!("--{}\r\nContent-Disposition: form-data; name=", self.digest);
        let mut body = String::new();
        for (key, value) in &ticket.upload_params {
            let text = match value {
                Value::String(text) => text.clone(),
                Value::Null => String::new(),
                other => other.to_string(),
            };
            body += &format!("{start}\"{key}\"\r\n\r\n{text}\r\n");
        }
        body += &format!("{start}\"file\"; filename=\"{name}\"\r\nContent-Type: text/html\r\n\r\n{}\r\n", self.html);
        body += &format!("--{}--\r\n", self.digest);
        body.into_bytes()
    }
}
