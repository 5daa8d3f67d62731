//! A correct file for a user to start from.

use minijinja::{Environment, context};

use super::{Language, python};
use crate::compute::problem::{Operator, Pass, Problem};
use crate::compute::tensor::DType;

const TEMPLATES: [(&str, &str); 3] = [
    ("common", include_str!("../../../../assets/starts/common.cu.jinja")),
    ("conv", include_str!("../../../../assets/starts/conv.cu.jinja")),
    ("wtconv", include_str!("../../../../assets/starts/wtconv.cu.jinja")),
];

pub fn start_for(problem: &Problem, language: Language) -> Result<String, String> {
    let (template, levels) = match (problem.operator, language) {
        (Operator::Dwt(_), _) => {
            return Err("there is a start for conv, convt and wtconv, and none for dwt".into());
        }
        (_, Language::Python) => return Ok(python::plain_layer(problem).expect("it is a layer").to_owned()),
        (Operator::WtConv(layer), _) if problem.pass == Pass::Forward => ("wtconv", layer.levels),
        (Operator::WtConv(_), _) => {
            return Err(
                "WTConv's start in CUDA has no gradients: give pass=forward, or start in Python".into()
            );
        }
        _ => ("conv", 0),
    };
    let (dtypes, header) = match problem.dtype {
        DType::F32 | DType::Tf32 => ("f32,tf32", None),
        DType::F16 => ("f16", Some("cuda_fp16.h")),
        DType::Bf16 => ("bf16", Some("cuda_bf16.h")),
    };
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_keep_trailing_newline(true);
    let values = context! {
        problem => problem.to_string(),
        operator => problem.operator.name(),
        pass => problem.pass.name(),
        has_output => problem.pass.wants_output(),
        has_input_gradient => problem.pass.wants_input_gradient(),
        has_weight_gradient => problem.pass.wants_parameter_gradients(),
        dtypes,
        header,
        levels,
    };
    let rendered = (TEMPLATES.iter().try_for_each(|(name, text)| templates.add_template(name, text)))
        .and_then(|()| templates.get_template(template)?.render(values));
    Ok(rendered.expect("the templates are valid"))
}
