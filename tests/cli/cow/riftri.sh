# A stand-in for Riftri 0.6.0. It takes only the commands that the suite may use, and refuses what Riftri refuses.
# FAULT makes it misbehave: copy, links, changed, rebuilds, unsparse, stubborn or litter. It then works on any volume.
# NO_OVERLAY takes away the right to mount.
set -eu

fail() {
    echo "Error: $2" >&2
    exit "$1"
}

decline() {
    fail 3 "unsupported optimized checkout: $1"
}

enter() {
    repository=$1
    store=$1/.git/riftri
    for name in GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_CONFIG_COUNT GIT_CONFIG_PARAMETERS; do
        ! printenv $name > /dev/null || decline "$name is set"
    done
    mkdir -p "$store/journals" "$store/layers"
}

# One line for each attribute of each file.
attributes() {
    git -C "$repository" ls-files | git -C "$repository" "$@" check-attr --cached --all --stdin
}

check_repository() {
    ! git -C "$repository" ls-tree -r HEAD | grep -qE '^160000|	\.gitmodules$' || decline "submodules"
    [ ! -s "$repository/.git/info/attributes" ] || decline "the repository has an attributes file"
    for name in core.attributesFile core.autocrlf core.sparseCheckout; do
        ! git -C "$repository" config $name > /dev/null || decline "Git configuration $name"
    done
    in_tree=$(attributes -c core.attributesFile=/dev/null)
    allowed='^$|: (text: (set|unset|auto)|eol: (lf|crlf)|binary: set|(diff|merge): unset|linguist-.*)$'
    ! printf '%s\n' "$in_tree" | grep -qvE "$allowed" || decline "a tree attribute is outside the allowlist"
    [ "$in_tree" = "$(attributes)" ] || decline "global or system attributes change a tracked path"
    case $folder in
        *[][*?]*) fail 3 "invalid worktree request: sparse directory $folder is a pattern" ;;
    esac
}

# It never falls back to a copy.
choose_backend() {
    probe=$(mktemp -d "$store/probe.XXXXXX")
    echo data > "$probe/file"
    if [ -n "${FAULT-}" ] || cp --reflink=always "$probe/file" "$probe/clone" 2> /dev/null; then
        backend=reflink
    elif [ "$(id -u)" = 0 ] && [ -z "${NO_OVERLAY-}" ]; then
        backend=overlay-fs
    else
        backend=
    fi
    rm -r "$probe"
    [ -n "$backend" ] || decline "no native Linux worktree backend is available"
}

register() {
    git -C "$repository" worktree add --quiet --detach --no-checkout "$1" HEAD
    [ -z "$folder" ] || git -C "$1" sparse-checkout set --cone "$folder"
}

phase() {
    [ -z "$shows_phases" ] || echo "riftri: worktree-add: $1" >&2
}

discard() {
    chmod -R u+w "$@" 2> /dev/null || true
    rm -rf "$@"
}

make_base() {
    register "$base"
    git -C "$base" read-tree -mu HEAD
    mv "$(git -C "$base" rev-parse --git-path index)" "$base.index"
    rm "$base/.git"
    git -C "$repository" worktree prune
    chmod -R a-w "$base"
}

fill_view() {
    if [ $backend = overlay-fs ]; then
        layer=$store/layers/${view##*/}
        mkdir -p "$layer/upper" "$layer/work"
        cp "$view/.git" "$layer/upper"
        mount --no-mtab -t overlay -o "lowerdir=$base,upperdir=$layer/upper,workdir=$layer/work" overlay "$view"
        return
    fi
    case ${FAULT-} in
        copy) cp -a --reflink=never "$base/." "$view" ;;
        links) cp -a --link "$base/." "$view" ;;
        *) cp -a --reflink=auto "$base/." "$view" ;;
    esac
    chmod -R u+w "$view"
}

add() {
    view=$1 folder=$2 shows_phases=$3 reused=true
    [ "${FAULT-}" != unsparse ] || folder=
    check_repository
    choose_backend
    base=$store/base${folder:+-sparse}
    echo "$view" > "$store/journals/${view##*/}"
    phase intent-recorded
    exec 9> "$store/.lock"
    flock 9
    [ "${FAULT-}" != rebuilds ] || discard "$base"
    if [ -d "$base" ]; then
        phase "immutable base cached; reusing it"
    else
        reused=false
        phase "materializing new immutable base"
        make_base
    fi
    register "$view"
    flock -u 9
    phase base-ready
    fill_view
    cp "$base.index" "$(git -C "$view" rev-parse --git-path index)"
    [ "${FAULT-}" != changed ] || printf X | dd of="$view/src/main.txt" conv=notrunc status=none
    phase active
}

retire() {
    discard "$store/layers/${1##*/}" "$store/journals/${1##*/}"
}

remove() {
    [ -z "$(git -C "$1" status --porcelain)" ] || fail 3 "the worktree has changes"
    ! mountpoint -q "$1" || umount --no-mtab "$1"
    git -C "$repository" worktree remove --force "$1"
    retire "$1"
}

repair() {
    for journal in "$store"/journals/*; do
        [ ! -e "$journal" ] || [ -e "$(cat "$journal")" ] || retire "$journal"
    done
}

report() {
    tree=$(git -C "$repository" rev-parse 'HEAD^{tree}')
    printf '{\n  "tree": "%s",\n  "backend": "%s",\n  "base_path": "%s",\n  "reused_base": %s\n}\n' \
        "$tree" "$backend" "$base" "$reused"
}

list() {
    for name; do [ ! -e "$name" ] || { printf '"%s"' "$name"; return; }; done
}

case "$#: $*" in
    "1: --version") echo "riftri 0.6.0" ;;
    "2: enable "*) git -C "$2" config riftri.enabled true ;;
    "8: worktree add --detach --json --repository "*" HEAD") enter "$6"; add "$7" "" phases; report ;;
    "10: worktree add --detach --json --repository "*" --sparse-dir "*" HEAD") enter "$6"; add "$9" "$8" phases; report ;;
    "8: exec -- git worktree add --detach "*" HEAD")
        [ -z "${RIFTRI_BYPASS-}" ] && git config riftri.enabled > /dev/null || { shift 2; exec "$@"; }
        enter "$PWD"
        add "$7" "" ""
        if $reused; then made="reused base"; else made="new base"; fi
        echo "Riftri created an optimized $backend worktree at $7 ($made)" >&2 ;;
    "5: worktree remove --repository "*)
        enter "$4"
        [ "${FAULT-}" = stubborn ] || remove "$5" ;;
    "2: repair "*) enter "$2"; repair ;;
    "3: gc "*" --apply")
        enter "$2"
        # A base stays for as long as a journal claims it.
        [ "${FAULT-}" = litter ] || [ -n "$(list "$store"/journals/*)" ] || discard "$store"/base* ;;
    "3: status "*" --json")
        enter "$2"
        echo "{\"bases\": [$(list "$store"/base*)], \"worktrees\": [$(list "$store"/journals/*)], \"diagnostic_issues\": []}" ;;
    *) fail 2 "unexpected arguments" ;;
esac
