//! The integer arithmetic in a CUDA file's pragmas.

use evalexpr::{ContextWithMutableFunctions, ContextWithMutableVariables, EvalexprError, Function};
use evalexpr::{HashMapContext, Value};

use crate::compute::plan::{Constant, Constants};

/// The evaluator recurses, so a line of nothing but brackets must not be long.
const MOST_CHARACTERS: usize = 400;

/// The names that an expression may use.
pub struct Scope(HashMapContext);

impl Scope {
    pub fn of(constants: &Constants) -> Self {
        let ceil_div = Function::new(|arguments| {
            let [count, step] = &arguments.as_fixed_len_tuple(2)?[..] else { unreachable!("it has two") };
            let ([count, step], negative) =
                ([count.as_int()?, step.as_int()?], "ceil_div needs a divisor above 0");
            match step {
                1.. => Ok(Value::Int(count.saturating_add(step - 1) / step)),
                _ => Err(EvalexprError::CustomMessage(negative.into())),
            }
        });
        let mut scope = Self(HashMapContext::new());
        for (name, function) in [("ceil_div", ceil_div), ("dim3", Function::new(|sides| Ok(sides.clone())))] {
            scope.0.set_function(name.into(), function).expect("this context takes functions");
        }
        for (name, constant) in constants {
            match *constant {
                Constant::Int(value) => scope.set(name, Value::Int(value)),
                Constant::Bool(value) => scope.set(name, Value::Boolean(value)),
                _ => {}
            }
        }
        scope
    }

    /// Adds one of the file's own constants, unless it is beyond this arithmetic. Then only its use is an error.
    pub fn define(&mut self, name: &str, expression: &str) {
        self.evaluate(expression).into_iter().for_each(|value| self.set(name, value));
    }

    fn set(&mut self, name: &str, value: Value) {
        // Only a name that is declared twice, with two types, is refused. The compiler reports that.
        let _ = self.0.set_value(name.into(), value);
    }

    fn evaluate(&self, expression: &str) -> Result<Value, String> {
        if expression.len() > MOST_CHARACTERS {
            return Err(format!("an expression may have at most {MOST_CHARACTERS} characters"));
        }
        // The evaluator would take this for a power, and C for an exclusive or.
        if expression.contains('^') {
            return Err(format!("'{expression}' has a ^, which a pragma cannot use"));
        }
        evalexpr::eval_with_context(expression, &self.0).map_err(|error| match error {
            EvalexprError::VariableIdentifierNotFound(name)
            | EvalexprError::FunctionIdentifierNotFound(name) => {
                format!("'{name}' is no tensor, workspace or constant that a pragma can use")
            }
            other => format!("'{expression}' cannot be worked out: {other}"),
        })
    }

    pub fn integer(&self, expression: &str) -> Result<i64, String> {
        match self.evaluate(expression)? {
            Value::Int(value) => Ok(value),
            Value::Boolean(value) => Ok(value.into()),
            other => Err(format!("'{expression}' is {other}, and not a whole number")),
        }
    }

    pub fn size(&self, expression: &str) -> Result<usize, String> {
        let value = self.integer(expression)?;
        usize::try_from(value).map_err(|_| format!("'{expression}' is {value}, which is below zero"))
    }

    /// A number or a `dim3`, with ones for the sides that are left out.
    pub fn sides(&self, expression: &str) -> Result<[usize; 3], String> {
        let value = self.evaluate(expression)?;
        let given = value.as_tuple().unwrap_or_else(|_| vec![value.clone()]);
        let side = |axis: usize| usize::try_from(given.get(axis).map_or(Ok(1), Value::as_int).ok()?).ok();
        match [0, 1, 2].map(side) {
            [Some(x @ 1..), Some(y @ 1..), Some(z @ 1..)] if given.len() <= 3 => Ok([x, y, z]),
            _ => Err(format!("'{expression}' is {value}, and not one to three whole numbers above zero")),
        }
    }
}
