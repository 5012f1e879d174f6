# Shared by the scripts in tools and .ci. Source it; it sets $root to the checkout.
# shellcheck shell=bash disable=SC2034

root=$(cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.." && pwd)
release_binary=$root/.build/release/todolog
strict_flags=(-Xswiftc -warnings-as-errors --explicit-target-dependency-import-check error)
# A folder of its own, so that switching the trait on and off rebuilds nothing.
cluster_build=$root/.build/cluster
cluster_flags=(--traits JetStream --scratch-path "$cluster_build")

say() { printf '%s\n' "$*" >&2; }

# Installs those of the named Debian packages that are missing. Elsewhere, that is left to the user.
need_packages() {
    command -v dpkg-query >/dev/null || return 0
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing system packages: ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || { say "Run as root: apt-get install ${missing[*]}" && return 1; }
        as_root=(sudo)
    fi
    # One unreachable source fails the update, though the others may have all that is needed.
    "${as_root[@]}" apt-get update -qq </dev/null >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" </dev/null >&2
}

need_build_tools() {
    command -v swift >/dev/null || { say "Swift 6.2 or later is needed: https://www.swift.org/install" && return 1; }
    need_packages liblz4-dev libpq-dev libsqlite3-dev libssl-dev zlib1g-dev pkg-config tzdata
}

# Installs Python packages in a virtual environment under .build, and puts its programs first on the PATH.
need_python_packages() {
    local venv=$root/.build/venv package
    if [[ ! -x $venv/bin/pip ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
        python3 -m venv "$venv"
    fi
    for package in "$@"; do
        grep -qsxF "$package" "$venv/installed" && continue
        say "Installing $package in .build/venv"
        "$venv/bin/pip" install --quiet --disable-pip-version-check "$package" >&2
        echo "$package" >>"$venv/installed"
    done
    PATH=$venv/bin:$PATH
}

# Runs `swift build` for an optimised program that has LZ4, zlib, SQLite and the Swift and C++ runtimes linked in. Loading
# each would slow a one-event append: the C++ one by a fifth.
build_optimised() {
    local name archive folder=$root/.build/static-libraries flags=()
    for name in libstdc++.a liblz4.a libz.a libsqlite3.a; do
        archive=$(clang -print-file-name="$name" 2>/dev/null) || true
        [[ $archive == /* && -f $archive ]] || continue
        # Swift always asks for -lNAME, so the linker is sent first to a folder that has only the archives.
        mkdir -p "$folder"
        ln -sf "$archive" "$folder"
        flags=(-Xswiftc -L -Xswiftc "$folder" -Xswiftc -Xclang-linker -Xswiftc -static-libgcc --pkg-config-path "$folder")
    done
    # The system's descriptions of these would send the linker to its own folder first, which has the shared libraries.
    for name in liblz4 sqlite3; do
        [[ -d $folder ]] || break
        # shellcheck disable=SC2016
        sed 's/-L${libdir}//' "$(pkg-config --variable=pcfiledir "$name")/$name.pc" >"$folder/$name.pc"
    done
    # The Swift runtime searches all exported symbols as it starts, and nothing needs any.
    if [[ -d $folder ]]; then
        echo '{ local: *; };' >"$folder/exports"
        flags+=(-Xlinker "--version-script=$folder/exports")
    fi
    swift build --package-path "$root" -c release --static-swift-stdlib --disable-local-rpath "${flags[@]}" "$@" </dev/null >&2
}

# Builds $release_binary, unless no source has changed since the last time.
build_release() {
    local stamp=$root/.build/release.stamp
    if [[ -x $release_binary && -e $stamp && ! $release_binary -nt $stamp.done ]]; then
        [[ -n $(find "$root/Package.swift" "$root/Sources" -newer "$stamp" -print -quit) ]] || return 0
    fi
    need_build_tools
    say "Building todolog. The first build takes a few minutes."
    mkdir -p "$root/.build"
    touch "$stamp.started"
    build_optimised --product todolog
    mv "$stamp.started" "$stamp"
    touch "$stamp.done"
}

# Puts $release_binary, its manual pages and its completions under the prefix $1.
install_command() {
    local share=$1/share
    mkdir -p "$1/bin" "$share"/{man/man1,bash-completion/completions,zsh/site-functions,fish/vendor_completions.d}
    install -m 755 "$release_binary" "$1/bin/todolog"
    "$release_binary" manual "$share/man/man1"
    "$release_binary" completions bash >"$share/bash-completion/completions/todolog"
    "$release_binary" completions zsh >"$share/zsh/site-functions/_todolog"
    "$release_binary" completions fish >"$share/fish/vendor_completions.d/todolog.fish"
}

# Builds the command with cluster support, and points $release_binary at it.
build_cluster_release() {
    need_build_tools
    need_packages libnats-dev
    say "Building todolog with cluster support. The first build takes a few minutes."
    build_optimised "${cluster_flags[@]}" --product todolog
    release_binary=$cluster_build/release/todolog
}

# Exports $1 as the path of a nats-server whose version matches the pattern $2, which people know as $3.
# Unless that variable is set already, it is the server of the Debian release $4, unpacked under .build.
need_nats_server() {
    local variable=$1 pattern=$2 wanted=$3 release=$4
    local folder=$root/.build/nats-server/$release
    local program=${!variable:-$folder/usr/sbin/nats-server}
    [[ -n ${!variable:-} || -x $program ]] || unpack_debian_package nats-server "$release" "$folder" || true
    if [[ ! $("$program" --version) =~ v($pattern)\. ]]; then
        say "This needs nats-server $wanted, and $program is not one. Set \$$variable to the path of one."
        return 1
    fi
    export "$variable=$program"
}

# Older servers can lose acknowledged commits, so none of them stands in for this one: see docs/jetstream.md.
need_current_nats_server() {
    need_nats_server NATS_SERVER '2\.1[2-9]|2\.[2-9][0-9]|[3-9]\.[0-9]+' "2.12 or later" unstable
}

need_old_nats_server() { need_nats_server OLD_NATS_SERVER '2\.10' 2.10 trixie; }

# Unpacks a package of another Debian release into a folder, and changes nothing in the system.
unpack_debian_package() (
    local package=$1 release=$2 folder=$3 mirror scratch
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p) && [[ -n $mirror ]] || return 1
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch" && mkdir -p lists/partial "$folder" || return 1
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release main" >sources.list
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o "Dir::Etc::SourceParts=$scratch/lists/partial"
        -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" -o "APT::Sandbox::User=$(id -un)")
    say "Unpacking $package of Debian $release in $folder"
    "${apt[@]}" update >&2 && "${apt[@]}" download "$package/$release" >&2 && dpkg -x "$package"_*.deb "$folder"
)
