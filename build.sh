#!/usr/bin/env bash
# Installs what is missing on Debian or Ubuntu, builds with CMake, and runs something.
set -euo pipefail
cd "$(dirname "$0")"

usage() {
    cat <<END
usage: ./build.sh COMMAND
  demo          boot, home and move 2,016 simulated drives
  test [ARGS]   run the tests; ARGS go to ctest, as in '-R sdo'
  check         run the linters, the sanitizers, and the tests on vcan, in Chromium and against
                python-canopen
  coverage      run the tests and print the line coverage of the libraries
  bench [ARGS]  run the benchmarks; ARGS go to weft-bench, as in 'pdo-rx --buses 8'
  fuzz [SECS]   run each fuzz target for that long (600)
  arm           cross-compile, and run the protocol tests and the demo on emulated ARM
  stress [MIN]  run the long stress tests, with a soak of MIN minutes (default 30)
  package       make a Debian package in build/
With WEFT_STRICT=1, a compiler warning or a skipped test is a failure.
END
}

build_packages=(gcc libc6-dev cmake ninja-build pkg-config liburcu-dev libjemalloc-dev libinih-dev
    libyaml-dev libexpat1-dev libmnl-dev libjansson-dev libmicrohttpd-dev libncurses-dev
    libpcap-dev zlib1g-dev libsystemd-dev)
test_packages=(g++ libcriterion-dev python3-pytest strace time)
deb_packages=(dpkg-dev file)
bench_packages=(libuv1-dev libevent-dev)
fuzz_packages=(clang libclang-rt-dev)
arm_packages=(g++-aarch64-linux-gnu gcc-arm-linux-gnueabihf libc6-dev-armhf-cross qemu-user
    cmake ninja-build pkg-config python3-pytest)
vcan_packages=(can-utils iproute2 qemu-system-x86 busybox-static cpio kmod xz-utils)
browser_packages=(chromium chromium-driver python3-selenium eslint)
check_packages=(clang-format clang-tidy shellcheck python3-venv git groff-base
    "${vcan_packages[@]}" "${browser_packages[@]}")

folders=(include poll exec devices canopen bench tests docs)
jobs=$(nproc)
strict=${WEFT_STRICT:-0}

say() {
    echo "build.sh: [${SECONDS} s] $*" >&2
}

fail() {
    say "$@"
    exit 1
}

install_packages() {
    if ! command -v dpkg-query >/dev/null; then
        say "this is not Debian or Ubuntu, so install the equivalents of these yourself: $*"
        return
    fi
    local package missing=() as_root=()
    for package; do
        [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *' ok installed'* ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "as root, run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    say "installing ${missing[*]}"
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "${missing[@]}" >&2
}

# build FOLDER [CMAKE_OPTION...]
build() {
    say "building in $1/"
    CMAKE_GENERATOR=Ninja cmake --log-level=WARNING -DWEFT_WERROR="$strict" -B "$@" >&2
    cmake --build "$1" --parallel "$jobs" >&2
}

# run_tests FOLDER [CTEST_OPTION...]. Tests wait for half of their time, so two run per CPU. CTest
# counts a program that skips some of its cases as passed, so those are found in what Criterion and
# pytest printed.
run_tests() {
    say "testing in $1/"
    (cd "$1" && ctest --parallel $((2 * jobs)) --output-on-failure --no-tests=error \
        --output-log Testing/summary.log "${@:2}")
    if grep -ahE '\[SKIP\]|^SKIPPED |\((Skipped|Disabled)\)' \
        "$1/Testing/Temporary/LastTest.log" "$1/Testing/summary.log" >&2; then
        [[ $strict == 0 ]] || fail "the tests above were skipped, and all must run here"
        say "the tests above were skipped"
    fi
}

# in_background FUNCTION. It gets only the CPU time that nothing else wants, so it delays no test.
declare -A background
in_background() {
    mkdir -p build
    set -m # A process group of its own, which can be ended as a whole.
    (chrt --idle --pid 0 "$BASHPID"; "$1") </dev/null &>"build/$1.log" &
    set +m
    background[$1]=$!
    trap 'kill -- "${background[@]/#/-}" 2>/dev/null || true' EXIT
}

# await FUNCTION
await() {
    say "waiting for $1"
    wait "${background[$1]}" || { cat "build/$1.log" >&2; fail "$1 failed"; }
    unset "background[$1]"
}

install_python_tools() {
    cmp -s tests/requirements.txt build/venv/requirements.txt && return
    say "installing tests/requirements.txt into build/venv"
    /usr/bin/python3 -m venv --clear build/venv
    build/venv/bin/pip install --quiet --requirement tests/requirements.txt
    cp tests/requirements.txt build/venv/
}

# It is only unpacked, since installing Prometheus would start a server. Newer releases of Debian
# and Ubuntu give it a package of its own.
unpack_promtool() {
    command -v promtool >/dev/null || [[ -x build/promtool/usr/bin/promtool ]] && return
    say "unpacking promtool into build/promtool"
    mkdir -p build/promtool
    local package=prometheus
    apt-cache show promtool &>/dev/null && package=promtool
    (cd build/promtool && apt-get -qq download "$package" && dpkg-deb --extract ./*.deb . &&
        rm ./*.deb) >&2
}

# It covers each file that the build compiles, so a peer that is not installed is left out. The
# analyzer is a tenth faster with jemalloc.
tidy() {
    LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=thp:always \
        run-clang-tidy -p build -j "$jobs" -quiet -extra-arg=-Wno-unknown-warning-option 2>&1 |
        sed -E '/^[^ ]*clang-tidy[^ ]* |warnings? generated/d'
}

lint() {
    say "linting"
    local failed=()
    find "${folders[@]}" -regex '.*\.[ch]\(pp\)?' -exec clang-format --dry-run --Werror {} + ||
        failed+=(clang-format)
    grep -rlZE '^#!.*\b(ba)?sh$' build.sh .ci "${folders[@]}" | xargs -0 shellcheck ||
        failed+=(shellcheck)
    # A node that is not Debian's does not look where Debian keeps eslint's modules.
    NODE_PATH=/usr/share/nodejs eslint --format unix canopen/monitor/page || failed+=(eslint)
    build/venv/bin/ruff check --quiet bench/report "${folders[@]}" || failed+=(ruff)
    find "${folders[@]}" -name '*.py' -exec build/venv/bin/mypy bench/report {} + || failed+=(mypy)
    ((${#failed[@]} == 0)) || fail "see above for the complaints of ${failed[*]}"
}

build_fuzzers() {
    say "building in build-fuzz/"
    CC=clang CMAKE_GENERATOR=Ninja cmake --log-level=WARNING -B build-fuzz \
        -DWEFT_SANITIZE=fuzzer-no-link,address,undefined >&2
    cmake --build build-fuzz --parallel "$jobs" --target fuzzers >&2
}

build_sanitized() {
    build build-asan -DWEFT_SANITIZE=address,undefined
    build build-tsan -DWEFT_SANITIZE=thread
    build_fuzzers
}

# Tests with these labels need packages from PyPI, a browser or a kernel with CAN, or build Weft
# once more.
demanding='^(vcan|interop|browser|package)$'

case ${1:-} in
demo)
    install_packages "${build_packages[@]}"
    build build -DBUILD_TESTING=OFF
    cd docs/examples
    exec ../../build/bin/example-demo
    ;;
test)
    install_packages "${build_packages[@]}" "${test_packages[@]}"
    build build -DBUILD_TESTING=ON
    run_tests build --label-exclude "$demanding" "${@:2}"
    ;;
check)
    strict=1
    install_packages "${build_packages[@]}" "${test_packages[@]}" "${bench_packages[@]}" \
        "${deb_packages[@]}" "${fuzz_packages[@]}" "${check_packages[@]}"
    build build -DBUILD_TESTING=ON
    in_background build_sanitized
    in_background tidy
    install_python_tools
    unpack_promtool
    lint
    run_tests build --label-regex '^vcan$'
    run_tests build --label-regex '^(interop|browser|package)$'
    await build_sanitized
    run_tests build-asan --label-exclude "$demanding"
    run_tests build-tsan --label-exclude "$demanding"
    tests/fuzz/run build-fuzz -seed=1 -runs=1000
    await tidy
    say "all checks passed"
    ;;
coverage)
    install_packages "${build_packages[@]}" "${test_packages[@]}" gcovr
    build build-coverage -DBUILD_TESTING=ON -DCMAKE_BUILD_TYPE=Debug \
        -DCMAKE_C_FLAGS='--coverage -fprofile-update=atomic' -DCMAKE_CXX_FLAGS=--coverage
    find build-coverage -name '*.gcda' -delete
    run_tests build-coverage --label-regex '^(unit|stress|program|faults|fuzz)$' "${@:2}"
    # gcov counts a call's returns as negative if a program has ended while a thread was in it.
    gcovr --root . --gcov-ignore-parse-errors --filter '(poll|exec|devices|canopen)/' \
        --exclude canopen/command/ --txt --fail-under-line 90 build-coverage/CMakeFiles
    ;;
bench)
    install_packages "${build_packages[@]}" "${bench_packages[@]}"
    build build -DBUILD_TESTING=OFF
    shift
    exec build/bin/weft-bench "${@:-all}"
    ;;
fuzz)
    install_packages "${build_packages[@]}" "${test_packages[@]}" "${fuzz_packages[@]}"
    build_fuzzers
    tests/fuzz/run build-fuzz -max_total_time="${2:-600}"
    ;;
arm)
    install_packages "${arm_packages[@]}"
    exec tests/arm/run "${@:2}"
    ;;
stress)
    install_packages "${build_packages[@]}" "${test_packages[@]}" "${vcan_packages[@]}"
    build build -DBUILD_TESTING=ON
    exec tests/stress/long "${@:2}"
    ;;
package)
    install_packages "${build_packages[@]}" "${deb_packages[@]}"
    build build -DBUILD_TESTING=OFF
    cpack --config build/CPackConfig.cmake -B build
    ;;
-h | --help)
    usage
    ;;
*)
    usage >&2
    exit 2
    ;;
esac
