//! The sizes of a model's inputs, from what it declares and what the user adds.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::str::FromStr;

use super::proto::{Declaration, Dimension, Graph};
use super::value::{Element, Int, Known, MOST_AXES, Value};
use super::{ModelError, printable};

/// `[NAME=]1x3x224x224`. With no name it is for the first input that has as many axes.
#[derive(Clone, Debug, PartialEq)]
pub struct InputShape {
    name: Option<String>,
    dims: Vec<u32>,
}

impl FromStr for InputShape {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, sizes) = text.rsplit_once('=').map_or((None, text), |(name, sizes)| (Some(name), sizes));
        let sizes = sizes.trim().trim_matches(['(', ')', '[', ']']).split(['x', 'X', '×', ',']);
        let dims = sizes.map(|size| size.trim().parse().ok().filter(|&size| size > 0)).collect::<Option<_>>();
        Ok(Self {
            name: name.map(|name| name.trim().to_owned()),
            dims: dims.ok_or("write sizes from 1, such as 1x3x224x224 or images=1x3x224x224")?,
        })
    }
}

impl InputShape {
    /// The sizes, with the first replaced by `batch`. A 1-D input, or one fixed at another size, keeps its own.
    fn dims_for(&self, input: &Declaration, batch: Option<Int>) -> Vec<Int> {
        let mut dims: Vec<Int> = self.dims.iter().map(|&size| size.into()).collect();
        let fixed = axes(input).first().and_then(|axis| axis.size).map(Int::from);
        if let Some(batch) = batch.filter(|&batch| dims.len() > 1 && fixed.is_none_or(|size| size == batch)) {
            dims[0] = batch;
        }
        dims
    }
}

/// Exports bake a fixed batch size into their Reshape nodes, so such a graph is traced with its own, and
/// the layers are scaled afterwards.
#[derive(Clone, Copy)]
struct Rebatch {
    traced: Int,
    wanted: Int,
}

#[derive(Default)]
pub struct Inputs<'m> {
    pub values: Vec<(&'m str, Known)>,
    /// The size of each named axis, such as `batch`.
    symbols: HashMap<&'m str, Int>,
    rebatch: Option<Rebatch>,
    /// A fixed size is overridden, so what the model declares of its other values no longer holds.
    is_resized: bool,
}

impl<'m> Inputs<'m> {
    pub fn bind(graph: &'m Graph, batch: Option<usize>, shapes: &[InputShape]) -> Result<Self, ModelError> {
        // Older models list their weights as inputs too.
        let weights: HashSet<&str> = graph.initializers.iter().map(|tensor| tensor.name.as_str()).collect();
        let inputs: Vec<_> = graph.inputs.iter().filter(|input| !weights.contains(&*input.name)).collect();
        let given = assign(&inputs, shapes)?;

        // The batch is the first axis of the first input that has several.
        let leading =
            inputs.iter().position(|input| input.tensor.shape.as_ref().is_none_or(|axes| axes.len() > 1));
        let batch_axis = leading.and_then(|place| axes(inputs[place]).first());
        let given_batch = leading.and_then(|place| given[place]).map(|shape| Int::from(shape.dims[0]));
        let wanted = batch.map(|batch| batch as Int).or(given_batch);
        let traced = batch_axis.and_then(|axis| axis.size).map(Int::from).or(wanted).unwrap_or(1);
        let rebatch = wanted.filter(|&wanted| wanted != traced).map(|wanted| Rebatch { traced, wanted });
        let mut bound = Self { rebatch, ..Self::default() };

        // Those with a given shape come first, since they settle named sizes for the others.
        let mut inputs: Vec<_> = inputs.into_iter().zip(given).collect();
        inputs.sort_by_key(|(_, given)| given.is_none());
        for (input, given) in inputs {
            let dims = match given {
                Some(shape) => {
                    let is_batched = batch.is_some() || given_batch == Some(shape.dims[0].into());
                    Some(shape.dims_for(input, is_batched.then_some(traced)))
                }
                None => bound.dims(input, Some(traced)),
            };
            for (axis, &size) in axes(input).iter().zip(dims.iter().flatten()) {
                bound.settle(axis, size);
            }
            bound.values.push((&input.name, input_value(input, dims)));
        }
        Ok(bound)
    }

    /// The shape that the model declares for a value, if all its sizes are known and no input was resized.
    pub fn declared(&self, declaration: &Declaration) -> Option<Value> {
        let dims = self.dims(declaration, None).filter(|_| !self.is_resized)?;
        Value::new(Element::of(declaration.tensor.element_type.into()), dims).ok()
    }

    /// Turns a layer's traced batch size into the one that the user asks for.
    pub fn batch(&self, size: Int) -> Int {
        match self.rebatch {
            Some(Rebatch { traced, wanted }) => (size / traced).max(1) * wanted,
            None => size,
        }
    }

    /// Records the size of an input's axis, for every other axis that has the same name.
    fn settle(&mut self, axis: &'m Dimension, size: Int) {
        self.is_resized |= axis.size.is_some_and(|fixed| Int::from(fixed) != size);
        // Converters write "?" or "None" for any open size, related or not.
        if !["", "?", "None"].contains(&axis.symbol.as_str()) {
            self.symbols.insert(&axis.symbol, size);
        }
    }

    fn dims(&self, declaration: &Declaration, open_batch: Option<Int>) -> Option<Vec<Int>> {
        let size = |(place, axis): (usize, &Dimension)| {
            let settled = || self.symbols.get(axis.symbol.as_str()).copied();
            axis.size.map(Int::from).or_else(settled).or(open_batch.filter(|_| place == 0))
        };
        declaration.tensor.shape.as_ref()?.iter().take(MOST_AXES + 1).enumerate().map(size).collect()
    }
}

/// For each input, the shape that is meant for it.
fn assign<'a>(
    inputs: &[&Declaration],
    shapes: &'a [InputShape],
) -> Result<Vec<Option<&'a InputShape>>, ModelError> {
    let mut given = vec![None; inputs.len()];
    for shape in shapes {
        let fits = |input: &Declaration| {
            shape.name.as_ref().is_none_or(|name| *name == input.name)
                && input.tensor.shape.as_ref().is_none_or(|axes| axes.len() == shape.dims.len())
        };
        let Some(place) = (0..inputs.len()).find(|&place| given[place].is_none() && fits(inputs[place]))
        else {
            let known: Vec<String> = inputs.iter().take(8).map(|input| describe(input)).collect();
            return Err(ModelError::Misfit(format!(
                "it has no further input {}with {} axes, only {}",
                shape.name.as_ref().map_or(String::new(), |name| format!("'{name}' ")),
                shape.dims.len(),
                if known.is_empty() { "constants".to_owned() } else { known.join(", ") }
            )));
        };
        given[place] = Some(shape);
    }
    Ok(given)
}

fn input_value(input: &Declaration, dims: Option<Vec<Int>>) -> Known {
    let fault = |fault: &str| format!("the input {} {fault}", describe(input)).into();
    let dims =
        dims.ok_or_else(|| fault("has open sizes: give its shape, on the command line with --input-shape"))?;
    let value = Value::new(Element::of(input.tensor.element_type.into()), dims);
    value.map(Rc::new).map_err(|_| fault("is given an impossible shape"))
}

fn axes(declaration: &Declaration) -> &[Dimension] {
    declaration.tensor.shape.as_deref().unwrap_or_default()
}

/// `'images' [batch, 3, ?, ?]`
fn describe(input: &Declaration) -> String {
    let size = |axis: &Dimension| match (axis.size, axis.symbol.as_str()) {
        (Some(size), _) => size.to_string(),
        (None, "") => "?".to_owned(),
        (None, symbol) => printable(symbol),
    };
    let sizes: Vec<String> = axes(input).iter().take(MOST_AXES).map(size).collect();
    let sizes = if input.tensor.shape.is_some() { sizes.join(", ") } else { "…".to_owned() };
    format!("'{}' [{sizes}]", printable(&input.name))
}
