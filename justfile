# Short names for the `uffs` suite. Each recipe passes its flags on: just bench-suite --drives C,D --rounds 30
# See docs/suites/uffs.md.

set windows-shell := ["cmd.exe", "/d", "/c"]

# Set BENCHGATE to use a binary that is not on PATH.
benchgate := env_var_or_default("BENCHGATE", "benchgate")

# List these recipes and the flags of a run
bench-help:
    @just --list --unsorted
    @{{ benchgate }} run --help

# Walk the suite, with a gate before each stage
bench-suite *flags:
    {{ benchgate }} run uffs {{ flags }}

# Run the suite with no prompts
bench-suite-auto *flags:
    {{ benchgate }} run uffs --auto {{ flags }}

# Show the matrix and every card, and write nothing
bench-suite-dry *flags:
    {{ benchgate }} run uffs --dry-run {{ flags }}

# Probe the machine and the tools, and change nothing
bench-preflight *flags:
    {{ benchgate }} preflight uffs {{ flags }}

# Go on from the first unfinished round
bench-resume *arguments="latest":
    {{ benchgate }} resume {{ arguments }}

# Put back what a run left changed
bench-restore *arguments="latest":
    {{ benchgate }} restore {{ arguments }}

# Compare the machine with how a run found it
bench-suite-verify *arguments="latest":
    {{ benchgate }} verify {{ arguments }}

# Download the pinned es.exe, and check its hash
bench-fetch-competitors *flags:
    {{ benchgate }} fetch-competitors uffs {{ flags }}
