//! Compliance frameworks, and the guidance that each gives a code job.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

word_enum! {
    pub enum Framework: "kebab-case" {
        Gdpr,
        Hipaa,
        PciDss,
        Soc2,
        #[serde(rename = "iso-27001")]
        #[strum(to_string = "iso-27001", serialize = "iso27001")]
        Iso27001,
        Sox
    }
}

const GENERIC: &str = "Where the task touches data models, authentication, logging, payments, \
    infrastructure or retention: know how sensitive each field is and collect no more than is \
    needed; keep sensitive data out of logs and errors; encrypt it in transit and at rest; record \
    who changed it; give it a retention period and a way to be erased; keep infrastructure private \
    by default.";

impl Framework {
    /// Ignores case and outer space, and reads inner space as `-`.
    pub fn from_id(written: &str) -> Option<Self> {
        written.to_lowercase().split_whitespace().collect::<Vec<_>>().join("-").parse().ok()
    }

    fn guidance(self) -> &'static str {
        match self {
            Self::Gdpr => {
                "GDPR: state the purpose of each personal field and keep the record of processing \
                 current. A person must be able to see, correct, erase and export their data."
            }
            Self::Hipaa => {
                "HIPAA: treat all 18 kinds of identifier (names, dates, contact details, record \
                 and device numbers and so on) as protected beside health data. Grant the least \
                 access that does the job, log each access, and keep documentation for six years."
            }
            Self::PciDss => {
                "PCI DSS: never store a verification code, a PIN or track data. Replace card \
                 numbers with tokens, and log each access to cardholder data."
            }
            Self::Soc2 => {
                "SOC 2: grant access by role and log anomalies. Add no way to change production \
                 that avoids a reviewed pull request."
            }
            Self::Iso27001 => {
                "ISO 27001: label data with its classification, write logs that cannot be altered \
                 unnoticed, use approved cryptography only, and make deletion irreversible."
            }
            Self::Sox => {
                "SOX: changes to financial systems go through change control, and nobody approves \
                 their own. Keep financial records and their audit trail for seven years."
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Compliance {
    #[default]
    Off,
    /// With no framework, only the general guidance applies.
    On(BTreeSet<Framework>),
}

impl Compliance {
    /// The text for a code job's prompt.
    pub fn guidance(&self) -> Option<String> {
        let Self::On(frameworks) = self else { return None };
        let specific = frameworks.iter().flat_map(|framework| ["\n- ", framework.guidance()]);
        Some([GENERIC].into_iter().chain(specific).collect())
    }
}

impl fmt::Display for Compliance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Off => f.write_str("off"),
            Self::On(frameworks) => f.write_str(&crate::list_or(frameworks, "generic")),
        }
    }
}
