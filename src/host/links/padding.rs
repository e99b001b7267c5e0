//! Writes objects that hold nothing but unused bytes, and so move whatever is linked after them.

use std::ops::RangeInclusive;

use anyhow::Result;
use fastrand::Rng;
use object::write::{self, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, FileFlags, Object, ObjectSection, SectionKind,
    SymbolFlags, SymbolKind, SymbolScope, elf,
};

use crate::disk::OwnFolder;
use crate::model::text_of;

/// Every offset in a page is as likely. No pad is empty, or its symbol would name the next function.
const FRONT_BYTES: RangeInclusive<u64> = 1..=4096;
const INNER_BYTES: RangeInclusive<u64> = 1..=256;
/// GNU ld and gold put `.text.unlikely` before all other code, and the others keep the line's order.
const FRONT_SECTIONS: [(&str, SectionKind); 4] = [
    (".text.unlikely", SectionKind::Text),
    (".rodata", SectionKind::ReadOnlyData),
    (".data", SectionKind::Data),
    (".bss", SectionKind::UninitializedData),
];
/// The symbol of every pad begins so.
pub const PAD_PREFIX: &str = "benchgate_pad_";
const PROPERTIES: &str = ".note.gnu.property";
const X86_TRAP: u8 = 0xcc;

/// What a pad must say of itself, so that a linker draws the same conclusions with it as without.
pub struct Padding {
    architecture: Architecture,
    endianness: Endianness,
    flags: FileFlags,
    /// A protection such as CET stays on only if every object asks for it.
    properties: Option<Vec<u8>>,
    /// An object that is silent about the stack makes it executable.
    describes_stack: bool,
}

/// An object that has been written.
pub struct Pad {
    pub path: String,
    /// The linker has to be asked for these, or `--gc-sections` would drop the pad.
    pub symbols: Vec<String>,
}

fn describes_stack(program: &object::File) -> bool {
    use object::read::elf::{ElfFile, FileHeader, ProgramHeader};

    fn has_segment(file: &ElfFile<impl FileHeader>) -> bool {
        let mut segments = file.elf_program_headers().iter();
        segments.any(|segment| segment.p_type(file.endian()) == elf::PT_GNU_STACK)
    }
    match program {
        object::File::Elf32(file) => has_segment(file),
        object::File::Elf64(file) => has_segment(file),
        _ => false,
    }
}

impl Padding {
    pub fn for_program(program: &object::File) -> Self {
        let properties = program.section_by_name(PROPERTIES);
        Self {
            architecture: program.architecture(),
            endianness: program.endianness(),
            flags: program.flags(),
            properties: properties.and_then(|section| Some(section.data().ok()?.to_vec())),
            describes_stack: describes_stack(program),
        }
    }

    /// A pad for the start of the line, which moves all code and all data.
    pub fn front(&self, folder: &OwnFolder, chance: &mut Rng) -> Result<Pad> {
        let sections = FRONT_SECTIONS.map(|(name, kind)| (name, kind, chance.u64(FRONT_BYTES)));
        self.write(folder, "front", &sections)
    }

    /// A pad that parts the code of two inputs.
    pub fn inner(&self, folder: &OwnFolder, number: usize, chance: &mut Rng) -> Result<Pad> {
        let section = (".text", SectionKind::Text, chance.u64(INNER_BYTES));
        self.write(folder, &number.to_string(), &[section])
    }

    fn empty_object(&self) -> write::Object<'static> {
        let mut object = write::Object::new(BinaryFormat::Elf, self.architecture, self.endianness);
        object.flags = self.flags;
        if self.describes_stack {
            object.add_section(Vec::new(), ".note.GNU-stack".into(), SectionKind::Other);
        }
        if let Some(properties) = &self.properties {
            let section = object.add_section(Vec::new(), PROPERTIES.into(), SectionKind::Note);
            let alignment = self
                .architecture
                .address_size()
                .map_or(8, |size| size.bytes());
            object.append_section_data(section, properties, alignment.into());
            object.section_mut(section).flags = object::SectionFlags::Elf {
                sh_flags: elf::SHF_ALLOC.into(),
            };
        }
        object
    }

    fn write(
        &self,
        folder: &OwnFolder,
        name: &str,
        sections: &[(&str, SectionKind, u64)],
    ) -> Result<Pad> {
        let is_x86 = matches!(self.architecture, Architecture::X86_64 | Architecture::I386);
        let mut object = self.empty_object();
        let mut symbols = Vec::new();
        for &(section_name, kind, size) in sections {
            let section = object.add_section(Vec::new(), section_name.into(), kind);
            if kind.is_bss() {
                object.append_section_bss(section, size, 1);
            } else {
                let filler = if is_x86 && kind == SectionKind::Text {
                    X86_TRAP
                } else {
                    0
                };
                object.append_section_data(section, &vec![filler; size as usize], 1);
            }

            let symbol = format!("{PAD_PREFIX}{name}{}", section_name.replace('.', "_"));
            object.add_symbol(Symbol {
                name: symbol.clone().into(),
                value: 0,
                size,
                kind: SymbolKind::Data,
                scope: SymbolScope::Linkage,
                weak: false,
                section: SymbolSection::Section(section),
                flags: SymbolFlags::None,
            });
            symbols.push(symbol);
        }

        let file = format!("pad-{name}.o");
        folder.put(&file, &object.write()?)?;
        let path = text_of(folder.path(file));
        Ok(Pad { path, symbols })
    }
}
