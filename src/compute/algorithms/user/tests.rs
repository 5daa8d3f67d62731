use crate::compute::algorithms::Selection;
use crate::compute::device::examples;
use crate::compute::plan::{Argument, Plan};

const FILE: &str = "#pragma convscope takes conv dtype = f32, f16
#pragma convscope requires GROUPS == 1
#pragma convscope tune TILE = 16, 8
// #pragma convscope nonsense
#define ROWS (TILE / 2)
constexpr int FLOATS = BATCH * OUT_HEIGHT;
#pragma convscope workspace sums = 4 * FLOATS
#pragma convscope launch first<<<dim3(ceil_div(OUT_WIDTH, TILE), BATCH), dim3(TILE, ROWS), 64>>> \\
    (input, bias, sums, min(IN_WIDTH, 7))
__global__ void first(const Value* x, const Value* b, float* sums, int width) {}
#pragma convscope launch second<<<1, 32>>>(sums, weight, output);
extern \"C\" __global__ void second(const float* __restrict__ sums, Value* w, Value* y) {}
";
const PROBLEM: &str = "conv 2x3x40x40 out=4 k=3";

fn select(bytes: impl AsRef<[u8]>, options: &str) -> Result<Selection, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("My Kernel.CU");
    std::fs::write(&path, bytes).unwrap();
    format!("{}{options}", path.display()).parse()
}

fn plan(text: &str, problem: &str) -> Result<Plan, String> {
    select(text, "")?.plan(&problem.parse().unwrap(), &examples::h100()).map_err(|error| error.0)
}

#[test]
fn pragmas_become_steps_with_their_grids_and_traffic() {
    let selection = select(FILE, ":tile=8").unwrap();
    assert_eq!(selection.to_string(), "My Kernel.CU:TILE=8");
    let plan = selection.plan(&PROBLEM.parse().unwrap(), &examples::h100()).unwrap();
    let first = plan.launches().next().unwrap();
    assert_eq!((first.dimensions, first.shared_bytes), (Some([[5, 2, 1], [8, 4, 1]]), 64));
    assert!(
        first.kernel.source().contains("int TILE = 8;")
            && first.kernel.source().contains("int OUT_WIDTH = 38;")
    );
    use Argument::{In, Integer, Null, Out};
    assert!(
        matches!(plan.steps[0].arguments[..], [In(_), Null, Out(sums), Integer(7)] if sums.elements == 76)
    );
    assert!(matches!(plan.steps[1].arguments[..], [In(_), In(_), Out(_)]));
}

#[test]
fn a_file_is_the_same_however_it_was_saved() {
    let windows = format!("\u{feff}{}", FILE.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [windows.into_bytes(), utf16, FILE.replace('\n', "\r").into_bytes()] {
        assert_eq!(select(bytes, ""), select(FILE, ""));
    }
    assert_ne!(select(format!("{FILE}// edited"), ""), select(FILE, ""));
}

#[test]
fn a_problem_that_it_does_not_take_is_told_why() {
    for (problem, reason) in [
        ("conv 2x4x8x8 out=4 k=3 groups=2", "requires GROUPS == 1"),
        ("conv 2x4x8x8 out=4 k=3 dtype=bf16", "takes dtype=f32,f16, not bf16"),
        ("conv 2x4x8x8 out=4 k=3 layout=nhwc", "takes layout=nchw, not nhwc"),
        ("conv 2x4x8x8 out=4 k=3 pass=train", "takes pass=forward, not train"),
        ("wtconv 2x4x8x8", "computes conv, not wtconv"),
    ] {
        assert_eq!(plan(FILE, problem).err().unwrap(), reason);
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let brackets = "(".repeat(50_000);
    for (right, wrong, message) in [
        ("requires", "require", "CU:2: 'require' is no pragma of convscope: did you mean 'requires'"),
        ("f32, f16", "f33", "CU:1: "),
        ("16, 8", "16, eight", "CU:3: 'eight' is not a whole number"),
        ("launch second", "launch third", "CU:11: the file defines no `__global__ void third"),
        ("(sums, weight, output)", "(sums, output)", "CU:11: second has 3 parameters, and is given 2"),
        ("(sums, weight,", "(sums, wieght,", "CU:11: 'wieght' is no tensor"),
        ("(sums, weight,", "(sums, 5,", "CU:11: '5' is a whole number, and is passed to `Value* w`"),
        ("<<<1, 32>>>", "<<<0, 32>>>", "CU:11: '0' is 0, and not one to three whole numbers above zero"),
        ("<<<1, 32>>>", "<<<1, dim3(64, 32)>>>", "more than 1024 threads"),
        ("<<<1, 32>>>", "<<<1, 32, 1000000>>>", "of shared memory, and may have"),
        ("<<<1, 32>>>", "<<<1 / 0, 32>>>", "cannot be worked out"),
        ("4 * FLOATS", "-1", "CU:7: '-1' is -1, which is below zero"),
        ("4 * FLOATS", "9223372036854775807", "larger than any card's memory"),
        ("4 * FLOATS", &brackets, "at most 400 characters"),
        ("#pragma convscope takes", "//", "needs a line such as `#pragma convscope takes conv`"),
    ] {
        let error = plan(&FILE.replace(right, wrong), PROBLEM).err().unwrap();
        assert!(error.contains(message), "{error}");
    }
    assert!(select(vec![b' '; 2 << 20], "").unwrap_err().contains("at most 1 MiB"));
    assert!("missing.cu".parse::<Selection>().unwrap_err().contains("cannot read 'missing.cu'"));
}

#[test]
fn no_cut_of_a_file_panics() {
    let planned = (0..FILE.len())
        .step_by(3)
        .filter(|&at| plan(&[&FILE[..at], &FILE[FILE.len().min(at + 2)..]].concat(), PROBLEM).is_ok());
    assert!((10..FILE.len() / 4).contains(&planned.count()));
}

#[test]
fn a_stored_file_can_be_planned_and_read_but_not_run() {
    let opened = select(FILE, "").unwrap();
    let text = ron::to_string(&opened).unwrap();
    let stored: Selection = ron::from_str(&text.replace("text:", "path:Some(\"/mine.cu\"),text:")).unwrap();
    assert!(opened.may_run() && !stored.may_run() && stored == opened && !text.contains("/tmp"));
    assert!(stored.plan(&PROBLEM.parse().unwrap(), &examples::h100()).is_ok());
}
