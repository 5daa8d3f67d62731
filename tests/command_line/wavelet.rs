//! `convscope wavelet`.

use crate::common::{Outcome, Place};
use crate::tensor;

fn wavelet(place: &Place, words: &str) -> Outcome {
    place.run(&Vec::from_iter(["wavelet"].into_iter().chain(words.split(' '))))
}

fn with_stripes() -> Place {
    let place = Place::new();
    let stripes = image::GrayImage::from_fn(6, 4, |_, y| image::Luma([if y % 2 == 0 { 255 } else { 0 }]));
    stripes.save_with_format(place.0.path().join("stripes.jpg"), image::ImageFormat::Png).unwrap();
    place
}

#[test]
fn it_writes_a_pictures_bands_or_their_mosaic() {
    let place = with_stripes();
    let rows = place.json(&["wavelet", "stripes.jpg", "--out", "bands.safetensors"]);
    assert_eq!([&rows[1]["band"], &rows[1]["meaning"]], ["cH1", "LH: horizontal edges"]);
    assert!((rows[1]["energy_share"].as_f64().unwrap() - 0.5).abs() < 1e-6);
    let (shape, values) = tensor(&place, "bands.safetensors", "cH1");
    assert!(shape == [1, 2, 3] && values.iter().all(|value| (value - 1.0).abs() < 1e-6));

    place.json(&["wavelet", "stripes.jpg", "--out", "mosaic.PNG"]);
    let mosaic = image::load_from_memory(&place.read("mosaic.PNG")).unwrap().into_luma8();
    assert_eq!([mosaic[(0, 3)][0], mosaic[(5, 0)][0]], [255, 128]);
}

#[test]
fn each_edit_reaches_the_reconstruction() {
    let place = with_stripes();
    for (flags, top) in [
        ("--threshold 0.9", 1.0),
        ("--threshold 1.1", 0.5),
        ("--threshold 0.5 --shrink soft", 0.75),
        ("--levels 2 --threshold 0,9", 1.0),
        ("--levels 2 --threshold 9,0", 0.5),
        ("--keep 0", 0.5),
        ("--keep 34%", 1.0),
        ("--mute lh", 0.5),
        ("--mute cA1 --mute HH", 0.5),
    ] {
        let outcome = wavelet(&place, &format!("stripes.jpg {flags} --reconstruction out.safetensors"));
        assert_eq!(outcome.code, Some(0), "{flags}: {}", outcome.messages);
        let (shape, values) = tensor(&place, "out.safetensors", "output");
        assert!(shape == [1, 4, 6] && (values[0] - top).abs() < 1e-6, "{flags}: {}", values[0]);
    }
}

#[test]
fn a_reconstruction_has_the_pictures_depth_and_reads_back_as_it() {
    let place = Place::new();
    let deep = image::ImageBuffer::from_fn(9, 7, |x, y| image::Rgb([51 + x as u16, 943 * y as u16, 65535]));
    let shallow = image::GrayImage::from_fn(9, 7, |x, y| image::Luma([(x * y * 5) as u8]));
    for original in [image::DynamicImage::from(deep), shallow.into()] {
        original.save(place.0.path().join("in.png")).unwrap();
        for out in ["out.png", "out.tif"] {
            wavelet(&place, &format!("in.png --wavelet db3 --mode periodic --reconstruction {out}"));
            let printed = wavelet(&place, &format!("{out} --reference in.png")).output;
            assert!(printed.contains("The input: PSNR lossless, SSIM 1.0000"), "{printed}");
        }
        assert_eq!(image::load_from_memory(&place.read("out.png")).unwrap(), original);
    }
}

#[test]
fn denoising_a_sample_beats_doing_nothing() {
    let psnr_db = |flags: &[&str]| {
        let words = ["wavelet", "--sample", "camera", "--wavelet", "db2", "--levels", "3", "--noise", "0.1"];
        Place::new().json(&[&words, flags].concat())[0]["psnr_db"].as_f64().unwrap()
    };
    assert!((psnr_db(&["--seed", "3"]) - 20.0).abs() < 0.05 && psnr_db(&["--seed", "3"]) != psnr_db(&[]));
    assert!(psnr_db(&["--threshold", "bayes", "--shrink", "soft"]) > 26.0);
}

#[test]
fn bad_input_is_refused_by_its_cause_and_nothing_is_written() {
    let place = with_stripes();
    place.write("notes.txt", "my notes");
    for (words, code, message) in [
        ("stripes.jpg --out bands.txt", 2, "must end in .png, .tif or .safetensors"),
        ("stripes.jpg", 2, "--out"),
        ("notes.txt --out a.png", 1, "not a PNG, JPEG, TIFF, WebP or BMP"),
        ("stripes.jpg --page=2 --out=a.png", 1, "has no page 2"),
        ("stripes.jpg --out a.png --reconstruction ./a.png", 2, "the same file"),
        ("stripes.jpg --out a.png --threshold 1,2", 2, "2 values and --levels is 1"),
        ("stripes.jpg --out a.png --threshold -1", 2, "not negative"),
        ("stripes.jpg --out a.png --threshold nan", 2, "not negative"),
        ("stripes.jpg --out a.png --threshold 1 --keep 5", 2, "cannot be used with"),
        ("stripes.jpg --out a.png --keep 101", 2, "from 0 to 100"),
        ("stripes.jpg --out a.png --levels 0", 2, "from 1 to 16 levels"),
        ("stripes.jpg --out a.png --mute cD2", 2, "no band 'cD2': choose from cA1, cH1"),
        ("stripes.jpg --out a.png --channel red", 2, "no channel red"),
        ("stripes.jpg --out a.png --seed 1", 2, "--noise"),
        ("stripes.jpg --out a.png --noise 3e38", 1, "too large to transform"),
        ("--sample brick --out a.png --reference stripes.jpg", 1, "the reference is 6×4 with 1 channel"),
    ] {
        let outcome = wavelet(&place, words);
        assert!(
            outcome.code == Some(code) && outcome.messages.contains(message),
            "{words}: {}",
            outcome.messages
        );
    }
    assert_eq!(place.0.path().read_dir().unwrap().count(), 2);
}

#[test]
fn it_replaces_a_file_of_another_kind_only_when_told_to_and_never_an_input() {
    let place = Place::new();
    image::GrayImage::new(4, 4).save(place.0.path().join("black.png")).unwrap();
    for (flag, out) in
        [("--out", "notes.png"), ("--out", "notes.safetensors"), ("--reconstruction", "notes.tif")]
    {
        place.write(out, "my notes");
        let outcome = place.run(&["wavelet", "black.png", flag, out]);
        assert!(outcome.code != Some(0) && outcome.messages.contains("--overwrite"), "{}", outcome.messages);
        assert_eq!(place.read(out), b"my notes");
        place.json(&["wavelet", "black.png", flag, out, "--overwrite"]);
        place.json(&["wavelet", "black.png", flag, out]);
    }
    for words in ["black.png --out black.png", "notes.tif --reference black.png --reconstruction black.png"] {
        assert!(wavelet(&place, words).messages.contains("is the input and would be lost"));
    }
}
