//! A Python file as a plan of one step, and PyTorch's own layers as such files.

use std::sync::Arc;

use crate::compute::algorithms::Algorithm;
use crate::compute::plan::{Action, PlanBuilder, PythonCall, Step, Unit};
use crate::compute::problem::{Operator, Problem};
use crate::compute::tensor::DType;

pub fn algorithm(name: &str, text: &Arc<str>) -> Algorithm {
    let (file, text) = (name.to_owned(), text.clone());
    Algorithm::new(name, "Your own Python", &Operator::NAMES, move |plan| {
        call(plan, &file, text.clone());
        Ok(())
    })
}

pub fn torch() -> Algorithm {
    let summary = "PyTorch's own layer, in your Python";
    let torch = Algorithm::new("torch", summary, &["conv", "convt", "wtconv"], |plan| {
        call(plan, "pytorch_layer.py", plain_layer(plan.problem).expect("it takes only layers").into());
        // As for `cudnn`, whose engines it chooses from.
        plan.allow_error_growth(if plan.problem.dtype == DType::Tf32 { 12.0 } else { 2.5 });
        Ok(())
    });
    torch.only_on_request()
}

/// The layer in plain PyTorch, which is also where a user starts.
pub fn plain_layer(problem: &Problem) -> Option<&'static str> {
    match problem.operator {
        Operator::Conv(_) => Some(include_str!("../../../../assets/starts/conv.py")),
        Operator::ConvTransposed { .. } => Some(include_str!("../../../../assets/starts/convt.py")),
        Operator::WtConv(_) => Some(include_str!("../../../../assets/starts/wtconv.py")),
        Operator::Dwt(_) => None,
    }
}

fn call(plan: &mut PlanBuilder<'_>, file: &str, text: Arc<str>) {
    let problem = *plan.problem;
    let arguments = problem.operands().into_iter().map(|operand| match plan.operand(&operand.name) {
        buffer if operand.is_result => plan.output(buffer),
        buffer => plan.input(buffer),
    });
    let action = Action::Python(PythonCall { file: file.to_owned(), text, problem, folder: None });
    let (name, arguments) = (problem.pass.name().to_owned(), arguments.collect());
    plan.push(Step { name, arguments, flops: problem.flops(), unit: Unit::Unknown, action });
    super::verify_strictly(plan);
}
