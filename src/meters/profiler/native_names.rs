//! From a symbol and the file that holds it to a frame whose name is the same in every build.

use lazy_regex::{regex, regex_captures, regex_is_match};

use super::project::Project;
use crate::model::{Frame, GENERATED_CODE, KERNEL, NAMELESS_CODE, Runtime, clip};

/// A frame as perf prints it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol<'a> {
    pub name: &'a str,
    pub binary: &'a str,
    pub is_in_kernel: bool,
}

/// A symbol without what a compiler makes up anew in each build: hashes, and the numbers of copies and parts.
fn stable_name(symbol: &str) -> String {
    let symbol = match rustc_demangle::try_demangle(symbol) {
        Ok(name) => format!("{name:#}"),
        Err(_) => symbol.to_owned(),
    };
    // The C library has a variant of these for each kind of processor.
    if let Some((_, name)) = regex_captures!(
        r"^__((?:mem|str)[a-z]+)_(?:sse|ssse|avx|evex|erms)",
        &symbol
    ) {
        return name.to_owned();
    }
    let made_up = regex!(
        r"(?:::h[0-9a-f]{16}|\.(?:constprop|isra|part|cold|llvm|lto_priv|abi0)(?:\.[0-9]+)?| \[clone [^\]]*\]|@@?GLIBC.*)+$"
    );
    clip(&made_up.replace(&symbol, ""), 300)
}

impl Symbol<'_> {
    pub fn is_nameless(self) -> bool {
        self.name == "[unknown]"
    }

    fn is_generated(self) -> bool {
        regex_is_match!(
            r"^(/tmp/perf-[0-9]+\.map|//anon|\[anon.*|/memfd:.*)$",
            self.binary
        )
    }

    fn file_name(&self) -> &str {
        self.binary.rsplit('/').next().unwrap_or_default()
    }

    /// The runtime whose own machinery this is.
    pub fn runtime(self) -> Option<Runtime> {
        let file = self.file_name();
        if regex_is_match!(r"^(python[0-9.]*|libpython.*)$", file) {
            return Some(Runtime::Python);
        }
        if regex_is_match!(r"^(node|nodejs|libnode\.so.*)$", file) {
            return Some(Runtime::Node);
        }
        (file == "libjvm.so").then_some(Runtime::Java)
    }

    pub fn is_of_go_runtime(self) -> bool {
        self.name.starts_with("runtime.")
    }

    pub fn frame(self, project: &Project, is_of_go: bool) -> Frame {
        if self.is_in_kernel {
            return Frame::named(KERNEL);
        }
        let may_be_own = project.may_have_built(self.binary) && self.runtime().is_none();
        if self.is_nameless() {
            return self.nameless_frame(may_be_own);
        }

        let name = stable_name(&project.without_top(self.name));
        let is_written = if is_of_go {
            project.has_written_in_go(&name)
        } else {
            project.has_written(&name)
        };
        Frame {
            is_own: may_be_own && is_written,
            ..Frame::named(&name)
        }
    }

    /// The system's libraries and programs come without most of their symbols, which says nothing of the project's.
    fn nameless_frame(self, may_be_own: bool) -> Frame {
        if self.is_generated() {
            return Frame::named(GENERATED_CODE);
        }
        if self.binary == "[vdso]" {
            return Frame::named("(vdso)");
        }
        if may_be_own || !self.binary.starts_with('/') {
            return Frame::named(NAMELESS_CODE);
        }
        let file = self.file_name();
        let is_library = file.contains(".so");
        Frame {
            installed_program: (!is_library).then(|| file.to_owned()),
            ..Frame::named(&format!("({file})"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_function_are_one_and_its_name_is_the_same_in_every_build() {
        for (symbol, name) in [
            ("parse.constprop.0.isra.0", "parse"),
            ("parse.cold", "parse"),
            ("_ZN3app4sort17h0123456789abcdefE", "app::sort"),
            ("app::sort::hfedcba9876543210", "app::sort"),
            ("__memmove_avx_unaligned_erms", "memmove"),
            ("__libc_start_main@@GLIBC_2.34", "__libc_start_main"),
        ] {
            assert_eq!(stable_name(symbol), name);
        }
    }

    #[test]
    fn nameless_code_that_the_project_did_not_build_is_named_by_its_file() {
        for (binary, name, program) in [
            ("/usr/bin/dash", "(dash)", Some("dash")),
            ("/usr/lib/libz.so.1", "(libz.so.1)", None),
            ("[vdso]", "(vdso)", None),
            ("/home/app", NAMELESS_CODE, None),
            ("[unknown]", NAMELESS_CODE, None),
        ] {
            let symbol = Symbol {
                name: "[unknown]",
                binary,
                is_in_kernel: false,
            };
            let frame = symbol.frame(&Project::default(), false);
            assert_eq!(frame.name, name);
            assert_eq!(frame.installed_program.as_deref(), program, "{binary}");
        }
    }
}
