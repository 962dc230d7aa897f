//! Makes a stack say where each call and each loop is.
//!
//! QuickJS gives a call the place of the last name that it evaluated, which may be lines further on among the
//! arguments. So `node.map(text)` becomes `node.map(text, ...$none)`, where that name has the place of `map`. A loop
//! that is stopped has the place of the last call, so its body starts with one: `$turn()`.

use oxc_allocator::Allocator;
use oxc_ast::ast::{Argument, CallExpression, Expression, Program, Statement};
use oxc_ast_visit::{VisitMut, walk_mut};
use oxc_parser::Parser;
use oxc_span::{GetSpan, GetSpanMut, SourceType};

pub fn pin<'a>(allocator: &'a Allocator, program: &mut Program<'a>) {
    Pin(allocator).visit_program(program);
}

struct Pin<'a>(&'a Allocator);

impl<'a> VisitMut<'a> for Pin<'a> {
    fn visit_statement(&mut self, statement: &mut Statement<'a>) {
        walk_mut::walk_statement(self, statement);
        let (place, body) = match statement {
            Statement::WhileStatement(it) => (it.span, &mut it.body),
            Statement::DoWhileStatement(it) => (it.span, &mut it.body),
            Statement::ForStatement(it) => (it.span, &mut it.body),
            _ => return,
        };
        let mut model = Parser::new(self.0, "{ $turn(); ; }", SourceType::script()).parse().program.body;
        if let Some(Statement::BlockStatement(mut block)) = model.pop()
            && let [Statement::ExpressionStatement(turn), rest] = &mut block.body[..]
            && let Expression::CallExpression(call) = &mut turn.expression
        {
            (call.span, *call.callee.span_mut()) = (place, place);
            turn.span = place;
            std::mem::swap(rest, body);
            block.span = place;
            *body = Statement::BlockStatement(block);
        }
    }

    fn visit_call_expression(&mut self, call: &mut CallExpression<'a>) {
        walk_mut::walk_call_expression(self, call);
        let name = match &call.callee {
            _ if call.arguments.is_empty() => return,
            Expression::StaticMemberExpression(member) => member.property.span,
            Expression::ComputedMemberExpression(member) => member.expression.span(),
            callee => callee.span(),
        };
        let model = Parser::new(self.0, "f(...$none)", SourceType::script()).parse_expression();
        if let Ok(Expression::CallExpression(mut model)) = model
            && let Some(Argument::SpreadElement(mut none)) = model.arguments.pop()
        {
            (none.span, *none.argument.span_mut()) = (name, name);
            call.arguments.push(Argument::SpreadElement(none));
        }
    }
}
