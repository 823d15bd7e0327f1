//! GraphQL calls and their paging.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Body, Client, MAX_PAGES, Method, Repeat, too_many_pages};
use crate::error::Result;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Page<T> {
    pub nodes: Vec<T>,
    pub page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PageInfo {
    pub has_next_page: bool,
    end_cursor: Option<String>,
}

impl Client {
    /// The value at the JSON `pointer` of the reply's `data`. The call may be sent twice.
    pub async fn graphql<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
        pointer: &str,
    ) -> Result<T> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/graphql", self.prefix().trim_end_matches("/v3")));
        let body = json!({ "query": query, "variables": variables });
        let reply = self.call(Method::POST, url, Some(Body::Json(&body)), Repeat::Harmless).await?;
        reply.json_at(&format!("/data{pointer}"))
    }

    /// Every node of the connection at `pointer`, which the query pages by `$after`.
    pub async fn nodes<T: DeserializeOwned>(
        &self,
        query: &str,
        mut variables: Value,
        pointer: &str,
    ) -> Result<Vec<T>> {
        let mut nodes = Vec::new();
        for _ in 0..MAX_PAGES {
            let page: Page<T> = self.graphql(query, variables.clone(), pointer).await?;
            nodes.extend(page.nodes);
            if !page.page_info.has_next_page {
                return Ok(nodes);
            }
            variables["after"] = json!(page.page_info.end_cursor);
        }
        Err(too_many_pages(pointer))
    }
}
