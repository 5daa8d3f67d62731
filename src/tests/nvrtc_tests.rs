use std::collections::BTreeMap;

use rayon::prelude::*;

use super::cases;
use crate::cache::Cache;
use crate::compute::algorithms::Selection;
use crate::compute::backend::cuda::{Compiler, Nvrtc, Sources, symbol_of};
use crate::compute::device::examples;
use crate::compute::plan::{Kernel, Launch, Plan, constants};
use crate::compute::problem::Problem;
use crate::compute::tensor::DType;
use crate::measure::harness::cuda::cubin;
use crate::measure::session::write_start;

fn compiler(sm: u32, sources: Sources, cache: Cache) -> Compiler {
    Compiler { nvrtc: Nvrtc::find(13, Some(sm)).unwrap(), sources, cache, sm }
}

#[test]
#[ignore = "needs NVRTC"]
fn every_kernel_compiles_for_every_generation() {
    let constants = constants!(Value = DType::Bf16, VECTORS = 1024, REPEATS = 64, CHAINS = 8);
    let measuring = [
        "measure/fill.cu", "measure/evict.cu", "measure/inspect.cu", "measure/ceilings.cu",
        "measure/timestamp.cu",
    ]
    .map(|file| Kernel::new(file, "", constants.clone()));
    for device in examples::gpus() {
        let special = cases::special_paths().into_iter();
        let special = special.filter_map(|((problem, selection), _)| selection.plan(&problem, &device).ok());
        let corners = cases::corners().into_iter();
        let corners = corners.map(|(problem, selection)| selection.plan(&problem, &device).unwrap());
        let plans: Vec<Plan> = special.step_by(2).chain(corners).collect();
        // A few of each kernel and type: the shim has the many shapes.
        let mut counts = std::collections::HashMap::new();
        let is_among_the_first = |kernel: &&Kernel| {
            let types = kernel.constants.iter().filter(|(name, _)| ["Value", "Result"].contains(&&**name));
            let count = counts
                .entry((kernel.file.clone(), kernel.entry.clone(), format!("{:?}", Vec::from_iter(types))))
                .or_insert(0);
            *count += 1;
            *count <= 4
        };
        let kernels = plans.iter().flat_map(Plan::launches).map(|launch| &launch.kernel);
        let kernels = kernels.filter(is_among_the_first).chain(&measuring);
        for (source, cubin) in
            compiler(device.gpu().unwrap().sm, Sources::default(), Cache::default()).compile_all(kernels)
        {
            assert!(cubin.unwrap_or_else(|error| panic!("{source}\n{error}")).starts_with(b"\x7fELF"));
        }
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn an_edited_kernel_is_compiled_again_and_its_errors_name_the_line() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    Sources::write_embedded(folder.path()).unwrap();
    let cache = folder.path().join("cache");
    let compiler =
        compiler(90, Sources::new(Some(folder.path())).unwrap(), Cache { folder: Some(cache.clone()) });
    let kernel = Kernel::new("mine.cu", "mine", Vec::new());

    write("mine.cu", "extern \"C\" __global__ void mine() {}");
    assert!(!compiler.has_compiled(&kernel));
    assert_eq!(compiler.compile(&kernel).unwrap(), compiler.compile(&kernel).unwrap());
    assert!(compiler.has_compiled(&kernel));
    assert_eq!(cache.join("kernels").read_dir().unwrap().count(), 1);
    write("mine.cu", "\nnonsense");
    assert!(compiler.compile(&kernel).unwrap_err().to_string().contains("mine.cu(2)"));

    // A kernel that brings its own text needs no file.
    let with_text =
        |text: &str| Kernel { text: Some(text.into()), ..Kernel::new("a b.cu", "f", constants!(N = 1)) };
    assert!(compiler.compile(&with_text("__global__ void f(int* x) { *x = N; }")).is_ok());
    assert!(compiler.compile(&with_text("\nnonsense")).unwrap_err().to_string().contains("a b.cu(2)"));
}

#[test]
#[ignore = "needs NVRTC"]
fn one_that_is_too_old_for_the_card_is_named() {
    let error = Nvrtc::find(13, Some(990)).err().unwrap().to_string();
    assert!(error.contains("sm_990 needs a newer one") && error.contains("==13.*"), "{error}");
}

fn launches_of(path: &std::path::Path, problem: &Problem) -> Vec<Launch> {
    Selection::of_file(path).unwrap().plan(problem, &examples::h100()).unwrap().launches().cloned().collect()
}

#[test]
#[ignore = "needs NVRTC, and CUDA's headers"]
fn every_start_and_the_ladder_compile() {
    let (folder, compiler) =
        (tempfile::tempdir().unwrap(), compiler(90, Sources::default(), Cache::default()));
    let layers = [
        "conv 2x4x9x9 out=6 k=3 pass=train",
        "convt 2x4x9x9 out=6 k=3 pass=train",
        "wtconv 2x4x9x9 levels=3",
    ];
    let mut files = Vec::new();
    for (layer, dtype) in
        layers.into_iter().flat_map(|layer| ["f32", "f16", "bf16"].map(|dtype| (layer, dtype)))
    {
        let (path, problem) =
            (folder.path().join(format!("{}.cu", files.len())), format!("{layer} dtype={dtype}"));
        write_start(&path, &problem.parse().unwrap()).unwrap();
        files.push((path, problem));
    }
    let rung = |name| {
        (
            format!("{}/examples/ladder/{name}", env!("CARGO_MANIFEST_DIR")).into(),
            "conv 2x4x9x9 out=6 k=3".into(),
        )
    };
    for (path, problem) in files.into_iter().chain(["naive.cu", "tiled.cu"].map(rung)) {
        let launches = launches_of(&path, &problem.parse().unwrap());
        let cubin =
            compiler.compile(&launches[0].kernel).unwrap_or_else(|error| panic!("{problem}: {error}"));
        assert!(launches.iter().all(|launch| symbol_of(&cubin, &launch.kernel.entry).is_some()), "{problem}");
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn every_kernel_has_a_traced_build() {
    let (device, compiler) = (examples::h100(), compiler(90, Sources::default(), Cache::default()));
    let cases = cases::special_paths().into_iter().map(|(case, _)| case).chain(cases::corners());
    let plans =
        Vec::from_iter(cases.filter_map(|(problem, selection)| selection.plan(&problem, &device).ok()));
    let launches = BTreeMap::from_iter(plans.iter().flat_map(Plan::launches).map(|it| (&it.kernel.file, it)));
    assert!(launches.len() > 25);
    launches.into_par_iter().for_each(|(file, launch)| {
        let traced = compiler.compile_traced(launch).unwrap_or_else(|error| panic!("{error}"));
        assert!(traced.windows(13).any(|name| name == b"trace_records"), "{file}");
    });
}

#[test]
#[ignore = "needs NVRTC"]
fn an_instruction_is_traced_to_its_line_and_its_inlined_callers_in_any_kernel_of_a_file() {
    let text = "#include <cstdint>\n__device__ float get(const float* p) { return *p; }\n\
                __global__ void first(float* x) {\n x[0] = get(x + 1) + uint8_t(x[2]);\n}\n\
                __global__ void second(float* x) {\n\n x[0] = get(x + 1);\n}";
    let kernel = Kernel { text: Some(text.into()), ..Kernel::new("my file.cu", "first", constants!(N = 1)) };
    let cubin = compiler(90, Sources::default(), Cache::default()).compile_with_lines(&kernel).unwrap();
    for (entry, caller) in [("first", 4), ("second", 8)] {
        let table = cubin::LineTable::of(&cubin, entry).unwrap();
        let mut stacks = (0..32).map(|instruction| table.frames(16 * instruction));
        let inlined = stacks.find(|frames| frames.len() > 1).unwrap();
        assert_eq!(Vec::from_iter(inlined.iter().map(|frame| frame.line)), [2, caller]);
        assert!(inlined[0].path.ends_with("/my file.cu"));
    }
    assert!(cubin::ptx(&cubin).unwrap().contains("st.global.f32"));
}
