use super::*;

#[test]
#[ignore = "needs an NVIDIA GPU, and CUDA's headers"]
fn wrong_cuda_never_gets_a_time() {
    let (place, store) = (Place::new(), "output[thread_number()] = sum;");
    place.run(&["new", "start.cu", "--for", LAYER]);
    let keep = "static float kept[6400]; float& own = kept[thread_number()]; if (own == 0) own = sum; \
                output[thread_number()] = own;";
    let faults = [
        (store, "output[thread_number()] = sum * 1.0005f;", "error of 5.0e-4"),
        ("sum += tap", "if (c + ky + kx > 0) sum += tap", "the first found is output["),
        ("sum += tap", "sum += float(__half(tap))", "e-4, and"),
        (store, "if (x < 19) output[thread_number()] = sum;", "output[0, 0, 0, 19] = NaN, which should be"),
        (store, "output[thread_number()] = output[6400] = sum;", "wrote outside output"),
        (store, "output[thread_number()] = sum; const_cast<float*>(input)[7] = 0;", "it changed input"),
        (store, keep, "with new values at the same addresses"),
    ];
    let broken = [(store, "output[thread_number()] = oops;", ""), (store, "*(float*)8 = sum;", "")];
    let mut flags = vec![LAYER.to_owned()];
    for (number, (right, wrong, _)) in faults.iter().chain(&broken).enumerate() {
        let text = place.text("start.cu").replacen(right, wrong, 1).replacen(
            "\n\n",
            "\n#include <cuda_fp16.h>\n",
            1,
        );
        place.write(&format!("{number}.cu"), text);
        flags.push(format!("--algo={number}.cu"));
    }
    let (rows, _) =
        run_on("cuda", &place, &Vec::from_iter(flags.iter().map(|it| &**it).chain(["--algo=start.cu"])));
    rows.iter().zip(faults).for_each(|(row, (.., words))| assert_wrong(row, words));
    let line = 1 + place.text("start.cu").lines().position(|line| line.contains(store)).unwrap();
    assert!(reason(&rows[7]).contains(&format!("7.cu({line})")), "{}", rows[7]);
    assert_eq!(Vec::from_iter(rows[7..].iter().map(|row| &row["status"])), ["failed", "failed", "ok"]);
}
