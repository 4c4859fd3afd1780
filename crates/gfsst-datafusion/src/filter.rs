//! Turns DataFusion's expressions into a table's filters.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::ScalarValue;
use datafusion::functions::string::contains::ContainsFunc;
use datafusion::functions::string::ends_with::EndsWithFunc;
use datafusion::functions::string::starts_with::StartsWithFunc;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::expressions::{
    BinaryExpr, CastExpr, Column, DynamicFilterPhysicalExpr, InListExpr, IsNotNullExpr, IsNullExpr,
    LikeExpr, Literal, NotExpr,
};
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use gfsst_table::{Comparison, Filter, Predicate};

type Expr = Arc<dyn PhysicalExpr>;

/// Whether each value of `from` is the same value in `to`, so that a test may run on either.
pub fn keeps_values(from: &DataType, to: &DataType) -> bool {
    from == to
        || matches!((is_text(from), is_text(to)), (Some(true), Some(_)) | (Some(_), Some(false)))
}

/// Whether a string or binary type of varying length is the former.
fn is_text(data_type: &DataType) -> Option<bool> {
    match data_type {
        DataType::Dictionary(_, values) => {
            is_text(values).filter(|_| !matches!(**values, DataType::Dictionary(..)))
        }
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => Some(true),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView => Some(false),
        _ => None,
    }
}

/// Translates expressions on the columns of a query, for a table that stores them.
pub struct Translator<'a> {
    /// The columns as the query has them.
    pub declared: &'a Schema,
    /// The columns as the table has them.
    pub stored: &'a Schema,
}

impl Translator<'_> {
    /// The filter that is true, false and unknown for the same rows as `expr`, if there is one.
    pub fn exact(&self, expr: &Expr) -> Option<Filter> {
        self.translate(expr).filter(|filter| filter.check(self.stored).is_ok())
    }

    /// A filter that is true for all rows that `expr` now is, and perhaps for more.
    pub fn implied(&self, expr: &Expr) -> Option<Filter> {
        if let Some(dynamic) = expr.downcast_ref::<DynamicFilterPhysicalExpr>() {
            return self.implied(&dynamic.current().ok()?);
        }
        let binary = expr.downcast_ref::<BinaryExpr>();
        let sides = |binary: &BinaryExpr| [binary.left(), binary.right()].map(|e| self.implied(e));
        let filter = match binary.map(|binary| (binary, binary.op())) {
            Some((binary, Operator::And)) => match sides(binary) {
                [None, None] => return None,
                sides => Filter::all(sides.into_iter().flatten()),
            },
            Some((binary, Operator::Or)) => {
                let [left, right] = sides(binary);
                Filter::any([left?, right?])
            }
            _ => self.translate(expr)?,
        };
        Some(filter).filter(|filter| filter.check(self.stored).is_ok())
    }

    fn translate(&self, expr: &Expr) -> Option<Filter> {
        if let Some(binary) = expr.downcast_ref::<BinaryExpr>() {
            self.binary(binary.left(), *binary.op(), binary.right())
        } else if let Some(not) = expr.downcast_ref::<NotExpr>() {
            Some(!self.translate(not.arg())?)
        } else if let Some(test) = expr.downcast_ref::<IsNullExpr>() {
            Some(Filter::is_null(self.column(test.arg())?))
        } else if let Some(test) = expr.downcast_ref::<IsNotNullExpr>() {
            Some(!Filter::is_null(self.column(test.arg())?))
        } else if let Some(like) = expr.downcast_ref::<LikeExpr>() {
            let operator =
                if like.case_insensitive() { Operator::ILikeMatch } else { Operator::LikeMatch };
            self.binary(like.expr(), operator, like.pattern()).map(negated_if(like.negated()))
        } else if let Some(list) = expr.downcast_ref::<InListExpr>() {
            let values: Option<Vec<_>> =
                list.list().iter().map(|item| literal(item).cloned()).collect();
            let values = ScalarValue::iter_to_array(values?).ok()?;
            Some(Filter::is_in(self.column(list.expr())?, values)).map(negated_if(list.negated()))
        } else if let Some(call) = expr.downcast_ref::<ScalarFunctionExpr>() {
            self.call(call)
        } else if let Some(value) = literal(expr) {
            let ScalarValue::Boolean(Some(holds)) = value else { return None };
            Some(Filter::all([])).map(negated_if(!holds))
        } else {
            Some(Filter::compare(self.column(expr)?, Comparison::Equal, true))
        }
    }

    fn binary(&self, left: &Expr, operator: Operator, right: &Expr) -> Option<Filter> {
        use Operator::*;
        match operator {
            And => return Some(Filter::all([self.translate(left)?, self.translate(right)?])),
            Or => return Some(Filter::any([self.translate(left)?, self.translate(right)?])),
            _ if literal(left).is_some() && literal(right).is_none() => {
                return self.binary(right, operator.swap()?, left);
            }
            _ => {}
        }
        let (column, value) = (self.column(left)?, literal(right)?);
        let compare =
            |comparison| Some(Filter::compare(column, comparison, value.to_array().ok()?));
        let matches = |predicate| Filter::matches(column, predicate).ok();
        let text = || value.try_as_str().flatten();
        let filter = match operator {
            Eq | NotEq => compare(Comparison::Equal),
            Lt => compare(Comparison::Less),
            LtEq => compare(Comparison::LessOrEqual),
            Gt => compare(Comparison::Greater),
            GtEq => compare(Comparison::GreaterOrEqual),
            IsDistinctFrom | IsNotDistinctFrom if value.is_null() => Some(Filter::is_null(column)),
            IsDistinctFrom | IsNotDistinctFrom => {
                Some(Filter::all([compare(Comparison::Equal)?, !Filter::is_null(column)]))
            }
            LikeMatch | NotLikeMatch => matches(Predicate::Like(text()?)),
            ILikeMatch | NotILikeMatch => matches(Predicate::ILike(text()?)),
            RegexMatch | RegexNotMatch => matches(Predicate::Regex(text()?)),
            RegexIMatch | RegexNotIMatch => {
                Filter::matches(column, Predicate::Regex(&format!("(?i){}", text()?))).ok()
            }
            _ => None,
        };
        filter.map(negated_if(matches!(
            operator,
            NotEq | IsDistinctFrom | NotLikeMatch | NotILikeMatch | RegexNotMatch | RegexNotIMatch
        )))
    }

    fn call(&self, call: &ScalarFunctionExpr) -> Option<Filter> {
        let [column, value] = call.args() else { return None };
        let (function, value) = (call.fun().inner(), literal(value)?.try_as_str()??.as_bytes());
        let predicate = if function.is::<ContainsFunc>() {
            Predicate::Contains(value)
        } else if function.is::<StartsWithFunc>() {
            Predicate::StartsWith(value)
        } else if function.is::<EndsWithFunc>() {
            Predicate::EndsWith(value)
        } else {
            return None;
        };
        Filter::matches(self.column(column)?, predicate).ok()
    }

    /// The name of the stored column whose values are those of `expr`.
    fn column<'a>(&self, expr: &'a Expr) -> Option<&'a str> {
        let (inner, cast) = match expr.downcast_ref::<CastExpr>() {
            Some(cast) => (cast.expr(), Some(cast.cast_type())),
            None => (expr, None),
        };
        let name = inner.downcast_ref::<Column>()?.name();
        let declared = self.declared.fields().find(name)?.1.data_type();
        let stored = self.stored.fields().find(name)?.1.data_type();
        let is_kept = cast.is_none_or(|cast| keeps_values(declared, cast));
        (is_kept && keeps_values(stored, declared)).then_some(name)
    }
}

fn literal(expr: &Expr) -> Option<&ScalarValue> {
    expr.downcast_ref::<Literal>().map(Literal::value)
}

fn negated_if(is_negated: bool) -> impl Fn(Filter) -> Filter {
    move |filter| if is_negated { !filter } else { filter }
}
