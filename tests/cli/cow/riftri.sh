# A stand-in for Riftri. It takes exactly the commands that the suite may use, and refuses any other.
# FAULT makes it misbehave: copy, links, changed, rebuilds, unsparse, stubborn or litter.
set -eu

refuse() {
    echo "riftri: unexpected arguments" >&2
    exit 2
}

enter() {
    repository=$1
    store=$1/.git/riftri
    [ -d "$store" ] || { echo "riftri: not enabled in $1" >&2; exit 1; }
}

register() {
    git -C "$repository" worktree add --quiet --detach --no-checkout "$1" HEAD
    [ -z "$folder" ] || git -C "$1" sparse-checkout set --cone "$folder"
}

add() {
    view=$1 folder=$2 reused=true
    [ "${FAULT-}" != unsparse ] || folder=
    base=$store/base${folder:+-sparse}
    exec 9> "$store/.lock"
    flock 9
    [ "${FAULT-}" != rebuilds ] || rm -rf "$base"
    if [ ! -d "$base" ]; then
        reused=false
        register "$base"
        git -C "$base" read-tree -mu HEAD
        mv "$(git -C "$base" rev-parse --git-path index)" "$base.index"
        rm "$base/.git"
        git -C "$repository" worktree prune
    fi
    register "$view"
    flock -u 9
    [ -z "$3" ] || echo "riftri: worktree-add: base-ready" >&2
    case ${FAULT-} in
        copy) cp -a --reflink=never "$base/." "$view" ;;
        links) cp -a --link "$base/." "$view" ;;
        *) cp -a --reflink=auto "$base/." "$view" ;;
    esac
    cp "$base.index" "$(git -C "$view" rev-parse --git-path index)"
    [ "${FAULT-}" != changed ] || printf X | dd of="$view/src/main.txt" conv=notrunc status=none
}

report() {
    tree=$(git -C "$repository" rev-parse 'HEAD^{tree}')
    printf '{\n  "backend": "stand-in",\n  "base_path": "%s",\n  "reused_base": %s,\n  "tree": "%s"\n}\n' \
        "$base" "$reused" "$tree"
}

list() {
    for name; do [ ! -e "$name" ] || { printf '"%s"' "$name"; return; }; done
}

case "$#: $*" in
    "1: --version") echo "riftri 0.1.0" ;;
    "2: enable "*) mkdir "$2/.git/riftri" ;;
    "8: worktree add --detach --json --repository "*" HEAD") enter "$6"; add "$7" "" phases; report ;;
    "10: worktree add --detach --json --repository "*" --sparse-dir "*" HEAD") enter "$6"; add "$9" "$8" phases; report ;;
    "8: exec -- git worktree add --detach "*" HEAD")
        enter "$PWD"
        add "$7" "" ""
        if $reused; then echo "riftri: added (reused base)"; else echo "riftri: added (new base)"; fi >&2 ;;
    "5: worktree remove --repository "*)
        enter "$4"
        [ "${FAULT-}" = stubborn ] || git -C "$4" worktree remove "$5" ;;
    "3: gc "*" --apply")
        enter "$2"
        [ "${FAULT-}" = litter ] || rm -rf "$store"/base* ;;
    "3: status "*" --json")
        enter "$2"
        echo "{\"bases\": [$(list "$store"/base*)], \"worktrees\": [$(list "$2"/.git/worktrees/*)], \"diagnostic_issues\": []}" ;;
    *) refuse ;;
esac
