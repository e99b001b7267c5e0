//! The benchmarks of a CMake project: those of its programs that are named in plain words.

use anyhow::Result;
use indexmap::IndexSet;
use lazy_regex::{regex, regex_replace_all};

use super::native;
use super::project::{Folder, Project, split_path};

const LISTS: &str = "CMakeLists.txt";

pub fn survey(folder: &Folder) -> Result<Option<Project>> {
    if !folder.has(LISTS) {
        return Ok(None);
    }

    let mut project = Project {
        kind: "CMake",
        example: "build/app input.txt".to_owned(),
        ..Project::default()
    };
    let mut options = IndexSet::new();
    for file in folder.files().filter(|file| split_path(file).1 == LISTS) {
        let (place, _) = split_path(file);
        let text = regex_replace_all!(r"#.*", &folder.read(file), "").into_owned();
        let of_benchmarks = regex!(r"(?i)option\s*\(\s*(\w*bench\w*)").captures_iter(&text);
        options.extend(of_benchmarks.map(|found| format!(" -D{}=ON", &found[1])));

        for program in
            regex!(r"(?i)add_executable\s*\(\s*([\w.+-]+)\s([^)]*)\)").captures_iter(&text)
        {
            let (_, [name, sources]) = program.extract();
            let source: String = sources
                .split_whitespace()
                .map(|source| folder.read(format!("{place}{}", source.trim_matches('"'))))
                .collect();
            if project.cases.iter().all(|case| case.id != name) {
                project.cases.extend(native::case_of(
                    name,
                    &format!("build/{place}{name}"),
                    &source,
                ));
            }
        }
    }

    let options: String = options.into_iter().collect();
    project.build = vec![
        format!("cmake -S . -B build -DCMAKE_BUILD_TYPE=Release{options}"),
        "cmake --build build --parallel 2".to_owned(),
    ];
    Ok(Some(project))
}
