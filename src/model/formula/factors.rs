//! Keeps `*` to numbers. On text or a list it repeats, and a short formula could then fill the memory.

use minijinja::machinery::ast::{BinOpKind, CallArg, Expr};

/// Something that is not a number reaches a product.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`*` multiplies only numbers. Leave text and lists out of the product.")]
pub struct NotANumber;

/// The names whose values reach a product. It fails if anything else could that is not a number.
pub fn names_in(expression: &Expr, is_factor: bool) -> Result<Vec<String>, NotANumber> {
    if let Some(name) = dotted_name(expression) {
        return Ok(if is_factor { vec![name] } else { Vec::new() });
    }
    if is_factor && !may_be_factor(expression) {
        return Err(NotANumber);
    }

    let mut names = Vec::new();
    for (part, is_factor) in parts(expression, is_factor) {
        names.extend(names_in(part, is_factor)?);
    }
    Ok(names)
}

/// `wall`, `var.level` or `var['level']`.
fn dotted_name(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Var(variable) => Some(variable.id.to_owned()),
        Expr::GetAttr(member) => Some(format!("{}.{}", dotted_name(&member.expr)?, member.name)),
        Expr::GetItem(item) => {
            let Expr::Const(key) = &item.subscript_expr else {
                return None;
            };
            let table = dotted_name(&item.expr)?;
            Some(format!("{table}.{}", key.value.as_str()?))
        }
        _ => None,
    }
}

fn may_be_factor(expression: &Expr) -> bool {
    match expression {
        Expr::Const(constant) => constant.value.as_str().is_none(),
        Expr::BinOp(operation) => !matches!(operation.op, BinOpKind::Concat),
        Expr::UnaryOp(_) | Expr::Compare(_) | Expr::IfExpr(_) | Expr::Call(_) => true,
        _ => false,
    }
}

fn value_of<'a>(argument: &'a CallArg<'a>) -> &'a Expr<'a> {
    match argument {
        CallArg::Pos(value)
        | CallArg::Kwarg(_, value)
        | CallArg::PosSplat(value)
        | CallArg::KwargSplat(value) => value,
    }
}

/// What an expression is made of, and for each part whether its value reaches a product as it is.
fn parts<'a>(expression: &'a Expr<'a>, is_factor: bool) -> Vec<(&'a Expr<'a>, bool)> {
    let others: Vec<&Expr> = match expression {
        Expr::BinOp(operation) => {
            let passes_on = match operation.op {
                BinOpKind::Mul => true,
                BinOpKind::Add | BinOpKind::Rem | BinOpKind::ScAnd | BinOpKind::ScOr => is_factor,
                _ => false,
            };
            return vec![(&operation.left, passes_on), (&operation.right, passes_on)];
        }
        Expr::IfExpr(choice) => {
            let branches = [&choice.true_expr].into_iter().chain(&choice.false_expr);
            return branches
                .map(|branch| (branch, is_factor))
                .chain([(&choice.test_expr, false)])
                .collect();
        }
        Expr::Var(_) | Expr::Const(_) => Vec::new(),
        Expr::UnaryOp(operation) => vec![&operation.expr],
        Expr::GetAttr(member) => vec![&member.expr],
        Expr::GetItem(item) => vec![&item.expr, &item.subscript_expr],
        Expr::Slice(slice) => [&slice.start, &slice.stop, &slice.step]
            .into_iter()
            .flatten()
            .chain([&slice.expr])
            .collect(),
        Expr::Compare(chain) => chain
            .ops
            .iter()
            .map(|link| &link.expr)
            .chain([&chain.expr])
            .collect(),
        Expr::Filter(filter) => filter
            .args
            .iter()
            .map(value_of)
            .chain(&filter.expr)
            .collect(),
        Expr::Test(test) => test.args.iter().map(value_of).chain([&test.expr]).collect(),
        Expr::Call(call) => call.args.iter().map(value_of).chain([&call.expr]).collect(),
        Expr::List(list) => list.items.iter().collect(),
        Expr::Tuple(tuple) => tuple.items.iter().collect(),
        Expr::Map(map) => map.keys.iter().chain(&map.values).collect(),
    };
    others.into_iter().map(|part| (part, false)).collect()
}
