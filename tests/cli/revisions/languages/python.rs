//! Editable installs, by pip, uv and Poetry. The project brings its own build backend, so that
//! nothing is downloaded.

use super::Trial;

/// A project in the src layout, with a console script and a dependency. `wheel NAME VERSION` packs
/// a release of that, whose module holds the version.
const PROJECT: &str = r#"
mkdir -p src/lib1 bench ../user; printf '.venv\n__pycache__\n_version.py\n*.so\n' >> .gitignore
cat > pyproject.toml <<END
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
[project]
name = "lib1"
version = "1"
requires-python = ">=3.8"
scripts = { lib1 = "lib1:main" }
END
cat > backend.py <<'END'
import os, zipfile
def pack(folder, name, version, files):
    record = f"{name}-{version}.dist-info"
    files = {path.replace("@", record): text for path, text in files.items()}
    files[record + "/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    files[record + "/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    files[record + "/RECORD"] = "".join(path + ",,\n" for path in [*files, record + "/RECORD"])
    wheel = f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, wheel), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return wheel
SCRIPT = {"@/entry_points.txt": "[console_scripts]\nlib1 = lib1:main\n"}
def build_wheel(folder, config_settings=None, metadata_directory=None):
    return pack(folder, "lib1", "1", {"lib1/__init__.py": open("src/lib1/__init__.py").read(), **SCRIPT})
def build_editable(folder, config_settings=None, metadata_directory=None):
    assert "NO_BUILD" not in os.environ
    return pack(folder, "lib1", "1", {"lib1.pth": os.path.abspath("src") + "\n", **SCRIPT})
END
echo 'def main(): print("x" * 9)' > src/lib1/__init__.py
echo 'import lib1; lib1.main()' > bench/run.py
wheel() { python3 -Bc "import backend; backend.pack('../user', '$1', '$2', {'$1.py': 'size = $2'})"; }
packages() { echo "$1"/lib/python*/site-packages; }
export PIP_NO_INDEX=1 PIP_NO_CACHE_DIR=1 UV_OFFLINE=1 UV_CACHE_DIR="$PWD/../uv" POETRY_CACHE_DIR="$PWD/../poetry"
"#;

/// A virtual environment with what an editable install leaves, and one dependency.
const BY_HAND: &str = r#"
python3 -m venv --without-pip .venv
echo "$PWD/src" > "$(packages .venv)/lib1.pth"; echo 'size = 1' > "$(packages .venv)/dep.py"
"#;

fn trial(programs: &[&str], install: &str) -> Option<Trial> {
    let programs = [&["python3"], programs].concat();
    let edit = "sed -i 's/9/19/' src/lib1/__init__.py";
    let mut trial = Trial::with(&programs, &format!("{PROJECT}\n{install}"), edit)?;
    for name in ["PIP_NO_INDEX", "PIP_NO_CACHE_DIR", "UV_OFFLINE"] {
        trial.set(name, "1");
    }
    trial.set("UV_CACHE_DIR", trial.path("../uv"));
    trial.set("POETRY_CACHE_DIR", trial.path("../poetry"));
    Some(trial)
}

fn activate(trial: &mut Trial, environment: &str) {
    trial.set("VIRTUAL_ENV", trial.path(environment));
    trial.put_first_on_path(&format!("{environment}/bin"));
}

#[test]
fn an_editable_install_leads_to_each_side_however_its_interpreter_is_named() {
    let install = format!("{BY_HAND}\necho 'import dep' >> bench/run.py");
    let Some(mut trial) = trial(&[], &install) else {
        return;
    };
    trial.runs_own_code("'.venv/bin/python bench/run.py'");
    trial.runs_own_code("'{root}/.venv/bin/python -B bench/run.py'");
    trial.runs_own_code("--shell sh '. .venv/bin/activate && python -I bench/run.py'");
    trial.runs_own_code("--build 'ln -s {root}/.venv .' '.venv/bin/python bench/run.py'");
    activate(&mut trial, ".venv");
    trial.runs_own_code("'python -I bench/run.py'");

    trial.project.shell("mv .venv '../user/an env'");
    activate(&mut trial, "../user/an env");
    trial.runs_own_code("'python -I bench/run.py'");
}

#[test]
fn a_build_that_installs_with_pip_changes_only_the_sides_environment() {
    let install = "python3 -m venv .venv; .venv/bin/pip install -qe .";
    let Some(mut trial) = trial(&[], install) else {
        return;
    };
    activate(&mut trial, ".venv");
    trial.runs_own_code("lib1");
    trial.runs_own_code("--build 'pip install -e .' lib1");
    trial.runs_own_code("--build 'pip install .' lib1");
}

#[test]
fn an_install_without_an_environment_leads_to_each_side_and_no_build_changes_it() {
    // The finder is what setuptools installs for a flat layout.
    let install = r#"
        site=$(PYTHONUSERBASE="$PWD/../user" python3 -c 'import site; print(site.getusersitepackages())'); mkdir -p "$site"
        echo 'import __editable___lib1_finder' > "$site/__editable__.lib1.pth"
        cat > "$site/__editable___lib1_finder.py" <<END
import sys, importlib.util
MAPPING = {'lib1': '$PWD/src/lib1'}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + '/__init__.py')
sys.meta_path.append(Finder)
END
        mkdir ../user/hook; echo 'import builtins; builtins.hooked = 1' > ../user/hook/sitecustomize.py
        echo hooked >> bench/run.py"#;
    let Some(mut trial) = trial(&["pip"], install) else {
        return;
    };
    trial.set("PYTHONUSERBASE", trial.path("../user"));
    trial.set("PYTHONPATH", trial.path("../user/hook"));
    trial.set("PYTHONDONTWRITEBYTECODE", "1");
    trial.runs_own_code("'python3 bench/run.py'");
    trial.runs_own_code("--build 'pip install --user .' lib1");
}

#[test]
fn uv_runs_each_side_without_building_it_again() {
    let Some(mut trial) = trial(&["uv"], "uv sync -q") else {
        return;
    };
    trial.runs_own_code("--build 'uv sync --reinstall' 'uv run lib1'");
    trial.runs_own_code("--build 'uv venv && uv pip install .' .venv/bin/lib1");
    trial.runs_own_code("--build 'uv pip install --python {root}/.venv -e .' .venv/bin/lib1");
    trial.set("NO_BUILD", "1");
    trial.runs_own_code("'uv run lib1'");
}

#[test]
fn poetry_finds_the_sides_copy_of_the_environment_that_it_keeps_elsewhere() {
    let install = r#"
        sed -i '1,4d' pyproject.toml; echo 'import dep' >> bench/run.py
        POETRY_VIRTUALENVS_PATH="$PWD/../user" poetry install -q
        echo > "$(packages ../user/lib1-*)/dep.py""#;
    let Some(mut trial) = trial(&["poetry"], install) else {
        return;
    };
    trial.set("POETRY_VIRTUALENVS_PATH", trial.path("../user"));
    trial.runs_own_code("'poetry run python bench/run.py'");
    // Poetry lists the files of its install by their absolute paths, and removes them by that list.
    trial.runs_own_code("--build 'poetry install' 'poetry run lib1'");
}

#[test]
fn the_version_that_an_install_has_generated_is_lent() {
    let install = format!(
        "{BY_HAND}\necho 'from . import _version' >> src/lib1/__init__.py; echo > src/lib1/_version.py"
    );
    if let Some(trial) = trial(&[], &install) {
        trial.runs_own_code("'.venv/bin/python bench/run.py'");
    }
}

#[test]
fn a_later_run_follows_the_users_environment_and_forgets_what_a_build_did_to_its_copy() {
    let install =
        format!("{BY_HAND}\necho 'import dep; print(end=\"x\" * dep.size)' >> bench/run.py");
    let Some(trial) = trial(&[], &install) else {
        return;
    };
    let arguments = "--build 'echo size += 1 >> $(echo .venv/lib/*/site-packages/dep.py)' '.venv/bin/python bench/run.py'";
    assert_eq!(trial.sizes(arguments), [12.0, 22.0]);
    assert_eq!(trial.sizes(arguments), [12.0, 22.0]);
    trial
        .project
        .shell("echo 'size = 5' > $(echo .venv/lib/*/site-packages/dep.py)");
    assert_eq!(trial.sizes(arguments), [16.0, 26.0]);
}

#[test]
fn an_extension_that_was_built_in_the_work_tree_is_in_doubt_until_the_build_makes_it() {
    let install = format!(
        "{BY_HAND}\necho old > src/lib1/fast.abi3.so
        echo 'open(lib1.__path__[0] + \"/fast.abi3.so\").read()' >> bench/run.py
        printf 'src/lib1/fast.abi3.so: backend.py\\n\\techo new > $@\\n' > Makefile"
    );
    let Some(trial) = trial(&["make"], &install) else {
        return;
    };
    trial.is_in_doubt("'.venv/bin/python bench/run.py'", "fast.abi3.so");
    trial.runs_own_code("--build make '.venv/bin/python bench/run.py'");
}

#[test]
fn an_install_that_is_not_editable_is_in_doubt_until_the_build_repeats_it() {
    let Some(trial) = trial(&["uv"], "uv venv -q; uv pip install -q .") else {
        return;
    };
    trial.is_in_doubt("'.venv/bin/python bench/run.py'", "lib1/__init__.py");
    trial.runs_own_code("--build 'uv pip install .' '.venv/bin/python bench/run.py'");
}

#[test]
fn only_a_changed_pin_of_a_used_package_withholds_the_verdict() {
    let install = r#"
        wheel dep 1; wheel dep 2; wheel idle 1; printf 'dep==1\nidle==1\n' > requirements.txt
        echo 'import dep; print(end="x" * dep.size)' >> bench/run.py
        uv venv -q; uv pip install -q -f ../user -r requirements.txt -e ."#;
    let Some(mut trial) = trial(&["uv"], install) else {
        return;
    };
    let command = "'.venv/bin/python bench/run.py'";
    trial
        .project
        .shell(r"printf 'dep>=1\nidle==2\n' > requirements.txt");
    assert_eq!(trial.sizes(command), [11.0, 21.0]);

    trial
        .project
        .shell(r"printf 'dep==2\nidle==1\n' > requirements.txt");
    trial.is_in_doubt(command, "requirements.txt");
    trial.set("UV_FIND_LINKS", trial.path("../user"));
    let build = "--build 'uv pip install -r requirements.txt'";
    assert_eq!(trial.sizes(&format!("{build} {command}")), [11.0, 22.0]);
}

#[test]
fn an_environment_of_conda_in_the_work_tree_is_shared_but_for_what_was_added_to_it() {
    let script = r#"
        cost 10; echo env >> .gitignore; mkdir -p env/bin; cp "$(command -v sh)" env/bin/launch
        mkdir env/conda-meta"#;
    let Some(mut trial) = Trial::with(&[], script, "cost 20") else {
        return;
    };
    trial.put_first_on_path("env/bin");
    trial.runs_own_code("'launch app.sh'");
    trial
        .project
        .shell("touch -d 2001-01-01T00:00:00 env/conda-meta");
    trial.is_in_doubt("'launch app.sh'", "env/bin/launch");
}
