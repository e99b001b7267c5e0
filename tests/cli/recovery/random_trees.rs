//! Seeded random trees, changed at random and restored. `BENCHGATE_TEST_TREES` sets the number of tries.
#![cfg(target_os = "linux")]

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, PermissionsExt, lchown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use rustix::fs::{CWD, FileType, Mode, XattrFlags, lsetxattr, mknodat};

use super::files::wrecking;
use crate::support::{OTHER_USER, Sandbox, is_root};
use crate::watch::{Background, RUN, tree, wait_for_file};

const ODD_ENDINGS: [&[u8]; 8] = [
    b"",
    b"",
    b" a b",
    b"\xff\xfe",
    b"\nline",
    "é日".as_bytes(),
    b"*'\"\\$",
    &[b'x'; 200],
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Users {
    /// Root restores what root, and then another user, did.
    Root,
    /// A user without root restores a tree that is all theirs.
    OwnFiles,
    /// The same, where some entries are root's.
    MixedOwners,
}

struct Maker {
    random: Rng,
    users: Users,
    made: usize,
    folders: Vec<PathBuf>,
    entries: Vec<PathBuf>,
}

/// A path as `sh` reads it, whatever its bytes.
fn quoted(path: &Path) -> Vec<u8> {
    let pieces = Vec::from_iter(
        path.as_os_str()
            .as_encoded_bytes()
            .split(|byte| *byte == b'\''),
    );
    [b"'".to_vec(), pieces.join(&b"'\\''"[..]), b"'".to_vec()].concat()
}

impl Maker {
    fn pick(&mut self, among: fn(&Self) -> &Vec<PathBuf>) -> PathBuf {
        let position = self.random.usize(..among(self).len());
        among(self)[position].clone()
    }

    /// A path that is free. Its name starts with a number that no other has.
    fn new_path(&mut self, folder: &Path) -> PathBuf {
        self.made += 1;
        let ending = self.random.choice(ODD_ENDINGS).unwrap();
        folder.join(OsString::from_vec(
            [format!("n{}_", self.made).as_bytes(), ending].concat(),
        ))
    }

    fn grow(&mut self, root: &Path, count: usize) {
        fs::create_dir(root).unwrap();
        let (first_folder, first_entry) = (self.folders.len(), self.entries.len());
        self.folders.push(root.to_owned());
        self.entries.push(root.to_owned());
        for _ in 0..count {
            let folder = self.folders[self.random.usize(first_folder..self.folders.len())].clone();
            let path = self.new_path(&folder);
            let own = self.entries[self.random.usize(first_entry..self.entries.len())].clone();
            let special =
                |kind| mknodat(CWD, &path, kind, Mode::RWXU, rustix::fs::makedev(1, 3)).unwrap();
            match self.random.u8(..14) {
                0..3 => {
                    fs::create_dir(&path).unwrap();
                    self.folders.push(path.clone());
                }
                3 | 4 => symlink(self.pick(|maker| &maker.entries), &path).unwrap(),
                5 | 6 if !fs::symlink_metadata(&own).unwrap().is_dir() => {
                    fs::hard_link(own, &path).unwrap()
                }
                7 => special(FileType::Fifo),
                8 => special(FileType::Socket),
                9 if self.users == Users::Root => special(FileType::CharacterDevice),
                10 => {
                    let file = File::create(&path).unwrap();
                    file.set_len(self.random.u64(100_000..400_000)).unwrap();
                    file.write_at(b"island", self.random.u64(..100_000))
                        .unwrap();
                }
                // Few contents, so that different files are often equal.
                _ => fs::write(
                    &path,
                    "text ".repeat(self.random.choice([0, 1, 1, 2000]).unwrap()),
                )
                .unwrap(),
            }
            self.entries.push(path);
        }
        for path in self.entries[first_entry..].to_vec().iter().rev() {
            self.dress(path);
        }
    }

    fn dress(&mut self, path: &Path) {
        let kind = fs::symlink_metadata(path).unwrap().file_type();
        if self.random.u8(..4) == 0 {
            // Not every kind of entry, and not every file system, takes one.
            let _ = lsetxattr(path, "user.note", b"\xffkept", XattrFlags::empty());
        }
        if rustix::process::geteuid().is_root() {
            let owner = if self.users != Users::OwnFiles && self.random.u8(..4) == 0 {
                0
            } else {
                OTHER_USER
            };
            lchown(path, Some(owner), Some(owner)).unwrap();
        }
        // What cannot be read cannot be saved, and then nothing runs.
        let readable = match self.users {
            Users::Root => 0,
            Users::OwnFiles => 0o500,
            Users::MixedOwners => 0o555,
        };
        let mode = if self.random.bool() {
            self.random.u32(..0o10000)
        } else {
            0o755
        };
        if !kind.is_symlink() {
            fs::set_permissions(path, PermissionsExt::from_mode(mode | readable)).unwrap();
        }
        let time = filetime::FileTime::from_unix_time(
            self.random.i64(-1000..2_000_000_000),
            self.random.u32(..1000),
        );
        filetime::set_symlink_file_times(path, time, time).unwrap();
    }

    /// A script of changes to both trees, many of which will fail.
    fn changes(&mut self) -> Vec<u8> {
        const CHANGES: [&str; 19] = [
            r#"rm -rf "$1""#,
            r#"rm -rf "$1" && mkdir "$1" && echo new > "$1/new""#,
            r#"rm -rf "$1" && echo new > "$1""#,
            r#"rm -rf "$1" && ln -s "$2" "$1""#,
            r#"rm -rf "$1" && mkfifo "$1""#,
            r#"test -f "$1" && echo more >> "$1""#,
            r#"test -f "$1" && cp -p "$1" "$3" && printf T 1<> "$1" && touch -r "$3" "$1""#,
            r#"test -f "$1" && cat "$1" > "$3" && cat "$3" > "$1""#,
            r#"test -f "$1" && : > "$1""#,
            r#"ln -fT "$2" "$1""#,
            r#"ln -T "$1" "$3""#,
            r#"mv -fT "$1" "$2""#,
            r#"mv -fT "$1" "$3""#,
            r#"chmod 0 "$1""#,
            r#"chmod 3471 "$1""#,
            r#"chown -h 7:7 "$1""#,
            r#"touch -hc "$1""#,
            r#"mkdir -p "$3/deep" && echo new > "$3/deep/file" && chmod 0 "$3/deep/file" "$3/deep""#,
            r#"setfattr -h -n user.note -v other "$1""#,
        ];
        let mut script = Vec::new();
        for _ in 0..self.random.usize(1..25) {
            let folder = self.pick(|maker| &maker.folders);
            let paths = [
                self.pick(|maker| &maker.entries),
                self.pick(|maker| &maker.entries),
                self.new_path(&folder),
            ];
            let change = self.random.choice(CHANGES).unwrap();
            script.extend(
                [
                    &b"set -- "[..],
                    &paths.map(|path| quoted(&path)).join(&b' '),
                    b"; ",
                    change.as_bytes(),
                    b"\n",
                ]
                .concat(),
            );
        }
        script
    }

    fn change_as(&mut self, sandbox: &Sandbox, is_other_user: bool) {
        let mut shell = Command::new("sh");
        shell
            .arg("-c")
            .arg(OsString::from_vec(self.changes()))
            .current_dir(sandbox.path(""));
        if is_other_user && rustix::process::geteuid().is_root() {
            shell.uid(OTHER_USER).gid(OTHER_USER);
        }
        shell.output().unwrap();
    }
}

/// Says whether the tree came back whole.
fn try_once(seed: u64, users: Users) -> bool {
    let sandbox = wrecking("data", "touch held; until [ -e go ]; do sleep 0.01; done");
    let (data, control) = (sandbox.path("data"), sandbox.path("control"));
    let mut maker = Maker {
        random: Rng::with_seed(seed),
        users,
        made: 0,
        folders: Vec::new(),
        entries: Vec::new(),
    };
    maker.grow(&control, 8);
    // On both sides of the count at which a backup syncs the whole volume.
    maker.grow(&data, if seed.is_multiple_of(2) { 15 } else { 45 });
    let (before, mut unprivileged) = (tree(&data), sandbox.unprivileged(RUN));
    let mut run = if users == Users::Root {
        Background::start(&sandbox, RUN)
    } else {
        Background::of(&sandbox, &mut unprivileged)
    };
    wait_for_file(&sandbox, "held");
    maker.change_as(&sandbox, users != Users::Root);
    maker.change_as(&sandbox, true);
    let untouchable = tree(&control);
    sandbox.write("go", "");
    let (ran, after) = (run.finish(), tree(&data));

    let context = format!("seed {seed}, {users:?}:\n{}", ran.stdout);
    assert_eq!(tree(&control), untouchable, "{context}");
    let differing = Vec::from_iter(
        before
            .keys()
            .chain(after.keys())
            .filter(|path| before.get(*path) != after.get(*path)),
    );
    assert_eq!(
        ran.code,
        Some(if differing.is_empty() { 0 } else { 3 }),
        "{differing:?}, {context}"
    );
    let is_said = |path: &Path| {
        let name = path
            .file_name()
            .map_or("data".into(), |name| name.to_string_lossy());
        ran.stdout
            .contains(name.split_inclusive('_').next().unwrap())
    };
    for path in &differing {
        // A hard link that is broken may be named by either end.
        let mut names = before
            .keys()
            .filter(|other| before.get(*other) == before.get(*path))
            .chain([*path]);
        let is_named = names.any(|name| is_said(name)) || ran.stdout.contains(" more. ");
        // Only root can give an entry back to root, or change what is in a folder of root's.
        assert!(
            is_named && users == Users::MixedOwners,
            "{path:?}: {:?}, not {:?}; {context}",
            after.get(*path),
            before.get(*path)
        );
    }
    Command::new("chmod")
        .arg("-R")
        .arg("u+rwx")
        .arg(sandbox.root().join("work"))
        .output()
        .unwrap();
    differing.is_empty()
}

/// The number of tries in which the tree did not come back whole.
fn incomplete_tries(users: Users) -> usize {
    let tries = std::env::var("BENCHGATE_TEST_TREES").map_or(16, |count| count.parse().unwrap());
    (0..tries).filter(|seed| !try_once(*seed, users)).count()
}

#[test]
fn a_user_gets_a_tree_of_their_own_back_whole() {
    assert_eq!(incomplete_tries(Users::OwnFiles), 0);
}

#[test]
fn root_gets_any_tree_back_whole() {
    if is_root() {
        assert_eq!(incomplete_tries(Users::Root), 0);
    }
}

#[test]
fn what_only_root_could_put_back_is_named() {
    if is_root() {
        assert!(
            incomplete_tries(Users::MixedOwners) > 0,
            "no try came to a difference"
        );
    }
}
