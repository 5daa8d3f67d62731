//! What a CUBIN that was compiled with `-lineinfo` tells of its source, and its PTX and SASS.

use std::io::Write;
use std::process::Command;

use gimli::{DebugLine, DebugLineOffset, LineInstruction, LineRow, LittleEndian, Reader};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget};

use crate::compute::backend::cuda::{Nvrtc, symbol_of, toolkit};
use crate::measure::harness::Frame;

/// NVIDIA's addition to DWARF's line programs. Its operand is the row from which the next rows' function was called.
const INLINED_CALL: gimli::DwLne = gimli::DwLne(0x90);

/// One kernel's part of the DWARF line table. CUPTI's own reader gives only an instruction's innermost line.
#[derive(Default)]
pub struct LineTable(Vec<Row>);

struct Row {
    address: u64,
    frame: Frame,
    caller: Option<usize>,
}

impl LineTable {
    pub fn of(cubin: &[u8], entry: &str) -> Option<Self> {
        let (file, symbol) = (object::File::parse(cubin).ok()?, symbol_of(cubin, entry)?);
        let section = file.section_by_name(".debug_line")?;
        // Each kernel has a sequence of rows, whose first address is relocated against the kernel's symbol.
        let mut starts = Vec::from_iter(section.relocations());
        starts.sort_by_key(|&(offset, _)| offset);
        let sequence = starts.iter().position(|(_, relocation)| match relocation.target() {
            RelocationTarget::Symbol(index) => {
                file.symbol_by_index(index).and_then(|it| it.name()) == Ok(&symbol)
            }
            _ => false,
        })?;
        sequences(section.data().ok()?).ok()?.into_iter().nth(sequence).map(Self)
    }

    /// The instruction's own line, and then those of its inlined callers.
    pub fn frames(&self, address: u64) -> Vec<Frame> {
        let own = self.0.partition_point(|row| row.address <= address).checked_sub(1);
        let rows = std::iter::successors(own, |&row| self.0[row].caller.filter(|&caller| caller < row));
        rows.map(|row| self.0[row].frame.clone()).collect()
    }
}

fn sequences(section: &[u8]) -> gimli::Result<Vec<Vec<Row>>> {
    let mut program = DebugLine::new(section, LittleEndian).program(DebugLineOffset(0), 8, None, None)?;
    let header = program.header().clone();
    let text = |value: gimli::AttributeValue<gimli::EndianSlice<'_, LittleEndian>>| match value {
        gimli::AttributeValue::String(text) => text.to_string_lossy().into_owned(),
        _ => String::new(),
    };
    let paths = Vec::from_iter(header.file_names().iter().map(|file| {
        format!("{}/{}", file.directory(&header).map(text).unwrap_or_default(), text(file.path_name()))
    }));
    let (mut instructions, mut row) = (header.instructions(), LineRow::new(&header));
    let (mut sequences, mut rows, mut caller) = (Vec::new(), Vec::new(), None);
    while let Some(instruction) = instructions.next_instruction(&header)? {
        if let LineInstruction::UnknownExtended(INLINED_CALL, mut operands) = instruction {
            caller = (operands.read_uleb128()? as usize).checked_sub(1);
        } else if row.execute(instruction, &mut program)? {
            if row.end_sequence() {
                sequences.push(std::mem::take(&mut rows));
                caller = None;
            } else {
                let path =
                    paths.get((row.file_index() as usize).wrapping_sub(1)).cloned().unwrap_or_default();
                let line = row.line().map_or(0, |line| line.get() as usize);
                rows.push(Row { address: row.address(), frame: Frame { path, line }, caller });
            }
            row.reset(&header);
        }
    }
    Ok(sequences)
}

pub fn ptx(cubin: &[u8]) -> Option<String> {
    let bytes = object::File::parse(cubin).ok()?.section_by_name(".nv_debug_ptx_txt")?.data().ok()?;
    let text = String::from_utf8_lossy(bytes);
    Some(text.split('\0').filter(|line| !line.is_empty()).map(|line| line.replace('\t', "") + "\n").collect())
}

/// `None` unless `nvdisasm` is in a toolkit or on the path.
pub fn sass(cubin: &[u8], entry: &str, nvrtc: &Nvrtc) -> Option<String> {
    let mut file = tempfile::NamedTempFile::new().ok()?;
    file.write_all(cubin).ok()?;
    let programs = toolkit::roots(nvrtc).into_iter().map(|root| root.join("bin/nvdisasm"));
    let output = programs.chain(["nvdisasm".into()]).find_map(|program| {
        Command::new(program)
            .arg("--print-code")
            .arg(file.path())
            .output()
            .ok()
            .filter(|it| it.status.success())
    })?;
    // It prints every kernel of the file, each from a label to the next section's heading.
    let text = String::from_utf8_lossy(&output.stdout);
    let own = text.split_once(&format!(".text.{}:", symbol_of(cubin, entry)?))?.1.split("//---").next()?;
    Some(own.trim().lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ") + "\n").collect())
}
