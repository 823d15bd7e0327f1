//! What one settings file says, and what is wrong with it.

use std::collections::BTreeSet;

use regex::regex;

use super::json::Object;
use super::{File, PolicyLevel, Provider, ReviewPublication};
use crate::Fault;
use crate::compliance::Framework;

const PROVIDERS: &str = r#""github", "jira" or "linear""#;

#[derive(Default)]
pub(super) struct Layer {
    pub is_unreadable: bool,
    pub evidence: Option<PolicyLevel>,
    pub has_invalid_evidence: bool,
    pub compliance: Option<BTreeSet<Framework>>,
    pub provider: Option<Provider>,
    pub site: Option<String>,
    pub key: Option<String>,
    pub has_invalid_tracker: bool,
    pub publication: Option<ReviewPublication>,
    pub switched_off: Vec<&'static str>,
    pub faults: Vec<Fault>,
    pub warnings: Vec<Fault>,
}

impl Layer {
    pub fn project(file: &File) -> Self {
        let mut layer = Self::read(file, |layer, root| {
            if layer.keep(root.get::<f64>("version", "1")).is_some_and(|version| version != 1.0) {
                layer.faults.push(root.fault("version", "must be 1"));
            }
            let evidence = root.text("evidence", r#""required" or "standard""#, |t| t.parse().ok());
            layer.has_invalid_evidence = evidence.is_err();
            layer.evidence = layer.keep(evidence);
            if root.keys().any(|key| key == "compliance") {
                layer.compliance = Some(layer.frameworks(root, "compliance").unwrap_or_default());
            }
            layer.project_tracker(root);
            layer.publication = layer.publication(root, Some(ReviewPublication::Off));
            layer.features(root);
            layer.near_misses(
                root,
                &["evidence", "compliance", "tracker", "reviewPublication", "features"],
            );
        });
        if layer.is_unreadable {
            layer.compliance = Some(BTreeSet::new());
        }
        layer
    }

    pub fn personal(file: &File) -> Self {
        Self::read(file, |layer, root| {
            let read =
                |id: &str| if id.is_empty() { Some(None) } else { id.parse().ok().map(Some) };
            let provider = root.text("tracker", PROVIDERS, read);
            layer.has_invalid_tracker = provider.is_err();
            layer.provider = layer.keep(provider).flatten();
            layer.publication = layer.publication(root, None);
            layer.features(root);
            layer.near_misses(root, &["tracker", "reviewPublication", "features"]);
        })
    }

    pub fn machine(file: &File) -> Self {
        Self::read(file, |layer, root| {
            let Some(features) = layer.features(root) else { return };
            for (name, old_name) in [("learning", "decisions"), ("knowledge", "kb")] {
                let is_set = matches!(features.get::<bool>(name, ""), Ok(Some(_)));
                if !is_set && features.get(old_name, "") == Ok(Some(false)) {
                    layer.switched_off.push(name);
                }
            }
            if let Some(tracker) = layer.keep(features.object("tracker")) {
                layer.provider =
                    layer.keep(tracker.text("provider", PROVIDERS, |t| t.parse().ok()));
            }
            if let Some(compliance) = layer.keep(features.object("compliance")) {
                let enabled = layer.keep(compliance.get::<bool>("enabled", "true or false"));
                let frameworks = layer.frameworks(&compliance, "frameworks");
                if !["enabled", "frameworks"]
                    .iter()
                    .all(|needed| compliance.keys().any(|k| k == *needed))
                {
                    layer.faults.push(
                        features.fault("compliance", "needs both `enabled` and `frameworks`"),
                    );
                }
                layer.compliance = frameworks.filter(|_| enabled == Some(true));
            }
        })
    }

    fn read(file: &File, fill: impl Fn(&mut Self, &Object)) -> Self {
        let mut layer = Self::default();
        let outcome = match file {
            File::Missing => Ok(()),
            File::Unreadable(cause) => Err(Fault::whole(cause)),
            File::Bytes(bytes) => crate::fault::decode(bytes)
                .and_then(|text| Object::parse(&text).map(|root| fill(&mut layer, &root))),
        };
        layer.is_unreadable = outcome.is_err();
        layer.faults.extend(outcome.err());
        layer
    }

    /// Notes a fault, and goes on as if the value were not set.
    fn keep<T>(&mut self, value: Result<Option<T>, Fault>) -> Option<T> {
        value.map_err(|fault| self.faults.push(fault)).ok().flatten()
    }

    fn project_tracker(&mut self, root: &Object) {
        let earlier = self.faults.len();
        if let Some(tracker) = self.keep(root.object("tracker")) {
            let site = regex!(
                r"^https://[a-z0-9](?:[a-z0-9-]*[a-z0-9])?(?:\.[a-z0-9](?:[a-z0-9-]*[a-z0-9])?)+$"
            );
            let site =
                |text: &str| (text.len() <= 261 && site.is_match(text)).then(|| text.to_owned());
            let key = |text: &str| {
                regex!("^[A-Z][A-Z0-9_]{1,9}$").is_match(text).then(|| text.to_owned())
            };
            self.provider = self.keep(tracker.text("provider", PROVIDERS, |t| t.parse().ok()));
            self.site = self.keep(tracker.text(
                "site",
                "`https://` and a lower-case host, with no path or final slash",
                site,
            ));
            self.key =
                self.keep(tracker.text("key", "2 to 10 of `A-Z0-9_`, starting with a letter", key));
            self.near_misses(&tracker, &["provider"]);
        }
        self.has_invalid_tracker = self.faults.len() > earlier;
    }

    fn publication(
        &mut self,
        root: &Object,
        if_invalid: Option<ReviewPublication>,
    ) -> Option<ReviewPublication> {
        let value =
            root.text("reviewPublication", r#""off", "auto" or "full""#, |t| t.parse().ok());
        let fallback = if_invalid.filter(|_| value.is_err());
        self.keep(value).or(fallback)
    }

    fn features<'a>(&mut self, root: &Object<'a>) -> Option<Object<'a>> {
        let features = self.keep(root.object("features"))?;
        for name in ["memory", "learning", "knowledge"] {
            if self.keep(features.get(name, "true or false")) == Some(false) {
                self.switched_off.push(name);
            }
        }
        Some(features)
    }

    fn frameworks(&mut self, object: &Object, key: &str) -> Option<BTreeSet<Framework>> {
        let ids: Vec<String> = self.keep(object.get(key, "an array of framework ids"))?;
        if let Some(unknown) = ids.iter().find(|id| Framework::from_id(id).is_none()) {
            let known = crate::list_or(<Framework as strum::IntoEnumIterator>::iter(), "");
            self.faults
                .push(object.fault(key, format!("names {unknown:?}, which is none of {known}")));
        }
        Some(ids.iter().filter_map(|id| Framework::from_id(id)).collect())
    }

    /// Unknown keys are allowed, but one that is nearly a known key is probably a typo.
    fn near_misses(&mut self, object: &Object, known: &[&str]) {
        for key in object.keys().filter(|key| key.len() < 40 && !known.contains(key)).take(100) {
            let is_near =
                |name: &&&str| strsim::osa_distance(&name.to_lowercase(), &key.to_lowercase()) <= 2;
            if let Some(name) = known.iter().find(is_near) {
                self.warnings
                    .push(object.fault(key, format!("is ignored; did you mean `{name}`?")));
            }
        }
    }
}
