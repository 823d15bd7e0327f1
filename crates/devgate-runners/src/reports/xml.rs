//! An XML document as a flat list of elements, so that no depth of nesting overflows the stack.

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

/// In document order, so that each element is followed by those inside it.
pub struct Document(Vec<Node>);

struct Node {
    name: String,
    attributes: Vec<(String, String)>,
    text: String,
    parent: Option<usize>,
    /// The index after its last descendant.
    end: usize,
}

#[derive(Clone, Copy)]
pub struct Element<'a> {
    document: &'a Document,
    index: usize,
}

impl Document {
    /// `None` when the text is malformed or cut short.
    pub fn parse(xml: &str) -> Option<Self> {
        let mut reader = Reader::from_str(xml);
        reader.config_mut().expand_empty_elements = true;
        let (mut nodes, mut open) = (Vec::<Node>::new(), None);
        loop {
            let text = match reader.read_event().ok()? {
                Event::Start(tag) => {
                    nodes.push(Node::new(&tag, open)?);
                    open = Some(nodes.len() - 1);
                    continue;
                }
                Event::End(_) => {
                    nodes[open?].end = nodes.len();
                    open = nodes[open?].parent;
                    continue;
                }
                Event::Eof => return (open.is_none() && !nodes.is_empty()).then_some(Self(nodes)),
                Event::Text(text) => text.xml10_content().into_owned(),
                Event::CData(text) => text.xml10_content().into_owned(),
                Event::GeneralRef(name) => match name.resolve_char_ref() {
                    Ok(Some(character)) => character.into(),
                    _ => resolve_predefined_entity(&name).unwrap_or_default().into(),
                },
                _ => continue,
            };
            if let Some(open) = open {
                nodes[open].text += &text;
            }
        }
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = Element<'_>> {
        let elements = (0..self.0.len()).map(|index| Element { document: self, index });
        elements.filter(move |element| element.name() == name)
    }
}

impl Node {
    fn new(tag: &BytesStart, parent: Option<usize>) -> Option<Self> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.ok()?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            let value = value.unwrap_or_else(|_| attribute.value.clone());
            attributes.push((attribute.key.as_ref().to_owned(), value.into_owned()));
        }
        let name = tag.local_name().as_ref().to_owned();
        Some(Self { name, attributes, text: String::new(), parent, end: 0 })
    }
}

impl<'a> Element<'a> {
    fn node(self) -> &'a Node {
        &self.document.0[self.index]
    }

    pub fn name(self) -> &'a str {
        &self.node().name
    }

    pub fn text(self) -> &'a str {
        &self.node().text
    }

    /// Empty when it has none of that name.
    pub fn attribute(self, name: &str) -> &'a str {
        let mut attributes = self.node().attributes.iter();
        attributes.find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        let indices = std::iter::successors(self.node().parent, |at| self.document.0[*at].parent);
        indices.map(move |index| Self { index, ..self })
    }

    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index + 1..self.node().end).map(move |index| Self { index, ..self })
    }

    pub fn find(self, name: &str) -> Option<Self> {
        self.descendants().find(|element| element.name() == name)
    }
}
