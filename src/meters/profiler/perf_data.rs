//! Mends a recording of perf's, so that perf can find the callers in it.
//!
//! perf keeps the mappings of a process when that becomes another program, and unwinds a library from the lowest of its
//! mappings. So in half of all programs that another has started, no stack gets past the C library. A record of a fork makes
//! perf forget the mappings, and so one takes the place of each record of a new program.

/// Where the file's head has the start and the size of its records, and the list of the sections that follow them.
const START_AT: usize = 40;
const SIZE_AT: usize = 48;
const SECTIONS_AT: usize = 72;
const SECTIONS_BYTES: usize = 32;

const NAMING: u32 = 3;
const FORK: u32 = 7;
/// A naming with this mark is of a new program, and a fork with it inherits no mappings.
const OF_NEW_PROGRAM: u16 = 1 << 13;

fn bytes_at<const COUNT: usize>(bytes: &[u8], start: usize) -> Option<[u8; COUNT]> {
    bytes.get(start..)?.first_chunk().copied()
}

/// A naming has the ids of its process and its thread, a name that is padded to eight bytes, and then its time and origin.
fn fork_for(naming: &[u8]) -> Option<Vec<u8>> {
    let [process, thread] = [bytes_at::<4>(naming, 8)?, bytes_at(naming, 12)?];
    let name_bytes = (memchr::memchr(0, naming.get(16..)?)? + 1).next_multiple_of(8);
    let trailer = naming.get(16 + name_bytes..)?;

    let no_parent = [0; 4];
    let unused_time = [0; 8];
    let body = [
        &process[..],
        &no_parent,
        &thread,
        &no_parent,
        &unused_time,
        trailer,
    ]
    .concat();
    let size = u16::try_from(8 + body.len()).ok()?;
    Some(
        [
            &FORK.to_ne_bytes()[..],
            &OF_NEW_PROGRAM.to_ne_bytes(),
            &size.to_ne_bytes(),
            &body,
        ]
        .concat(),
    )
}

/// There is none if the file is not whole. The sections after the records describe the host, and are left out.
pub fn with_fresh_mappings(file: &[u8]) -> Option<Vec<u8>> {
    let number_at = |start| usize::try_from(u64::from_ne_bytes(bytes_at(file, start)?)).ok();
    let start = number_at(START_AT)?;
    let mut records = file.get(start..)?.get(..number_at(SIZE_AT)?)?;

    let mut mended = file[..start].to_vec();
    while !records.is_empty() {
        let kind = u32::from_ne_bytes(bytes_at(records, 0)?);
        let marks = u16::from_ne_bytes(bytes_at(records, 4)?);
        let size = u16::from_ne_bytes(bytes_at(records, 6)?);
        let (record, rest) = records.split_at_checked(usize::from(size).max(8))?;
        if kind == NAMING && marks & OF_NEW_PROGRAM != 0 {
            mended.extend(fork_for(record)?);
        } else {
            mended.extend(record);
        }
        records = rest;
    }

    let size = (mended.len() - start) as u64;
    mended
        .get_mut(SIZE_AT..SIZE_AT + 8)?
        .copy_from_slice(&size.to_ne_bytes());
    mended
        .get_mut(SECTIONS_AT..SECTIONS_AT + SECTIONS_BYTES)?
        .fill(0);
    Some(mended)
}
