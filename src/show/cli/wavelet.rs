//! `convscope wavelet`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::PossibleValuesParser;
use clap::{ArgGroup, Args};
use serde::Serialize;

use super::output::{self, Format};
use super::{Failure, OverwriteArgs, TargetArgs};
use crate::compute::problem::{Band, Mode, Operator, Wavelet, parse_mode, parse_wavelet};
use crate::measure::import::picture;
use crate::measure::import::samples::{self, SAMPLES};
use crate::measure::session::paths::is_same_file;
use crate::measure::study::{
    AddedNoise, Channel, Input, Processor, Recipe, Shrink, Study, Threshold, problem_on,
};
use crate::show::chart::study::quality::{psnr_in_words, ssim_in_words};
use crate::show::export::planes::Encoding;
use crate::show::export::study::{self as export, Part};
use crate::units;

#[derive(Args)]
#[command(group = ArgGroup::new("picture").required(true).args(["image", "sample"]))]
#[command(group = ArgGroup::new("details").args(["threshold", "keep"]))]
pub struct Arguments {
    /// A PNG, JPEG, TIFF, WebP or BMP picture, or a NumPy .npy array
    image: Option<PathBuf>,
    /// One of the window's sample photographs, in place of a file
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(SAMPLES.map(|it| it.name)))]
    sample: Option<String>,
    /// Read only this page of a stack, counted from 1. Otherwise every page gives channels
    #[arg(long, value_name = "N")]
    page: Option<NonZeroUsize>,
    /// Take only colour, luma, red, green, blue, or the channel of this number [default: all]
    #[arg(long)]
    channel: Option<Channel>,
    /// Any discrete wavelet of PyWavelets, such as haar, db4, sym8, coif2, bior4.4, rbio2.2 or dmey
    #[arg(long, default_value = "haar", value_parser = parse_wavelet)]
    wavelet: Wavelet,
    /// How many times the approximation is split
    #[arg(long, default_value_t = 1)]
    levels: usize,
    /// What lies beyond an edge: zero, constant, symmetric, reflect, periodic, smooth, antisymmetric,
    /// antireflect or periodization
    #[arg(long, default_value = "symmetric", value_parser = parse_mode)]
    mode: Mode,
    /// For the details: bayes, visu, a value where integer pictures are 0..1, or one for each level from the
    /// finest, such as 0.1,0.05
    #[arg(long, value_name = "VALUE|bayes|visu", value_parser = parse_threshold, allow_negative_numbers = true)]
    threshold: Option<Threshold>,
    /// Keep this percentage of the details: the largest, over all bands and channels
    #[arg(long, value_name = "PERCENT", value_parser = parse_keep, allow_negative_numbers = true)]
    keep: Option<Threshold>,
    /// What a threshold does to the details that it keeps
    #[arg(long, value_enum, default_value_t)]
    shrink: Shrink,
    /// Set a band to zero: one such as cD1, or LL, LH, HL or HH at every level; repeatable
    #[arg(long, value_name = "BAND", value_delimiter = ',')]
    mute: Vec<String>,
    /// Add Gaussian noise of this standard deviation first, where integer pictures are 0..1, and take the picture
    /// as it was for the reference
    #[arg(long, value_name = "SIGMA", value_parser = parse_magnitude, allow_negative_numbers = true)]
    noise: Option<f32>,
    /// The noise's seed
    #[arg(long, value_name = "N", default_value_t, requires = "noise")]
    seed: u64,
    /// A clean picture, against which PSNR and SSIM are printed
    #[arg(long, value_name = "FILE")]
    reference: Option<PathBuf>,
    /// The bands, after any edits: a .png mosaic, a float .tif mosaic, or a .safetensors
    #[arg(long, value_name = "FILE", required_unless_present_any = ["reconstruction", "reference", "noise"])]
    out: Option<PathBuf>,
    /// What the bands give back: a .png of the picture's depth, a float .tif, or a .safetensors
    #[arg(long, value_name = "FILE")]
    reconstruction: Option<PathBuf>,
    #[command(flatten)]
    overwrite: OverwriteArgs,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    target: TargetArgs,
}

/// The field names are the keys of the JSON and the columns of the CSV, which scripts rely on.
#[derive(Serialize)]
struct Row {
    band: String,
    meaning: &'static str,
    height: usize,
    width: usize,
    energy_share: f64,
    kept_share: f64,
    /// These are of the whole picture, and the same in every row.
    #[serde(skip_serializing_if = "Option::is_none")]
    psnr_db: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ssim: Option<f64>,
}

pub fn wavelet(arguments: &Arguments) -> Result<(), Failure> {
    let (recipe, files) = (arguments.recipe()?, arguments.files()?);
    let input = Arc::new(arguments.input()?);
    let shape = input.picture.planes.shape();
    for (_, _, encoding) in files.iter().filter(|(part, ..)| *part != Part::Bands) {
        encoding.check(shape.c, input.picture.is_rgb()).map_err(Failure::Usage)?;
    }
    let problem = problem_on(shape, Operator::Dwt(recipe.dwt())).map_err(Failure::Usage)?;
    problem.notes().iter().for_each(|note| output::note(note));

    let backend = arguments.target.open()?;
    let processor = if backend.device().gpu().is_some() { Processor::Gpu(&*backend) } else { Processor::Cpu };
    let study = Study::new(processor, input, &recipe).map_err(Failure::Failed)?;
    for (part, path, encoding) in files {
        if let Some(remark) =
            export::write(&study, part, processor, path, encoding).map_err(Failure::Failed)?
        {
            output::note(&format!("in '{}', {remark}", path.display()));
        }
    }
    Ok(print(&study, arguments.format)?)
}

impl Arguments {
    fn recipe(&self) -> Result<Recipe, Failure> {
        let Self { wavelet, levels, mode, shrink, .. } = *self;
        let threshold = self.threshold.clone().or(self.keep.clone()).unwrap_or_default();
        let mut recipe = Recipe { wavelet, levels, mode, threshold, shrink, ..Recipe::default() };
        if let Some(defect) = recipe.defect() {
            return Err(Failure::Usage(format!("the transform {defect}")));
        }
        if let Threshold::Values(values) = &recipe.threshold
            && ![1, levels].contains(&values.len())
        {
            let count = values.len();
            return Err(Failure::Usage(format!(
                "--threshold has {count} values and --levels is {levels}: give one value, or one for each level"
            )));
        }
        for word in &self.mute {
            let is_named = |&(band, level): &(Band, usize)| {
                [&band.name(level), band.short_name()]
                    .iter()
                    .any(|name| name.eq_ignore_ascii_case(word.trim()))
            };
            let named = Vec::from_iter(recipe.dwt().bands().filter(is_named));
            if named.is_empty() {
                let all = Vec::from_iter(recipe.dwt().band_names()).join(", ");
                return Err(Failure::Usage(format!(
                    "there is no band '{word}': choose from {all}, LL, LH, HL or HH"
                )));
            }
            recipe.muted.extend(named.into_iter().map(|(band, level)| band.name(level)));
        }
        Ok(recipe)
    }

    /// What is to be written. No file is touched unless all of them can be.
    fn files(&self) -> Result<Vec<(Part, &Path, Encoding)>, Failure> {
        let mut files: Vec<(Part, &Path, Encoding)> = Vec::new();
        for (part, path) in [(Part::Bands, &self.out), (Part::Reconstruction, &self.reconstruction)] {
            let Some(path) = path else { continue };
            let encoding = Encoding::named_by(path).map_err(Failure::Usage)?;
            super::keep_apart(self.image.iter().chain(&self.reference), path)?;
            self.overwrite.check(path, encoding.kind())?;
            if files.iter().any(|(_, other, _)| is_same_file(other, path)) {
                return Err(Failure::Usage("--out and --reconstruction name the same file".into()));
            }
            files.push((part, path, encoding));
        }
        Ok(files)
    }

    fn input(&self) -> Result<Input, Failure> {
        let page = self.page.map(NonZeroUsize::get);
        let picture = Arc::new(match &self.image {
            Some(path) => picture::open(path, page)?,
            None => samples::find(self.sample.as_deref().unwrap_or_default()).picture(),
        });
        if let Some(channel) = self.channel.filter(|channel| !picture.channels().contains(channel)) {
            let mut all = Vec::from_iter(picture.channels().iter().map(Channel::to_string));
            if all.len() > 8 {
                all.splice(6..all.len() - 1, ["…".into()]);
            }
            return Err(Failure::Usage(format!(
                "the picture has no channel {channel}: choose from {}",
                all.join(", ")
            )));
        }
        let reference =
            self.reference.as_deref().map(|path| picture::open_reference(path, page)).transpose()?;
        let noise = self.noise.map(|sigma| AddedNoise { sigma, seed: self.seed });
        Input::new(&picture, self.channel, noise, reference.map(Arc::new).as_ref()).map_err(Failure::Failed)
    }
}

fn print(study: &Study, format: Format) -> std::io::Result<()> {
    let (bands, kept, energy_shares) = (&study.bands, study.kept(), study.bands.energy_shares());
    let qualities = study.input.quality().map(|before| [before, study.quality()]);
    let row = |(index, (band, level)): (usize, (Band, usize))| Row {
        band: band.name(level),
        meaning: band.in_words(),
        height: bands.tensors[index].size().y,
        width: bands.tensors[index].size().x,
        energy_share: energy_shares[index],
        kept_share: kept[index] as f64 / bands.tensors[index].values.len() as f64,
        psnr_db: qualities.map(|[_, after]| after.psnr_db),
        ssim: qualities.and_then(|[_, after]| after.ssim),
    };
    let rows = Vec::from_iter(bands.dwt.bands().enumerate().map(row));
    let cells = |row: &Row| {
        vec![
            format!("{}, {}", row.band, row.meaning),
            format!("{}×{}", row.height, row.width),
            format!("{:.3}%", 100.0 * row.energy_share),
            format!("{:.1}%", 100.0 * row.kept_share),
        ]
    };
    output::print(format, &rows, || {
        let mut text =
            output::table(&["band", "size", "energy", "not zero"], rows.iter().map(cells).collect());
        if matches!(study.recipe.threshold, Threshold::Bayes | Threshold::Visu) {
            let sigmas = Vec::from_iter(bands.noise().iter().map(|&sigma| units::figure(sigma.into())));
            text += &format!("Estimated noise: sigma {}\n", sigmas.join(", "));
        }
        if let Some([before, after]) = qualities {
            let [psnr, old_psnr] =
                [after, before].map(|quality| psnr_in_words(quality.psnr_db, &study.input));
            let [ssim, old_ssim] = [after, before].map(ssim_in_words);
            text += &format!(
                "PSNR {psnr}, SSIM {ssim} against the reference. The input: PSNR {old_psnr}, SSIM {old_ssim}.\n"
            );
        }
        text
    })
}

fn parse_magnitude(word: &str) -> Result<f32, &'static str> {
    let value = word.trim().parse().ok().filter(|value: &f32| value.is_finite() && *value >= 0.0);
    value.ok_or("give a number that is not negative, such as 0.05")
}

fn parse_threshold(word: &str) -> Result<Threshold, &'static str> {
    match word.trim().to_lowercase().as_str() {
        "bayes" | "bayesshrink" => Ok(Threshold::Bayes),
        "visu" | "visushrink" => Ok(Threshold::Visu),
        list => {
            let values = list.split(',').map(parse_magnitude).collect::<Result<_, _>>();
            values
                .map(Threshold::Values)
                .map_err(|_| "give bayes, visu, or numbers that are not negative, such as 0.1,0.05")
        }
    }
}

fn parse_keep(word: &str) -> Result<Threshold, &'static str> {
    let percent = word.trim().trim_end_matches('%').parse().ok().filter(|it| (0.0..=100.0).contains(it));
    percent.map(Threshold::Keep).ok_or("give a percentage from 0 to 100")
}
