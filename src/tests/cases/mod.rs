//! The problems and options that each back end is tried on.

mod seeded;

pub use seeded::*;

use crate::compute::algorithms::{Registry, Selection};
use crate::compute::device::examples;
use crate::compute::problem::{Mode, Problem};

pub type Case = (Problem, Selection);

/// Each algorithm, with its defaults, on the problems where mistakes are likeliest.
pub fn corners() -> Vec<Case> {
    let problems = [
        "wtconv 1x1x1x1 levels=2 pass=train",
        "wtconv 3x5x7x7 levels=2 pass=train",
        "wtconv 5x3x14x14 levels=3 dtype=f16 pass=train",
        "wtconv 2x2x56x56 levels=5 pass=train",
        "wtconv 1x2x5x5 k=7 levels=6 dtype=bf16",
        "wtconv 1x2x15x18 k=4 levels=2 stride=2x3 layout=nhwc pass=train",
        "wtconv 1x1x20x24 k=15 levels=2 bias=false pass=wgrad",
        "wtconv 2x1x9x12 k=1 levels=3 pass=dgrad",
        "wtconv 1x1x150x262 levels=4 pass=train",
        "wtconv 1x2x200x192 k=3 levels=3 dtype=f16 pass=train",
        "wtconv 1x2x21x18 k=3 levels=2 wavelet=bior4.4 pass=train",
        "conv 2x6x14x14 out=6 k=7 pad=3 groups=6 bias=true pass=train",
        "conv 1x2x130x171 out=2 k=3 pad=0,0,2,2 stride=2 groups=2 dtype=f16 pass=train",
        "conv 2x4x13x15 out=8 k=5x3 pad=2 stride=2x3 dilation=2 groups=4 bias=true dtype=f16 layout=nhwc pass=train",
        "convt 2x4x5x6 out=4 k=4 stride=2 pad=1 groups=4 bias=true pass=train",
        "conv 1x2x20x24 out=2 k=31 pad=15 groups=2 bias=true pass=train",
    ];
    let dense = [
        "conv 2x5x9x11 out=7 k=3 pad=1 bias=true pass=train",
        "conv 3x24x7x10 out=40 k=3 pad=0,2,1,0 bias=true dtype=f16 layout=nhwc pass=train",
        "conv 1x3x23x27 out=18 k=7 stride=2 dtype=bf16 layout=nhwc",
        "conv 2x32x11x9 out=12 k=5x3 stride=2x3 pad=2 dilation=1x2 groups=2 dtype=tf32 layout=nhwc",
        "conv 2x4x5x6 out=6 k=3 pad=1 groups=2 dtype=f16 pass=wgrad",
        "convt 2x6x4x5 out=4 k=3x2 stride=2x3 pad=1x0 outpad=1 groups=2 bias=true pass=train",
        "convt 2x16x3x4 out=24 k=4 stride=2 pad=1 bias=true dtype=f16 layout=nhwc",
        "convt 1x2x3x3 out=2 k=2x3 stride=3x4 pad=0x2 dilation=1x2 bias=true",
        "conv 2x16x7x5 out=8 k=3 pad=4 dilation=4 bias=true dtype=f16 layout=nhwc pass=train",
        "dwt 2x2x37x70 levels=2 wavelet=db4 mode=periodization dtype=f16 layout=nhwc",
        "dwt 1x2x35x67 levels=2 wavelet=bior4.4 inverse=true",
    ];
    let with_each_algorithm = |text: &str| {
        let problem: Problem = text.parse().unwrap();
        Selection::or_all_for(&[], &problem).into_iter().map(move |selection| (problem, selection))
    };
    let on_planes = problems.into_iter().flat_map(with_each_algorithm).filter(|(problem, selection)| {
        problem.operator.name() == "wtconv" || selection.algorithm == "direct"
    });
    on_planes.chain(dense.into_iter().flat_map(with_each_algorithm)).filter(is_supported).collect()
}

/// Every value of every option, one at a time, each on the first of these problems whose H100 plan it
/// changes.
pub fn option_values() -> Vec<Case> {
    let problems = [
        "wtconv 3x2x30x28 levels=4 pass=train",
        "conv 2x24x9x8 out=20 k=3 pad=1 bias=true dtype=f16 layout=nhwc",
        "conv 2x12x9x8 out=20 k=3 pad=1 bias=true",
        "conv 2x12x9x8 out=20 k=3 pad=1 pass=wgrad",
        "convt 2x24x5x4 out=20 k=4 stride=2 pad=1 dtype=f16 layout=nhwc",
        "convt 2x12x5x4 out=20 k=4 stride=2 pad=1",
        "conv 2x12x9x8 out=20 k=3 dilation=2 pass=wgrad",
        "conv 3x2x30x28 out=2 k=5 pad=2 groups=2 pass=train",
    ]
    .map(|text| text.parse::<Problem>().unwrap());
    let mut cases = Vec::new();
    // F(6×6) has the options of F(4×4), but not the types that some of their values are for.
    for algorithm in Registry::built_in().iter().filter(|it| !["cudnn", "winograd-f6"].contains(&&*it.name)) {
        for (spec, value) in
            algorithm.options().flat_map(|spec| spec.values().skip(1).map(move |value| (spec, value)))
        {
            let mut selection = Selection::with_defaults(&algorithm.name);
            let plan_of = |selection: &Selection, problem| selection.plan(problem, &examples::h100()).ok();
            let default = selection.clone();
            selection.options.set(spec, value);
            let is_changed = |problem| {
                plan_of(&selection, problem)
                    .zip(plan_of(&default, problem))
                    .is_some_and(|(a, b)| a.launches().ne(b.launches()))
            };
            let problem = problems.iter().find(|problem| is_changed(problem));
            let problem =
                problem.or_else(|| problems.iter().find(|problem| plan_of(&selection, problem).is_some()));
            cases.push((*problem.unwrap_or_else(|| panic!("no problem here takes {selection}")), selection));
        }
    }
    cases
}

/// Cases that an H100 plans with a kernel or a form that few shapes reach, each with a text in the kernel's
/// source that shows it.
pub fn special_paths() -> Vec<(Case, &'static str)> {
    let skipping = [
        ("conv 32x32x9x9 out=16 k=3 pad=3 dilation=3", "split-knit:split=2,tile-depth=8"),
        ("conv 32x16x8x9 out=16 k=3 pad=9x3 dilation=3 stride=1x2 layout=nhwc", "split-knit"),
        ("conv 64x128x9x9 out=64 k=3 pad=3 dilation=3 dtype=f16 layout=nhwc", "split-knit:split=2"),
        ("conv 64x64x9x9 out=64 k=3 pad=6 dilation=6 dtype=bf16", "split-knit"),
        ("conv 64x64x9x9 out=64 k=3 pad=6 dilation=6 dtype=tf32", "split-knit"),
        ("convt 64x32x1x2 out=32 k=6 stride=2 pad=1 groups=2 layout=nhwc", "split-knit"),
        ("conv 32x128x13x14 out=128 k=3 stride=2 pad=1 dtype=bf16 layout=nhwc pass=dgrad", "split-knit"),
        ("convt 8x32x9x8 out=64 k=5x4 stride=2x3 pad=2x0 outpad=1 groups=2", "split-knit"),
        ("convt 8x32x9x8 out=64 k=3 stride=2 dilation=3 layout=nhwc", "split-knit"),
        ("conv 4x64x168x160 out=8 k=3 stride=2 pad=1 layout=nhwc pass=dgrad", "split-knit:tile-rows=64"),
    ];
    let n_major = [
        ("convt 2x64x8x8 out=128 k=4 stride=2 pad=1 dtype=bf16 layout=nhwc", "split-knit:tile-columns=128"),
        ("convt 2x72x8x8 out=64 k=2 stride=2 dtype=f16 layout=nhwc", "split-knit:tile-columns=256"),
        ("convt 2x40x5x6 out=72 k=3 stride=2 dtype=f16 layout=nhwc", "split-knit:tile-columns=128"),
        ("conv 2x72x8x8 out=64 k=3 pad=1 dtype=f16 layout=nhwc pass=dgrad", "im2win:tile-columns=128"),
    ];
    let small_planes = [
        ("wtconv 49x67x7x7 levels=2", "wt-onepass"),
        ("wtconv 17x133x5x8 k=4 levels=4 dtype=f16 pass=dgrad", "wt-onepass:cores=cuda"),
        ("wtconv 16x132x1x3 k=3 levels=1 dtype=bf16 layout=nhwc", "wt-fused"),
        ("conv 32x132x8x8 out=132 k=7 pad=3 groups=132", "direct"),
    ];
    let weight_gradients = [
        ("conv 3x40x7x9 out=24 k=3 pad=1 dtype=bf16 layout=nhwc pass=wgrad", "im2win:kernel=tma"),
        ("conv 3x64x9x9 out=40 k=5x3 stride=2 groups=2 dtype=f16 pass=wgrad", "im2win:kernel=mma"),
        ("conv 2x3x20x18 out=16 k=7 stride=2 pad=3 dtype=bf16 layout=nhwc pass=wgrad", "im2win:split=4"),
        ("conv 2x3x16x16 out=24 k=8 stride=8 dtype=f16 layout=nhwc pass=wgrad", "im2win"),
        ("conv 3x20x7x8 out=24 k=3 pad=2 dilation=2 dtype=tf32 pass=wgrad", "im2win:kernel=mixed"),
        ("conv 2x128x3x4 out=128 k=3 pad=1 dtype=tf32 pass=wgrad", "im2win:kernel=mma"),
        ("convt 2x24x5x4 out=20 k=4 stride=2 pad=1 dtype=tf32 layout=nhwc pass=wgrad", "split-knit"),
        ("conv 3x40x6x8 out=24 k=1 dtype=tf32", "im2win:kernel=mixed"),
    ];
    // No box fills a tile of 192 rows with these outputs.
    let sliding = [
        (
            "conv 129x16x14x14 out=16 k=3 pad=1 dtype=f16 layout=nhwc",
            "im2win:kernel=mixed,tile-rows=192,warps=12",
        ),
        ("conv 129x16x28x28 out=16 k=3 stride=2 pad=1 dtype=tf32", "im2win:kernel=mixed,tile-rows=192"),
    ];
    let block_diagonal = [
        ("conv 2x32x9x10 out=32 k=3 pad=1 groups=4 dtype=bf16 layout=nhwc pass=train", "direct:cores=tensor"),
        ("conv 2x36x9x8 out=72 k=3 pad=1 stride=2 groups=3 dtype=tf32 pass=train", "direct:cores=tensor"),
        ("convt 2x20x5x4 out=20 k=4 stride=2 groups=5 dtype=f16 pass=train", "direct:cores=tensor"),
    ];
    let wide_chunk = |text: &str, mark| {
        let problem = format!("conv {text} k=3 pad=1 stride=2 bias=true").parse().unwrap();
        ((problem, "direct:cores=tensor".parse().unwrap()), mark)
    };
    let wide_chunks = vec![
        wide_chunk("2x480x13x14 out=480 groups=15 dtype=bf16 layout=nhwc", " SOURCES = 32"),
        wide_chunk("2x168x13x14 out=168 groups=7 dtype=tf32 layout=nhwc", " SOURCES = 16"),
        wide_chunk("24x1056x13x14 out=1056 groups=33 dtype=f16", " TARGETS = 32"),
    ];
    let few_channels_in_nhwc = [("wtconv 1x6x70x61 k=11 levels=2 layout=nhwc pass=train", "wt-onepass")];
    let large_filters = [
        ("conv 1x2x40x24 out=2 k=31 pad=15 groups=2 dtype=tf32 pass=train", "direct"),
        (
            "conv 3x20x14x14 out=20 k=7 pad=3 groups=20 dtype=bf16 layout=nhwc pass=train",
            "direct:cores=tensor",
        ),
        ("conv 1x2x140x150 out=2 k=13x9 pad=2,3,9,1 groups=2 dtype=f16 pass=train", "direct:cores=tensor"),
        ("convt 2x3x9x11 out=3 k=5x19 pad=5x2 groups=3 dtype=f16 pass=train", "direct:cores=tensor"),
    ];
    let transposed_on_chip = [
        ("conv 14x264x20x23 out=264 k=9 pad=4 groups=264 dtype=bf16 layout=nhwc", "direct:cores=tensor"),
        ("wtconv 9x264x20x23 levels=2 dtype=f16 layout=nhwc pass=train", "wt-onepass"),
    ];
    let with_mark = |cases: &[(&str, &str)], mark| {
        Vec::from_iter(cases.iter().map(|(problem, selection)| {
            ((format!("{problem} bias=true").parse().unwrap(), selection.parse().unwrap()), mark)
        }))
    };
    [
        with_mark(&skipping, "SKIPS_PADDING = true"),
        with_mark(&n_major, "IS_B_N_MAJOR = true"),
        with_mark(&weight_gradients, "IS_A_M_MAJOR = true"),
        with_mark(&sliding, "IS_SLIDING = true"),
        with_mark(&small_planes, "small.cu"),
        with_mark(&block_diagonal, "mma_filter.cu"),
        wide_chunks,
        with_mark(&few_channels_in_nhwc, "SLOT_CHANNELS = 1"),
        with_mark(&large_filters, "banded/filter.cu"),
        with_mark(&transposed_on_chip, "BLOCK_CHANNELS = 16"),
    ]
    .concat()
}

/// Each mode in both directions, on sides shorter than the filter and longer than a tile, and then long filters,
/// every height of tile, and the other types.
pub fn transforms() -> Vec<Case> {
    let layers = [
        ("1x1", "db3"),
        ("1x2", "db3"),
        ("2x3", "sym8"),
        ("33x65", "db2"),
        ("32x64", "bior2.2"),
        ("5x270", "haar"),
    ];
    let of_modes = layers.into_iter().flat_map(|(sides, wavelet)| {
        Mode::ALL.map(|mode| format!("2x1x{sides} levels=2 wavelet={wavelet} mode={}", mode.name()))
    });
    let others = [
        "1x2x150x260 wavelet=bior4.4 levels=2",
        "1x2x132x248 wavelet=db5 mode=periodization dtype=f16",
        "1x1x70x300 wavelet=db4 mode=antireflect dtype=bf16",
        "1x1x140x150 wavelet=coif17 mode=smooth",
        "1x1x9x11 wavelet=dmey mode=periodization",
    ];
    let both_ways = |text: String| {
        [false, true]
            .map(|it| (format!("dwt {text} inverse={it}").parse().unwrap(), Selection::with_defaults("dwt")))
    };
    of_modes.chain(others.map(str::to_owned)).flat_map(both_ways).collect()
}

/// Every remainder of a block tile's M, N and K on each kind of unit, and of Winograd's tiles.
pub fn remainders() -> Vec<Case> {
    let of_gemms = [("f32", 32, 32, 8), ("f16", 64, 16, 16)].into_iter().flat_map(
        |(dtype, block_m, block_n, block_k)| {
            (0..block_m).map(move |extra| {
                let sizes = format!(
                    "1x{}x1x{} out={}",
                    block_k + extra % block_k,
                    block_m + extra,
                    block_n + (extra + extra / block_n) % block_n
                );
                let options = format!("tile-rows={block_m},tile-columns={block_n},tile-depth={block_k}");
                (format!("conv {sizes} k=1 bias=true dtype={dtype} layout=nhwc"), format!("direct:{options}"))
            })
        },
    );
    let of_transforms = (0..4).flat_map(|extra| {
        let problem = format!("conv 2x3x{}x{} out=5 k=3 pad=1 pass=train", 4 + extra, 7 - extra);
        ["winograd-f2:variant=fused", "winograd-f4:variant=separate"]
            .map(|selection| (problem.clone(), selection.to_owned()))
    });
    let of_largest = (0..6).map(|extra| {
        (format!("conv 2x3x{}x{} out=5 k=3 pad=1 bias=true", 6 + extra, 11 - extra), "winograd-f6".to_owned())
    });
    of_gemms
        .chain(of_transforms)
        .chain(of_largest)
        .map(|(problem, selection)| (problem.parse().unwrap(), selection.parse().unwrap()))
        .collect()
}

/// For the CPU's patches: several boxes down and across, shares of the channels, phases, and padding of every kind.
pub fn patches() -> Vec<Case> {
    let problems = [
        "conv 2x96x45x40 out=7 k=3 pad=1 bias=true",
        "conv 1x4x3x600 out=14 k=2x5 pad=0,2,1,7 groups=2 bias=true dtype=bf16",
        "conv 1x3x9x9 out=47 k=1",
        "conv 3x3x67x70 out=8 k=7 stride=2 pad=3 dtype=f16",
        "conv 2x40x90x75 out=5 k=3 stride=2 pad=5,0,0,6",
        "conv 5x6x31x33 out=6 k=3 stride=2 pad=1 groups=6 bias=true",
        "conv 2x4x40x41 out=8 k=2x4 stride=3 dilation=2x1 pad=2 groups=4",
        "conv 2x5x30x30 out=9 k=1 stride=2",
        "conv 2x6x20x19 out=10 k=3x2 dilation=2 pad=3 groups=2 pass=dgrad",
        "convt 2x4x13x12 out=9 k=3x4 pad=1 bias=true",
    ];
    problems.map(|text| (text.parse().unwrap(), Selection::with_defaults("direct"))).into()
}

fn is_supported((problem, selection): &Case) -> bool {
    selection.plan(problem, &examples::cpu()).is_ok()
}
