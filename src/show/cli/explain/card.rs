//! The device that `explain` plans for, and the rates that it bounds with.

use std::path::PathBuf;

use clap::Args;

use crate::cache::Cache;
use crate::compute::device::{Device, DeviceChoice};
use crate::measure::analysis::{Basis, DATA_SHEETS, DataSheet, Roofs};
use crate::measure::profile::Profiler;
use crate::measure::session::RECORDING;
use crate::measure::session::view_state::TypedCeilings;
use crate::show::cli::{Failure, TargetArgs};
use crate::suggest;

const RECORDED: &str = "h100-recorded";

#[derive(Args)]
pub struct CardArgs {
    #[arg(long, default_value = "auto", value_parser = parse_device, help = device_help())]
    device: Choice,
    /// Bound by these rates in place of the device's, such as "dram=2TB/s f32=20TFLOP/s tensor=300TFLOP/s"
    #[arg(long, value_name = "RATES", value_parser = parse_ceilings)]
    ceilings: Option<TypedCeilings>,
    /// Take the CUDA sources from this folder, written by `convscope kernels`, in place of the embedded ones
    #[arg(long, value_name = "DIR")]
    kernels: Option<PathBuf>,
}

#[derive(Clone, Copy)]
enum Choice {
    Real(DeviceChoice),
    Recorded,
    DataSheet(&'static DataSheet),
}

pub struct DeviceWithRoofs {
    pub device: Device,
    pub roofs: Roofs,
    pub basis: Basis,
}

impl CardArgs {
    pub fn open(&self) -> Result<DeviceWithRoofs, Failure> {
        let typed = self.ceilings.as_ref().map(|ceilings| (Roofs::typed(ceilings), Basis::Typed));
        let (device, own) = match self.device {
            Choice::DataSheet(sheet) => (sheet.device(), (sheet.roofs, Basis::DataSheet(sheet.source))),
            Choice::Recorded => {
                let device = &RECORDING.devices()[0];
                let ceilings = RECORDING.ceilings(device).expect("the recording has ceilings");
                (device.clone(), (Roofs::measured(device, &ceilings), Basis::Recorded))
            }
            Choice::Real(device) => {
                let backend = TargetArgs { device, kernels: self.kernels.clone() }.open()?;
                let mut profiler = Profiler::new(backend, Cache::of_user());
                let device = profiler.device().clone();
                let roofs = match typed {
                    Some(typed) => typed,
                    None => (Roofs::measured(&device, &profiler.remembered_ceilings()?), Basis::Measured),
                };
                (device, roofs)
            }
        };
        let (roofs, basis) = typed.unwrap_or(own);
        Ok(DeviceWithRoofs { device, roofs, basis })
    }
}

fn described_names() -> Vec<&'static str> {
    DATA_SHEETS.iter().map(|sheet| sheet.key).chain([RECORDED]).collect()
}

fn device_help() -> String {
    format!("auto, cpu, cuda, cuda:N, or a card that need not be here: {}", described_names().join(", "))
}

fn parse_device(text: &str) -> Result<Choice, String> {
    let name = text.trim().to_lowercase();
    match DATA_SHEETS.iter().find(|sheet| sheet.key == name) {
        Some(sheet) => Ok(Choice::DataSheet(sheet)),
        None if name == RECORDED => Ok(Choice::Recorded),
        None => name.parse().map(Choice::Real).map_err(|_| {
            let names = [vec!["auto", "cpu", "cuda", "cuda:N"], described_names()].concat();
            format!("unknown device '{name}': {}", suggest::choices(&name, &names))
        }),
    }
}

/// The `--device` of the commands that execute something.
pub fn parse_real_device(text: &str) -> Result<DeviceChoice, String> {
    text.parse().map_err(|unknown| match parse_device(text) {
        Ok(_) => format!(
            "'{text}' describes a card, so it can only be explained, not run: use `convscope explain --device \
             {text}`, or choose from auto, cpu, cuda or cuda:N"
        ),
        Err(_) => unknown,
    })
}

fn parse_ceilings(text: &str) -> Result<TypedCeilings, String> {
    const NAMES: [&str; 3] = ["dram", "f32", "tensor"];
    let mut rates = [None; 3];
    for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        let index = NAMES.iter().position(|known| known.eq_ignore_ascii_case(name));
        let index =
            index.ok_or_else(|| format!("unknown ceiling '{name}': {}", suggest::choices(name, &NAMES)))?;
        let unit = if index == 0 { "B" } else { "FLOP" };
        let rate = parse_rate(value, unit).ok_or_else(|| {
            format!(
                "'{word}' needs a rate that a device could have, with its unit, such as {name}=1.5T{unit}/s"
            )
        })?;
        if rates[index].replace(rate).is_some() {
            return Err(format!("{name} is given twice"));
        }
    }
    match rates {
        [Some(dram_bytes_per_s), Some(f32_flops_per_s), tensor_flops_per_s] => {
            Ok(TypedCeilings { dram_bytes_per_s, f32_flops_per_s, tensor_flops_per_s })
        }
        _ => Err("give both dram and f32, such as \"dram=2TB/s f32=20TFLOP/s\"".into()),
    }
}

/// Reads `2TB/s` or `19.5TFLOPS`. Prefixes are powers of 1000.
fn parse_rate(text: &str, unit: &str) -> Option<f64> {
    let text = text.to_lowercase();
    let amount = text.strip_suffix('s')?.trim_end_matches('/').strip_suffix(&unit.to_lowercase())?;
    let mut prefixes = [("k", 1e3), ("m", 1e6), ("g", 1e9), ("t", 1e12), ("p", 1e15), ("", 1.0)].into_iter();
    let rate = prefixes
        .find_map(|(prefix, scale)| Some(amount.strip_suffix(prefix)?.parse::<f64>().ok()? * scale))?;
    TypedCeilings::RATES.contains(&rate).then_some(rate)
}
