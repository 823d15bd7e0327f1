//! Runs a body once for each row of a table that the test writes out.

use super::values::members;
use super::{Obstacle, Run, skip_of_mark};
use devgate_lang::outline::{Function, Step};
use devgate_lang::tokens::listed;
use devgate_lang::tokens::{
    Kind, Token, Tokens, bare, chain, find, inside, keyed, outermost, split, words,
};

pub(super) struct Table<'a> {
    /// A pattern for the whole row, or a name for each column.
    columns: Vec<&'a [Token]>,
    rows: Vec<Tokens>,
}

impl<'a> Run<'a> {
    pub(super) fn repeat(&mut self, pattern: &'a [Token], over: &'a [Token], body: &'a [Step]) {
        let (over, limit) = without_limit(bare(over));
        let conditions = self.context.conditions.len();
        self.context.conditions.extend(limit.map(Into::into));
        self.repeat_all(pattern, over, body);
        self.context.conditions.truncate(conditions);
    }

    fn repeat_all(&mut self, pattern: &'a [Token], over: &'a [Token], body: &'a [Step]) {
        let over = self.resolve(without_iteration(over));
        if let Some(rows) = rows(&over).filter(|_| !pattern.is_empty()) {
            return self.each_case(&[Table { columns: vec![pattern], rows }], body);
        }
        self.bind(pattern, &[&over[..], &["[", "each", "]"].map(Token::new)].concat());
        let is_empty = matches!(&over[..], [only] if only.among("false False"))
            || matches!(&over[..], [name, _, count, _] if name.is("range") && count.is("0"));
        self.hindered(is_empty.then_some(Obstacle::Unreachable), body);
    }

    pub(super) fn each_case(&mut self, tables: &[Table<'a>], body: &'a [Step]) {
        let Some((table, rest)) = tables.split_first() else { return self.block(body) };
        let outer = self.context.clone();
        for row in &table.rows {
            self.spent += row.len();
            if self.spent > super::BUDGET {
                break;
            }
            let (values, is_skipped) = unwrap_parameter(row);
            match table.columns[..] {
                [whole] => self.bind(whole, &values),
                _ => table
                    .columns
                    .iter()
                    .zip(members(&values))
                    .for_each(|(name, value)| self.bind(name, value)),
            }
            self.context.case = Some(row[..].into());
            if is_skipped {
                self.obstruct(Obstacle::Skipped);
            }
            self.each_case(rest, body);
            self.context = outer.clone();
        }
    }

    /// The tables in a test's decorators, attributes or annotations.
    pub(super) fn declared_tables(&mut self, function: &'a Function) -> Vec<Table<'a>> {
        let all_columns = || function.parameters.iter().map(|parameter| &parameter.pattern[..]);
        let mut tables = Vec::new();
        let mut cases = Vec::new();
        for mark in &function.marks {
            let links = chain(&mark.tokens);
            let Some(link) = links.last() else { continue };
            let list = link.argument(0);
            let list = find(list, "=").map_or(list, |at| &list[at + 1..]);
            match link.name {
                "parametrize" => {
                    let names = list
                        .iter()
                        .filter(|token| token.kind == Kind::Text)
                        .flat_map(|token| token.text.split(','));
                    let columns = names.filter_map(|name| {
                        all_columns().find(|column| words(column).eq([name.trim()]))
                    });
                    let (columns, values) = (columns.collect(), self.resolve(link.argument(1)));
                    tables.extend(rows(&values).map(|rows| Table { columns, rows }));
                }
                "expand" | "ValueSource" | "CsvSource" => {
                    let mut rows = rows(&self.resolve(list)).unwrap_or_default();
                    if link.name == "CsvSource" {
                        rows.iter_mut().for_each(|row| *row = csv(row));
                    }
                    tables.extend(
                        (!rows.is_empty())
                            .then(|| Table { columns: all_columns().collect(), rows }),
                    );
                }
                _ if listed("case test_case", links[0].name) => {
                    cases.extend(link.arguments.as_ref().map(|all| all.join(&Token::new(","))));
                }
                _ => {}
            }
        }
        tables.extend(
            (!cases.is_empty()).then(|| Table { columns: all_columns().collect(), rows: cases }),
        );
        // Each table is a level of recursion.
        if tables.len() > 20 {
            self.spent += super::BUDGET;
        }
        tables
    }
}

/// `rows.forEach(row => …)`: the rows, the pattern and the function.
pub(super) fn for_each<'a>(
    tokens: &'a [Token],
    closures: &'a [Function],
) -> Option<(&'a [Token], &'a [Token], &'a Function)> {
    let at = find(tokens, "forEach for_each")?.checked_sub(1)?;
    let closure = closures.last()?;
    Some((&tokens[..at], &closure.parameters.first()?.pattern, closure))
}

/// A collection, and the slice or call at its end that leaves some of it out.
fn without_limit(over: &[Token]) -> (&[Token], Option<&[Token]>) {
    let last = outermost(over).filter(|(_, token)| token.kind == Kind::Open).last();
    let start = last.and_then(|(open, bracket)| {
        let held = inside(over, open);
        match &over[..open] {
            _ if open + held.len() + 2 != over.len() => None,
            [_, .., dot, name] if dot.is(".") && name.among("take skip slice filter step_by") => {
                Some(open - 2)
            }
            [.., name] if name.kind != Kind::Sign && bracket.is("[") && held.len() > 1 => {
                find(held, ": .. ..=").map(|_| open)
            }
            _ => None,
        }
    });
    start.map_or((over, None), |start| (&over[..start], Some(&over[start..])))
}

fn without_iteration(mut over: &[Token]) -> &[Token] {
    loop {
        over = match bare(over) {
            [borrow, rest @ ..] if borrow.is("&") => rest,
            [rest @ .., cast, kind] if cast.is("as") && kind.is("const") => rest,
            [rest @ .., dot, name, _, _] if dot.is(".") && name.among("iter into_iter items") => {
                rest
            }
            other => return other,
        };
    }
}

/// The rows of a list, tuple, map or slice that is written out.
fn rows(table: &[Token]) -> Option<Vec<Tokens>> {
    let table = without_iteration(table);
    let (open, _) = outermost(table).filter(|(_, token)| token.kind == Kind::Open).last()?;
    let (head, body) = (&table[..open], inside(table, open));
    let is_typed = table[open].is("{") && head.first().is_some_and(|first| first.among("[ map"));
    let is_literal =
        head.is_empty() || is_typed || head[0].is("vec") || head[head.len() - 1].among("of asList");
    if !is_literal || open + body.len() + 2 != table.len() || find(body, "for ..").is_some() {
        return None;
    }
    let fields =
        find(head, "struct").map(|at| field_names(inside(head, at + 1))).unwrap_or_default();
    let row = |row: &[Token]| match find(row, ":") {
        Some(colon) if is_typed => {
            [&row[..colon], &[Token::new(",")], &struct_row(&row[colon + 1..], &fields)].concat()
        }
        Some(colon) if table[open].is("{") => {
            [&row[..colon], &[Token::new(",")], &row[colon + 1..]].concat()
        }
        _ if is_typed => [&["index", ","].map(Token::new)[..], &struct_row(row, &fields)].concat(),
        _ => row.to_vec(),
    };
    Some(split(body, ",").into_iter().map(row).collect())
}

fn field_names(declarations: &[Token]) -> Vec<&Token> {
    split(declarations, ";")
        .into_iter()
        .flat_map(|field| split(field, ","))
        .map(|part| &part[0])
        .collect()
}

/// A struct's row with every field named, behind the marker `row`.
fn struct_row(row: &[Token], fields: &[&Token]) -> Tokens {
    let values = members(row);
    let is_keyed = |value: &[Token]| value.get(1).is_some_and(|sign| sign.is(":"));
    if !row.first().is_some_and(|first| first.is("{"))
        || (fields.is_empty() && !values.iter().all(|value| is_keyed(value)))
    {
        return row.to_vec();
    }
    let mut named = ["{", "row"].map(Token::new).to_vec();
    for (index, value) in values.into_iter().enumerate() {
        named.push(Token::new(","));
        if let Some(&field) = fields.get(index).filter(|_| !is_keyed(value)) {
            named.extend([field.clone(), Token::new(":")]);
        }
        named.extend_from_slice(value);
    }
    named.push(Token::new("}"));
    named
}

/// The values in `pytest.param(…)`, and whether its marks skip it everywhere.
fn unwrap_parameter(row: &[Token]) -> (Tokens, bool) {
    let link = chain(row).pop().filter(|link| link.name == "param");
    let Some(mut arguments) = link.and_then(|link| link.arguments) else {
        return (row.to_vec(), false);
    };
    let marks = keyed(&arguments, "marks").map(members).unwrap_or_default();
    let is_skipped = marks
        .into_iter()
        .filter_map(|mark| skip_of_mark(mark, 0))
        .any(|skip| !skip.is_for_platform());
    arguments.retain(|argument| keyed(&[argument], "id marks").is_none());
    (arguments.join(&Token::new(",")), is_skipped)
}

fn csv(row: &[Token]) -> Tokens {
    let cells = row.iter().flat_map(|token| token.text.split(',')).map(|cell| match cell.trim() {
        cell if cell.parse::<f64>().is_ok() || listed("true false", cell) => vec![Token::new(cell)],
        cell => vec![Token { kind: Kind::Text, text: cell.trim_matches('\'').into() }],
    });
    cells.collect::<Vec<_>>().join(&Token::new(","))
}
