//! A user's CUDA file as a plan: a step for each of its launches.

use std::collections::HashMap;
use std::sync::Arc;

use super::expression::Scope;
use super::pragmas::{LaunchPragma, Pragmas};
use crate::compute::algorithms::{Algorithm, Unsupported};
use crate::compute::device::Gpu;
use crate::compute::plan::{
    Action, Argument, BufferId, Constant, Kernel, Launch, OptionSpec, PlanBuilder, Role, Step, Unit,
};
use crate::compute::problem::{FilterNames, MAX_LEVELS, gradient_of, names};
use crate::compute::tensor::DType;
use crate::units;

const MOST_THREADS: usize = 1024;
const MOST_GRID: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];
const MOST_BLOCK_DEPTH: usize = 64;
/// Far above any card's memory, and far below what would overflow a sum of sizes.
const MOST_WORKSPACE_BYTES: usize = 1 << 44;

pub fn algorithm(name: &str, text: &Arc<str>) -> Result<Algorithm, String> {
    let pragmas = Pragmas::parse(name, text)?;
    let tuning = Vec::from_iter(pragmas.tuning.iter().map(|(name, values)| OptionSpec {
        name: name.clone().into(),
        help: "A constant of the file".into(),
        values: Vec::from_iter(values.iter().map(i64::to_string)).join(" ").into(),
    }));
    let operators = pragmas.operators.clone();
    let file = File { name: name.into(), text: text.clone(), pragmas, tuning: tuning.clone() };
    Ok(Algorithm::new(name, "Your own CUDA", &operators, move |plan| file.build(plan)).with_tuning(&tuning))
}

struct File {
    name: String,
    text: Arc<str>,
    pragmas: Pragmas,
    tuning: Vec<OptionSpec>,
}

impl File {
    fn build(&self, plan: &mut PlanBuilder<'_>) -> Result<(), Unsupported> {
        if let Some(objection) = self.pragmas.objection(plan.problem) {
            return Err(Unsupported(objection));
        }
        let mut constants = super::constants::of(plan.problem);
        let tuned = |spec: &OptionSpec| {
            (spec.name.clone(), Constant::Int(plan.options.get(spec).parse().unwrap_or(0)))
        };
        constants.extend(self.tuning.iter().map(tuned));
        let mut scope = Scope::of(&constants);
        self.pragmas.definitions.iter().for_each(|(name, expression)| scope.define(name, expression));

        let at =
            |line: usize| move |cause| Unsupported(format!("is stopped by {}:{line}: {cause}", self.name));
        for (line, requirement) in &self.pragmas.requirements {
            if scope.integer(requirement).map_err(at(*line))? == 0 {
                return Err(Unsupported(format!("requires {requirement}")));
            }
        }
        let gpu = plan.device.gpu().ok_or_else(|| Unsupported("needs an NVIDIA GPU".into()))?;
        let mut buffers = tensors(plan);
        for (line, (name, bytes)) in &self.pragmas.workspaces {
            let bytes = match scope.size(bytes).map_err(at(*line))? {
                _ if buffers.contains_key(name) => {
                    return Err(at(*line)(format!("the name '{name}' is taken")));
                }
                MOST_WORKSPACE_BYTES.. => {
                    return Err(at(*line)(format!("{name} is larger than any card's memory")));
                }
                bytes => bytes,
            };
            buffers.insert(name.clone(), Some(plan.workspace(name, DType::F32, bytes.div_ceil(4).max(1))));
        }
        let mut names = HashMap::<&str, usize>::new();
        for (index, (line, pragma)) in self.pragmas.launches.iter().enumerate() {
            let (entry, text) = (&pragma.entry, Some(self.text.clone()));
            let kernel = Kernel { text, ..Kernel::new(&self.name, entry, constants.clone()) };
            let arguments = pragma.arguments.iter().map(|argument| bind(argument, plan, &buffers, &scope));
            let step = Step {
                // The window finds a step by its name.
                name: match *names.entry(entry).and_modify(|count| *count += 1).or_insert(1) {
                    1 => entry.clone(),
                    count => format!("{entry} {count}"),
                },
                arguments: arguments.collect::<Result<_, _>>().map_err(at(*line))?,
                // How the launches share the arithmetic is not known.
                flops: if index + 1 == self.pragmas.launches.len() { plan.problem.flops() } else { 0 },
                unit: Unit::Unknown,
                action: Action::Launch(launch(pragma, kernel, &scope, gpu).map_err(at(*line))?),
            };
            plan.push(step);
        }
        super::verify_strictly(plan);
        Ok(())
    }
}

/// Every tensor by its name. One that the layer or the pass lacks, such as a bias, is `None`.
fn tensors(plan: &PlanBuilder<'_>) -> HashMap<String, Option<BufferId>> {
    let filters = [FilterNames::conv(true), FilterNames::wtconv_base(true)].into_iter();
    let filters = filters.chain((0..MAX_LEVELS).map(FilterNames::wtconv_level));
    let parameters = filters.flat_map(|it| [Some(it.weight), it.bias, it.scale]).flatten();
    let known = parameters.chain([names::INPUT, names::OUTPUT].map(str::to_owned));
    let absent = known.flat_map(|name| [(gradient_of(&name), None), (name, None)]);
    let present =
        plan.problem.operands().into_iter().map(|it| (it.name.clone(), Some(plan.operand(&it.name))));
    absent.chain(present).collect()
}

/// A buffer counts as written unless its parameter points to `const`, or it is one of the pass's inputs.
fn bind(
    (argument, parameter): &(String, String),
    plan: &PlanBuilder<'_>,
    buffers: &HashMap<String, Option<BufferId>>,
    scope: &Scope,
) -> Result<Argument, String> {
    let declared_type = parameter.split(['*', '[']).next().unwrap_or_default();
    let has_word = |word: &str| declared_type.split_whitespace().any(|other| other == word);
    let is_pointer = declared_type.len() < parameter.len();
    match buffers.get(argument) {
        _ if argument == "nullptr" => Ok(Argument::Null),
        Some(None) => Ok(Argument::Null),
        Some(&Some(buffer)) => {
            let is_given = matches!(&plan.buffer(buffer).role, Role::Operand(operand) if !operand.is_result);
            Ok(if is_given || has_word("const") { plan.input(buffer) } else { plan.output(buffer) })
        }
        None => match scope.integer(argument)? {
            _ if is_pointer || has_word("float") || has_word("double") => {
                Err(format!("'{argument}' is a whole number, and is passed to `{parameter}`"))
            }
            value => Ok(Argument::Integer(value)),
        },
    }
}

fn launch(pragma: &LaunchPragma, kernel: Kernel, scope: &Scope, gpu: Gpu) -> Result<Launch, String> {
    let [grid, block, shared] = &pragma.configuration;
    let (grid, block, shared_bytes) = (scope.sides(grid)?, scope.sides(block)?, scope.size(shared)?);
    let [blocks, threads] = [grid, block].map(|sides| sides.into_iter().fold(1, usize::saturating_mul));
    if threads > MOST_THREADS || block[2] > MOST_BLOCK_DEPTH {
        Err(format!(
            "a block of {block:?} has more than {MOST_THREADS} threads, or {MOST_BLOCK_DEPTH} along z"
        ))
    } else if grid.iter().zip(MOST_GRID).any(|(&side, most)| side > most) {
        Err(format!("a grid of {grid:?} exceeds {MOST_GRID:?}"))
    } else if shared_bytes > gpu.shared_bytes_per_block {
        let [need, most] = [shared_bytes, gpu.shared_bytes_per_block].map(|bytes| units::bytes(bytes as u64));
        Err(format!("a block needs {need} of shared memory, and may have {most}"))
    } else {
        Ok(Launch { dimensions: Some([grid, block]), ..Launch::new(kernel, blocks, threads, shared_bytes) })
    }
}
