//! The words, folder and variables of a kept link, for where its home and its inputs lie now.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use lazy_regex::{regex, regex_is_match};
use regex::NoExpand;

use crate::host::secrets::secrets_in_environment;
use crate::model::{LinkObstacle, Secrets, Surroundings, text_of};
use crate::runners::link_note::{InputPlace, KeptLink, LINKER_VARIABLES, LinkWord, Linker};

/// A link as it can be repeated at this moment.
pub struct Line<'a> {
    link: &'a KeptLink,
    places: Vec<InputPlace>,
    secrets: Secrets,
    /// The folder in which the linker ran, unless that has gone.
    folder: Option<PathBuf>,
    /// The folders of the saved archives that the linker has to find by itself.
    pub library_folders: Vec<String>,
}

/// The folders to search for the saved inputs that no word names. Only a library can be found so.
fn library_folders(link: &KeptLink, places: &[InputPlace]) -> Option<Vec<String>> {
    let imports = match &link.note.linker {
        Linker::Go { imports, .. } => imports.as_slice(),
        Linker::System => &[],
    };
    let words = link.note.words.iter().chain(imports);
    let named: HashSet<usize> = words
        .filter_map(|word| Some(word.input.as_ref()?.number))
        .collect();

    let mut folders = Vec::new();
    for (number, place) in places.iter().enumerate() {
        if let InputPlace::Saved(path) = place
            && !named.contains(&number)
        {
            let is_library = regex_is_match!(r"/lib[^/]*\.a$", &text_of(path));
            if !is_library || !imports.is_empty() {
                return None;
            }
            folders.push(text_of(path.parent()?));
        }
    }
    Some(folders)
}

impl<'a> Line<'a> {
    pub fn of(link: &'a KeptLink) -> Result<Self, LinkObstacle> {
        let hidden = &link.note.secrets;
        let secrets = secrets_in_environment(hidden.names());
        let lacks_secret = hidden.names().any(|name| secrets.get(name).is_none());
        if lacks_secret || hidden.changed_in(&secrets).is_some() {
            return Err(LinkObstacle::InputsGone);
        }

        let places = link.input_places().ok_or(LinkObstacle::InputsGone)?;
        Ok(Self {
            library_folders: library_folders(link, &places).ok_or(LinkObstacle::InputsGone)?,
            folder: Some(link.path_now(&link.note.folder)).filter(|folder| folder.is_dir()),
            link,
            places,
            secrets,
        })
    }

    fn text(&self, noted: &str) -> String {
        let [old, new] = [&*self.link.note.home, &self.link.home].map(text_of);
        self.secrets.unveil(noted).replace(&old, &new)
    }

    pub fn word(&self, word: &LinkWord) -> String {
        let Some(input) = &word.input else {
            return self.text(&word.text);
        };
        let path = match &self.places[input.number] {
            InputPlace::Original(_) if self.folder.is_some() => self.text(&input.as_written),
            InputPlace::Original(path) | InputPlace::Saved(path) => text_of(path),
        };
        self.text(&word.text) + &path
    }

    pub fn words(&self) -> Vec<String> {
        let words = self.link.note.words.iter();
        words.map(|word| self.word(word)).collect()
    }

    /// Surroundings in which all temporary files go to this folder.
    pub fn surroundings(&self, scratch: &Path) -> Surroundings {
        let mut env = vec![("TMPDIR".to_owned(), text_of(scratch))];
        for (name, value) in &self.link.note.variables {
            env.push((name.clone(), with_dumps_in(scratch, &self.text(value))));
        }
        // The job server of a make around benchgate is not for this link.
        let unset = LINKER_VARIABLES.into_iter().chain(["MAKEFLAGS"]);
        Surroundings {
            cwd: text_of(self.folder.as_deref().unwrap_or(scratch)),
            env,
            unset_env: unset.map(str::to_owned).collect(),
        }
    }
}

/// With LTO, GCC compiles during the link, and its options say where it leaves the by-products.
fn with_dumps_in(scratch: &Path, options: &str) -> String {
    let folder = text_of(scratch).replace('\'', r"'\''");
    let option = format!("'-dumpdir' '{folder}/dump.'");
    let pattern = regex!(r"'-dumpdir' '([^']|'\\'')*'");
    pattern.replace_all(options, NoExpand(&option)).into_owned()
}
