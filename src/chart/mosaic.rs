//! An image's bands in one picture: the approximation at the top left, and around it each level's vertical
//! edges to the right, horizontal edges below, and diagonal detail between them.

use image::{Rgb, RgbImage};

use crate::problem::{Band, Dwt};
use crate::tensor::{Tensor, Tensors};

/// The share of a level's details that are not clipped.
const SHOWN: f64 = 0.995;
const MOST_SAMPLED: usize = 1 << 16;

/// `bands` are of one image, by their names. The approximation spans its own range. Details have zero at
/// mid grey, and one scale for each level.
pub fn mosaic(dwt: &Dwt, bands: &Tensors) -> RgbImage {
    let approximation = &bands[&Band::Approximation.name(dwt.levels)];
    let range = approximation
        .values
        .iter()
        .fold([f32::MAX, f32::MIN], |[least, most], &value| [least.min(value), most.max(value)]);
    let (mut pieces, mut corner) = (vec![(approximation, [0, 0], range)], sides(approximation));
    for level in (1..=dwt.levels).rev() {
        let details =
            [Band::Vertical, Band::Horizontal, Band::Diagonal].map(|band| &bands[&band.name(level)]);
        let ([width, height], reach) = (sides(details[0]), reach(&details));
        // A long filter's margins make the coarser levels together larger than one band, or at the end smaller.
        let [x, y] = [corner[0].max(width), corner[1].max(height)];
        pieces.extend(
            details
                .into_iter()
                .zip([[x, 0], [0, y], [x, y]])
                .map(|(band, place)| (band, place, [-reach, reach])),
        );
        corner = [x + width, y + height];
    }
    let mut picture = RgbImage::new(corner[0] as u32, corner[1] as u32);
    for (band, [left, top], [least, most]) in pieces {
        let ([width, height], channels) = (sides(band), band.dims[1]);
        let shade = |value: f32| {
            if most > least { ((value - least) / (most - least) * 255.0).round() as u8 } else { 128 }
        };
        for pixel in 0..width * height {
            let colour =
                [0, 1, 2].map(|channel| shade(band.values[channel % channels * width * height + pixel]));
            picture.put_pixel((left + pixel % width) as u32, (top + pixel / width) as u32, Rgb(colour));
        }
    }
    picture
}

fn sides(band: &Tensor) -> [usize; 2] {
    [band.dims[3], band.dims[2]]
}

/// The size of a detail that is shown as white or black.
fn reach(details: &[&Tensor]) -> f32 {
    let step = (details[0].values.len() / MOST_SAMPLED) | 1;
    let mut sizes: Vec<f32> =
        details.iter().flat_map(|band| band.values.iter().step_by(step)).map(|value| value.abs()).collect();
    sizes.sort_by(f32::total_cmp);
    let largest =
        details.iter().flat_map(|band| &band.values).fold(0.0, |largest, value| value.abs().max(largest));
    // In a drawing nearly all are zero, or rounding.
    sizes[(sizes.len() as f64 * SHOWN) as usize].max(largest / 16.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_band_has_its_quarter_and_its_sign() {
        let band = |name: &str, values: [f32; 2]| {
            (name.to_owned(), Tensor { dims: vec![1, 1, 1, 2], values: values.to_vec() })
        };
        let bands = Tensors::from([
            band("cA1", [3.0, 5.0]),
            band("cV1", [2.0, 0.0]),
            band("cH1", [-2.0, 0.0]),
            band("cD1", [0.0, 1.0]),
        ]);
        let greys: Vec<u8> = mosaic(&Dwt::default(), &bands).pixels().map(|pixel| pixel[1]).collect();
        assert_eq!(greys, [0, 255, 255, 128, 0, 128, 128, 191]);
    }
}
