//! How Java's tests are written.

use crate::claim::{Claim, Conventions, claims_of_call, claims_of_keyword};
use crate::outline::Outline;
use crate::reading::Reading;
use crate::syntax::Reader;
use crate::tokens::Token;

pub struct Java;

impl Reading for Java {
    fn outline(&self, reader: &Reader, outline: &mut Outline) {
        super::outline::read(reader, outline);
    }

    fn claims(&self, statement: &[Token], block: &[Token]) -> Vec<Claim> {
        let order = Conventions { context_first: false, message_first: true, expected_first: true };
        let by_keyword = claims_of_keyword(statement, ":");
        by_keyword.or_else(|| claims_of_call(statement, block, order)).unwrap_or_default()
    }
}
