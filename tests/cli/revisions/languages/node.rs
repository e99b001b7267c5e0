//! Workspaces of npm and pnpm, whose one third-party package is an archive beside the repository.

use super::Trial;

/// `cli` uses `plugin`, which is not the project's but requires its `core`.
const PROJECT: &str = r#"
mkdir -p packages/core packages/cli ../user/package; echo node_modules >> .gitignore
echo '{"name": "plugin", "version": "1.0.0"}' > ../user/package/package.json
echo 'exports.work = () => require("core").work()' > ../user/package/index.js
tar -C ../user -czf ../user/plugin.tgz package
cat > package.json <<END
{"private": true, "workspaces": ["packages/*"], "scripts": {"bench": "cli"},
 "dependencies": {"plugin": "file:$(cd ../user; pwd)/plugin.tgz", "core": "$LOCAL", "cli": "$LOCAL"}}
END
echo '{"name": "core", "version": "1.0.0"}' > packages/core/package.json
echo 'exports.work = () => console.log("x".repeat(9))' > packages/core/index.js
echo '{"name": "cli", "version": "1.0.0", "bin": "main.mjs", "dependencies": {"core": "'$LOCAL'"}}' > packages/cli/package.json
printf '#!/usr/bin/env node\nimport "core"; import { work } from "plugin"; work()\n' > packages/cli/main.mjs
chmod +x packages/cli/main.mjs
export npm_config_cache="$PWD/../npm" npm_config_offline=true npm_config_store_dir="$PWD/../store"
"#;

fn trial(manager: &str, local: &str, install: &str) -> Option<Trial> {
    let script = format!("LOCAL='{local}'\n{PROJECT}\n{install}");
    let edit = "sed -i 's/9/19/' packages/core/index.js";
    let mut trial = Trial::with(&["node", manager], &script, edit)?;
    trial.set("npm_config_cache", trial.path("../npm"));
    trial.set("npm_config_offline", "true");
    Some(trial)
}

#[test]
fn every_package_of_an_npm_workspace_finds_the_sides_own() {
    let Some(trial) = trial("npm", "*", "npm install --silent") else {
        return;
    };
    trial.runs_own_code("'node packages/cli/main.mjs'");
    trial.runs_own_code("'npm run --silent bench'");
    trial.runs_own_code("--build 'npm ci' 'npx cli'");
    trial.runs_own_code(
        "--build 'npm install; echo >> node_modules/plugin/index.js' node_modules/.bin/cli",
    );
}

#[test]
fn a_command_that_fetches_the_real_node_modules_gets_the_sides_own() {
    let Some(trial) = trial("npm", "*", "npm install --silent") else {
        return;
    };
    for fetch in [
        "--build 'ln -s {root}/node_modules .'",
        "--build 'test -e node_modules || ln -s {root}/node_modules node_modules'",
        "--build 'cp -a {root}/node_modules .'",
        "--setup 'ln -sfn {root}/node_modules .'",
    ] {
        trial.runs_own_code(&format!("{fetch} 'node packages/cli/main.mjs'"));
    }
}

#[test]
fn the_programs_and_packages_of_a_pnpm_workspace_are_the_sides_own() {
    let install = "echo 'packages: [packages/*]' > pnpm-workspace.yaml; pnpm install --silent";
    let Some(mut trial) = trial("pnpm", "workspace:*", install) else {
        return;
    };
    trial.set("npm_config_store_dir", trial.path("../store"));
    trial.runs_own_code("'pnpm exec cli'");
    trial.runs_own_code("--build 'pnpm install' node_modules/.bin/cli");
}

#[test]
fn a_cache_is_not_lent_and_committed_packages_are_the_revisions() {
    let script = r#"
        mkdir -p node_modules/.cache vendored/node_modules; echo node_modules >> .gitignore
        echo 'process.exit(1)' > node_modules/.cache/stale.js
        echo 'console.log("x".repeat(9))' > vendored/node_modules/dep.js; git add -f vendored
        echo 'try { require("../node_modules/.cache/stale") } catch {} require("dep")' > vendored/run.js"#;
    let edit = "sed -i 's/9/19/' vendored/node_modules/dep.js; touch vendored/node_modules/ignored";
    if let Some(trial) = Trial::with(&["node"], script, edit) {
        trial.runs_own_code("'node vendored/run.js'");
    }
}

#[test]
fn a_package_that_the_sides_lock_at_different_versions_withholds_the_verdict() {
    let Some(trial) = trial("npm", "*", "npm install --silent") else {
        return;
    };
    trial
        .project
        .shell(r#"sed -i '/"node_modules\/plugin": {/,/}/s/1.0.0/1.1.0/' package-lock.json"#);
    trial.is_in_doubt("'node packages/cli/main.mjs'", "package-lock.json");
    trial.runs_own_code(r#"'node -e require\(\"core\"\).work\(\)'"#);
}

#[test]
fn a_package_that_was_copied_from_the_work_tree_is_in_doubt() {
    let install = r#"echo '{"dependencies": {"core": "file:packages/core"}}' > package.json
        echo 'require("core").work()' > bench.js; npm install --silent --install-links"#;
    let Some(trial) = trial("npm", "*", install) else {
        return;
    };
    trial.is_in_doubt("'node bench.js'", "node_modules/core/");
    trial.runs_own_code("--build 'npm ci --install-links' 'node bench.js'");
}
