//! Sends one file as a form.

use devgate_model::text::digest;
use serde::de::DeserializeOwned;

use super::{Body, Client, Method, Repeat};
use crate::error::Result;
use crate::forge::Upload;

impl Client {
    pub async fn upload<T: DeserializeOwned>(
        &self,
        path: &str,
        field: &str,
        Upload { name, bytes }: &Upload<'_>,
    ) -> Result<T> {
        // A file cannot hold its own digest.
        let boundary = format!("devgate-{}", digest(bytes));
        let opening = format!(
            "--{boundary}\r\nContent-Disposition: form-data; name=\"{field}\"; filename=\"{name}\"\r\n\r\n"
        );
        let closing = format!("\r\n--{boundary}--\r\n");
        let body = Body::Bytes {
            content_type: &format!("multipart/form-data; boundary={boundary}"),
            bytes: &[opening.as_bytes(), bytes, closing.as_bytes()].concat(),
        };
        self.call(Method::POST, self.url(path, &[])?, Some(body), Repeat::Duplicates).await?.json()
    }
}
