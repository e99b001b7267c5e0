//! Whether a layout is the same program as its original, at other addresses.

use std::collections::{BTreeSet, HashMap};

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::padding::PAD_PREFIX;
use crate::model::LinkObstacle;
use crate::runners::link_note::Linker;

const PAGE_BYTES: u64 = 4096;

/// The names of what a program takes from shared libraries.
fn imports_of<'a>(program: &object::File<'a>) -> BTreeSet<&'a [u8]> {
    let imports = program.dynamic_symbols().filter(ObjectSymbol::is_undefined);
    imports
        .filter_map(|symbol| symbol.name_bytes().ok())
        .collect()
}

/// The symbols in a program's main section of code, each with its kind and its address.
fn code_of<'a>(program: &object::File<'a>) -> Vec<(&'a [u8], SymbolKind, u64)> {
    let text = program
        .section_by_name(".text")
        .map(|section| section.index());
    let symbols = program
        .symbols()
        .filter(|symbol| text.is_some() && symbol.section_index() == text);
    symbols
        .filter_map(|symbol| Some((symbol.name_bytes().ok()?, symbol.kind(), symbol.address())))
        .collect()
}

/// Whether a function lies before every pad, and has the place in its page that it had.
fn has_unmoved_function(original: &object::File, layout: &object::File) -> bool {
    let code = code_of(layout);
    let pads = code
        .iter()
        .filter(|(name, ..)| name.starts_with(PAD_PREFIX.as_bytes()));
    let Some(first_pad) = pads.map(|(_, _, address)| *address).min() else {
        return false;
    };

    let old_addresses: HashMap<&[u8], u64> = code_of(original)
        .into_iter()
        .map(|(name, _, address)| (name, address))
        .collect();
    code.iter().any(|(name, kind, address)| {
        let has_stayed = old_addresses
            .get(name)
            .is_some_and(|old| old % PAGE_BYTES == address % PAGE_BYTES);
        *kind == SymbolKind::Text && *address < first_pad && has_stayed
    })
}

/// Takes the bytes of the two files. A program without symbols can be checked only by what it imports.
pub fn check(original: &[u8], layout: &[u8], linker: &Linker) -> Result<(), LinkObstacle> {
    let parse = |bytes| object::File::parse(bytes).map_err(|_| LinkObstacle::LinkFails);
    let (original, layout) = (parse(original)?, parse(layout)?);

    if imports_of(&original) != imports_of(&layout) {
        return Err(LinkObstacle::OtherCode);
    }
    // Go shuffles its own functions, and puts a pad last on the line, behind the cold code of C.
    if matches!(linker, Linker::System) && has_unmoved_function(&original, &layout) {
        return Err(LinkObstacle::CodeStays);
    }
    Ok(())
}
