//! What a test replaces with a stand-in.

use devgate_lang::Language;
use devgate_lang::tokens::listed;
use devgate_lang::tokens::{Kind, Token, calls, chain, mentions};

#[derive(Clone, Debug)]
pub enum Mock {
    /// A function or method, replaced where it lives.
    Member {
        name: String,
        line: usize,
    },
    /// A name that the test gives to a function of its own.
    Local {
        name: String,
        line: usize,
    },
    Module {
        name: String,
        line: usize,
    },
}

impl Mock {
    pub fn name(&self) -> &str {
        let (Self::Member { name, .. } | Self::Local { name, .. } | Self::Module { name, .. }) =
            self;
        name
    }

    pub fn line(&self) -> usize {
        let (Self::Member { line, .. } | Self::Local { line, .. } | Self::Module { line, .. }) =
            self;
        *line
    }
}

const STUBBING: &str = "mockReturnValue mockReturnValueOnce mockImplementation mockImplementationOnce \
    mockResolvedValue mockResolvedValueOnce mockRejectedValue";

pub(super) fn in_statement(tokens: &[Token], line: usize) -> Option<Mock> {
    let links = chain(tokens);
    let (index, link) = links.iter().enumerate().find(|(_, link)| link.arguments.is_some())?;
    let owner = index.checked_sub(1).map_or("", |before| links[before].name);
    let text = |index| {
        link.argument(index).iter().find(|token| token.kind == Kind::Text).map(|token| &*token.text)
    };
    let name = match link.name {
        _ if mentions(tokens, "wraps callThrough") => return None,
        name if listed("mock doMock unstable_mockModule module", name)
            && Language::any_lists(|it| &it.idioms.module_mockers, owner) =>
        {
            let keeps_some = mentions(tokens, "requireActual importActual importOriginal spy");
            return text(0)
                .filter(|_| !keeps_some)
                .map(|name| Mock::Module { name: name.into(), line });
        }
        "spyOn" if mentions(tokens, STUBBING) => text(1)?,
        "method" if owner == "mock" && !link.argument(2).is_empty() => text(1)?,
        "patch" if listed(" mock mocker", owner) => text(0)?,
        "object" if owner == "patch" => text(1)?,
        "setattr" | "stub" | "replaceProperty" if link.argument(0).first()?.kind == Kind::Text => {
            text(0)?
        }
        "setattr" | "stub" | "replaceProperty" => text(1)?,
        "when" | "given" => calls(link.argument(0)).next()?,
        "doReturn" | "doNothing" | "doAnswer" => links.last()?.name,
        _ => return None,
    };
    Some(Mock::Member { name: name.rsplit('.').next()?.into(), line })
}

pub(super) fn in_assignment(pattern: &[Token], value: &[Token], line: usize) -> Option<Mock> {
    let stands_in = value
        .iter()
        .take(4)
        .any(|token| token.among("lambda => function func fn Mock MagicMock AsyncMock"));
    let name = pattern.last()?.word().filter(|_| stands_in)?.to_owned();
    Some(if pattern.len() == 1 { Mock::Local { name, line } } else { Mock::Member { name, line } })
}
