//! Statements as steps. The grammars name their statements and fields much alike.

use tree_sitter::Node;

use super::{MAX_DEPTH, Reader, field};
use crate::outline::{Action, Function, Handler, Parameter, Step};
use crate::tokens::listed;
use crate::tokens::{Token, Tokens, words};
use crate::tree::{children, line, walk};

pub fn is_closure(node: Node) -> bool {
    matches!(
        node.kind(),
        "arrow_function"
            | "function_expression"
            | "generator_function"
            | "func_literal"
            | "closure_expression"
            | "async_block"
            | "lambda"
            | "lambda_expression"
    ) && node.is_named()
}

const CONTAINERS: &str = "block statement_block statement_list expression_statement else_clause \
    lexical_declaration variable_declaration local_variable_declaration field_declaration \
    var_declaration var_spec_list const_declaration finally_clause unsafe_block export_statement \
    labeled_statement decorated_definition";
const DECLARATIONS: &str = "pass_statement decorator attribute_item modifiers use_declaration \
    import_statement import_from_statement empty_statement type_identifier integral_type generic_type";
const ARMS: &str = "match_arm case_clause switch_case switch_default expression_case default_case \
    type_case communication_case switch_block_statement_group switch_rule";

impl Reader<'_> {
    pub fn function(&self, node: Node) -> Function {
        let body = field(node, "body").or_else(|| children(node).pop());
        Function {
            path: vec![self.field_text(node, "name").to_owned()],
            line: line(node),
            range: node.byte_range(),
            marks: Vec::new(),
            parameters: self.parameters(node),
            body: body.map(|body| self.steps(body)).unwrap_or_default(),
            tokens: body.map(|body| self.tokens(body)).unwrap_or_default(),
        }
    }

    pub fn parameters(&self, function: Node) -> Vec<Parameter> {
        let Some(list) = field(function, "parameters parameter") else { return Vec::new() };
        let nodes = if list.kind() == "identifier" { vec![list] } else { children(list) };
        let mut parameters = Vec::new();
        for node in nodes.into_iter().filter(|node| node.kind() != "attribute_item") {
            let mut patterns: Vec<_> =
                node.children_by_field_name("name", &mut node.walk()).collect();
            if patterns.is_empty() {
                let typed = (node.kind() == "typed_parameter").then(|| node.named_child(0));
                patterns.push(field(node, "pattern left").or(typed.flatten()).unwrap_or(node));
            }
            parameters.extend(patterns.into_iter().map(|pattern| Parameter {
                pattern: self.tokens(pattern),
                default: self.field_tokens(node, "value right"),
            }));
        }
        parameters.retain(|one| !words(&one.pattern).any(|word| listed("self cls", word)));
        parameters
    }

    pub fn steps(&self, node: Node) -> Vec<Step> {
        self.nested(|| {
            let kind = node.kind();
            if listed(CONTAINERS, kind) {
                return self.sequence(&children(node));
            }
            if listed(DECLARATIONS, kind) {
                return Vec::new();
            }
            let step = |action| Step { line: line(node), range: node.byte_range(), action };
            let mut steps = self.field_steps(node, "initializer");
            steps.extend(self.actions(node).into_iter().map(step));
            steps.extend(self.trailing_steps(node));
            steps
        })
    }

    /// A `#[cfg(…)]` is a condition on the statement that follows it.
    fn sequence(&self, nodes: &[Node]) -> Vec<Step> {
        let mut all = Vec::new();
        let mut gate = None;
        for &node in nodes {
            if self.text(node).starts_with("#[cfg(") {
                gate = node.named_child(0).map(|attribute| self.tokens(attribute));
            } else if let Some(condition) = gate.take() {
                let action =
                    Action::If { condition, then: self.steps(node), otherwise: Vec::new() };
                all.push(Step { line: line(node), range: node.byte_range(), action });
            } else {
                all.extend(self.steps(node));
            }
        }
        all
    }

    fn actions(&self, node: Node) -> Vec<Action> {
        let action = match node.kind() {
            "if_statement" | "if_expression" | "elif_clause" => Action::If {
                condition: self.field_tokens(node, "condition"),
                then: self.field_steps(node, "consequence"),
                otherwise: self.field_steps(node, "alternative"),
            },
            "for_statement" | "for_in_statement" | "for_expression" | "enhanced_for_statement" => {
                let clause = children(node).into_iter().find(|c| c.kind() == "range_clause");
                let head = clause.unwrap_or(node);
                let pattern = self.field_tokens(head, "left pattern name");
                let over = self.field_tokens(head, "right value");
                Action::Loop { pattern, over, body: self.field_steps(node, "body") }
            }
            "while_statement" | "while_expression" | "loop_expression" | "do_statement" => {
                let (over, body) =
                    (self.field_tokens(node, "condition"), self.field_steps(node, "body"));
                Action::Loop { pattern: Vec::new(), over, body }
            }
            "try_statement" | "try_with_resources_statement" => {
                let clauses = children(node).into_iter();
                let handlers = clauses.filter(|c| listed("except_clause catch_clause", c.kind()));
                let handlers = handlers.map(|clause| self.handler(clause)).collect();
                Action::Try { body: self.field_steps(node, "body"), handlers }
            }
            "with_statement" => return self.with(node),
            "match_expression"
            | "match_statement"
            | "switch_statement"
            | "switch_expression"
            | "expression_switch_statement"
            | "type_switch_statement"
            | "select_statement" => return self.arms(node),
            "return_statement"
            | "return_expression"
            | "continue_statement"
            | "continue_expression"
            | "break_statement"
            | "break_expression" => {
                let value = children(node).pop().map(|value| self.expression(value));
                let leave = Action::Leave { returns: node.kind().starts_with("return") };
                return value.into_iter().chain([leave]).collect();
            }
            "function_definition" | "function_declaration" | "function_item" => {
                Action::Define(self.function(node))
            }
            "assignment"
            | "assignment_expression"
            | "assignment_statement"
            | "let_declaration"
            | "variable_declarator"
            | "short_var_declaration"
            | "var_spec"
            | "const_spec"
            | "const_item"
            | "static_item" => self.binding(node),
            _ => self.expression(node),
        };
        vec![action]
    }

    /// The `else` and `finally` of a `try`, and the `else` of a `let`.
    fn trailing_steps(&self, node: Node) -> Vec<Step> {
        match node.kind() {
            "try_statement" => {
                let clauses = children(node).into_iter();
                let last = clauses.filter(|c| listed("else_clause finally_clause", c.kind()));
                last.flat_map(|clause| self.steps(clause)).collect()
            }
            "let_declaration" if field(node, "alternative").is_some() => {
                let mut condition = self.field_tokens(node, "value");
                condition.push(Token::new("!="));
                condition.extend(self.field_tokens(node, "pattern"));
                let then = self.field_steps(node, "alternative");
                let action = Action::If { condition, then, otherwise: Vec::new() };
                vec![Step { line: line(node), range: node.byte_range(), action }]
            }
            _ => Vec::new(),
        }
    }

    fn field_steps(&self, node: Node, name: &str) -> Vec<Step> {
        let nodes: Vec<_> = node.children_by_field_name(name, &mut node.walk()).collect();
        nodes.into_iter().flat_map(|child| self.steps(child)).collect()
    }

    fn expression(&self, node: Node) -> Action {
        let (tokens, closures) = self.with_closures(node);
        Action::Do { tokens, closures }
    }

    fn binding(&self, node: Node) -> Action {
        let Some(value) = field(node, "right value") else { return self.expression(node) };
        let mut pattern = self.field_tokens(node, "left pattern name");
        let value = match children(value)[..] {
            [only] if value.kind() == "expression_list" => only,
            _ => value,
        };
        if let ([name], true) = (&pattern[..], is_closure(value)) {
            let path = vec![name.text.to_string()];
            return Action::Define(Function { path, ..self.function(value) });
        }
        pattern.retain(|token| !token.is("mut"));
        let (mut tokens, closures) = self.with_closures(value);
        if node.kind() == "assignment_statement" {
            // `x += 1` is an assignment here, and must not read as `x = 1`.
            let operator = self.field_text(node, "operator");
            if operator.len() > 1 {
                tokens.splice(..0, pattern.iter().cloned().chain([Token::new(operator)]));
            }
        }
        Action::Bind { pattern, value: tokens, closures }
    }

    fn with_closures(&self, node: Node) -> (Tokens, Vec<Function>) {
        let (mut closures, mut blocks) = (Vec::new(), Vec::new());
        // Walking every expression would take as long as parsing it.
        let signs = &self.language.facts.style.closure_signs;
        let may_hold_one = signs.iter().any(|sign| self.text(node).contains(sign));
        walk(node, |node| {
            let is_closure = is_closure(node);
            if is_closure {
                closures.push(self.function(node));
                let block = field(node, "body").filter(|body| body.kind().ends_with("block"));
                blocks.extend(block.map(|block| block.byte_range()));
            }
            may_hold_one && !is_closure && node.kind() != "token_tree"
        });
        (self.tokens_around(node, &blocks), closures)
    }

    fn handler(&self, clause: Node) -> Handler {
        let mut parts = children(clause);
        let body = parts.pop().map(|body| self.steps(body)).unwrap_or_default();
        // A clause that only names its error catches every kind.
        parts.retain(|_| field(clause, "parameter").is_none());
        Handler { catches: parts.into_iter().flat_map(|part| self.tokens(part)).collect(), body }
    }

    fn with(&self, node: Node) -> Vec<Action> {
        let items = node.named_child(0).map(children).unwrap_or_default();
        let mut body = self.field_steps(node, "body");
        self.too_deep.update(|was| was || items.len() > MAX_DEPTH);
        for item in items.into_iter().rev().take(MAX_DEPTH) {
            let action = Action::With { context: self.tokens(item), body };
            body = vec![Step { line: line(item), range: node.byte_range(), action }];
        }
        body.into_iter().map(|step| step.action).collect()
    }

    fn arms(&self, node: Node) -> Vec<Action> {
        let subject = self.field_tokens(node, "value subject condition");
        let arms = children(field(node, "body").unwrap_or(node)).into_iter();
        let mut taken: Vec<Tokens> = Vec::new();
        let arm = |arm: Node| {
            let mut parts = children(arm);
            let has_label = !listed("switch_default default_case", arm.kind()) && parts.len() > 1;
            let label: Tokens = if has_label { self.tokens(parts.remove(0)) } else { Vec::new() };
            let takes_the_rest = match &label[..] {
                [name] if arm.kind() == "match_arm" => {
                    name.word().is_some_and(|name| !name.contains(char::is_uppercase))
                }
                [name] => name.is("_"),
                label => label.is_empty(),
            };
            let condition = if takes_the_rest && !taken.is_empty() {
                let any = taken.join(&Token::new("||"));
                [&["!", "("].map(Token::new)[..], &any, &[Token::new(")")]].concat()
            } else if subject.is_empty() {
                label
            } else {
                [&subject[..], &[Token::new("==")], &label].concat()
            };
            taken.extend((!takes_the_rest).then(|| condition.clone()));
            let then = parts.into_iter().flat_map(|part| self.steps(part)).collect();
            Action::If { condition, then, otherwise: Vec::new() }
        };
        arms.filter(|node| listed(ARMS, node.kind())).map(arm).collect()
    }
}
