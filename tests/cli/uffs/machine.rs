//! An operator's machine with the stand-ins installed, and what a test can see of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use super::RUN;
use crate::support::{Ran, Sandbox, finish, wait_until};
use crate::windows::stand_in;

const INI: &str = "roaming/Everything/Everything.ini";
const SETTINGS: &str = "[Everything]\r\nauto_include_fixed_volumes=1\r\ndb_location=\r\n\
                        ntfs_volume_paths=\"G:\",\"C:\",\"D:\",\"E:\",\"F:\"\r\n\
                        ntfs_volume_includes=1,1,1,1,1\r\nntfs_volume_monitors=1,1,1,1,1\r\n";
pub const UFFS: &str = "home of me/bin/uffs.exe";
const ES: &str = "Program Files/Everything/es.exe";
pub const ENGINE: &str = "Program Files/Everything/Everything.exe";

/// An operator's machine, all inside a sandbox.
pub struct Machine(pub Sandbox);

#[derive(Debug, PartialEq)]
pub struct Host {
    /// With its drives and its idle times.
    pub daemon: Option<String>,
    /// With where it listens.
    pub gateway: Option<String>,
    cache: Option<BTreeMap<PathBuf, Vec<u8>>>,
    ini: String,
    private_instance_runs: bool,
}

impl Machine {
    pub fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write(INI, SETTINGS);
        sandbox.write("local/stand-in/calls.log", "");
        for program in [UFFS, "home of me/bin/uffs.com", ES, ENGINE] {
            fs::create_dir_all(sandbox.path(program).parent().unwrap()).unwrap();
            fs::copy(stand_in(), sandbox.path(program)).unwrap();
        }
        Self(sandbox)
    }

    pub fn with_daemon_on(drives: &[&str]) -> Self {
        let machine = Self::new();
        machine.operate(&format!(
            "--daemon start --drive {}",
            drives.join(" --drive ")
        ));
        machine
    }

    /// Runs uffs.exe as the operator did before the run, and so leaves it out of the calls.
    pub fn operate(&self, arguments: &str) {
        let mut command = Command::new(self.0.path(UFFS));
        command.args(arguments.split(' '));
        assert!(
            self.inside(command)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .status()
                .unwrap()
                .success()
        );
        self.0.write("local/stand-in/calls.log", "");
    }

    pub fn set_version(&self, version: &str) {
        self.0.write("local/stand-in/version", version);
    }

    fn inside(&self, mut command: Command) -> Command {
        let folders = [
            ("USERPROFILE", "home of me"),
            ("APPDATA", "roaming"),
            ("LOCALAPPDATA", "local"),
            ("ProgramFiles", "Program Files"),
            // Windows sets a 64-bit process's ProgramFiles from this one.
            ("ProgramW6432", "Program Files"),
            ("PATH", "nothing"),
        ];
        command.envs(folders.map(|(name, folder)| (name, self.0.path(folder))));
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        finish(&mut self.inside(self.0.command(arguments)))
    }

    pub fn fault(&self, name: &str) {
        self.0.write(&format!("local/stand-in/{name}"), "");
    }

    pub fn calls(&self) -> String {
        self.0.read("local/stand-in/calls.log")
    }

    fn is_alive(&self, server: &str) -> bool {
        fs::File::open(self.0.path(&format!("local/stand-in/{server}.lock")))
            .is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    pub fn host(&self) -> Host {
        let read = |entry: fs::DirEntry| (entry.path(), fs::read(entry.path()).unwrap());
        let state = |server| {
            self.is_alive(server)
                .then(|| self.0.read(&format!("local/stand-in/{server}.state")))
        };
        Host {
            daemon: state("daemon"),
            gateway: state("gateway"),
            cache: fs::read_dir(self.0.path("local/uffs/cache"))
                .ok()
                .map(|files| files.flatten().map(read).collect()),
            ini: self.0.read(INI),
            private_instance_runs: self.is_alive("everything-benchgate"),
        }
    }

    pub fn results(&self) -> Vec<Value> {
        self.0.json("bundle/benchmarks.json")["results"]
            .as_array()
            .unwrap()
            .clone()
    }

    /// The lines of a CSV file of the bundle, less the columns that hold times.
    pub fn table(&self, name: &str) -> Vec<String> {
        let mut reader = csv::Reader::from_path(self.0.path("bundle").join(name)).unwrap();
        let kept: Vec<bool> = reader
            .headers()
            .unwrap()
            .iter()
            .map(|column| !column.ends_with("_ms"))
            .collect();
        let line = |record: csv::StringRecord| {
            let fields = record
                .iter()
                .zip(&kept)
                .filter(|(_, kept)| **kept)
                .map(|(field, _)| field);
            fields.collect::<Vec<_>>().join(" ").trim_end().to_owned()
        };
        reader.records().map(Result::unwrap).map(line).collect()
    }

    /// A run that is in the middle of a search, with both servers up.
    pub fn start_and_hang(&self) -> Child {
        self.fault("slow-search");
        let run = self
            .inside(self.0.command(&format!("{RUN} --only-stage 1")))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        wait_until("a search", || {
            self.0.path("local/stand-in/searching").exists()
        });
        assert!(self.host().private_instance_runs);
        run
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // This ends the servers, whose program could not be deleted while it ran.
        for server in ["daemon", "gateway"] {
            let _ = fs::remove_file(self.0.path(&format!("local/stand-in/{server}.state")));
            wait_until("a server's end", || !self.is_alive(server));
        }
    }
}
