# What the other scripts share: installing whatever is missing, and the one build. Source it.

cd "$(dirname "${BASH_SOURCE[0]}")/.."
readonly ROOT=$PWD
readonly VENV=$ROOT/.venv
readonly BUILD=$ROOT/build/dev

readonly BUILD_PACKAGES=(g++ cmake ninja-build ccache python3-venv python3-dev libprotobuf-dev
  protobuf-compiler libhwy-dev libeigen3-dev libdnnl-dev zlib1g-dev)
readonly TEST_PACKAGES=(libgtest-dev libgmock-dev libgoogle-glog-dev libbenchmark-dev)
readonly LINT_PACKAGES=(clang-format clang-tidy git)

# Installs those of the given Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Install the equivalents of these yourself: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "As root, run: apt-get install ${missing[*]}" >&2
      exit 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

# install_project EXTRAS [PIP_OPTION...]: builds in $BUILD, and installs the package into $VENV.
# The install is editable: a change to Python needs nothing, and one to C++ needs this again.
install_project() {
  [[ -x $VENV/bin/pip ]] || python3 -m venv "$VENV"
  local pip=("$VENV/bin/pip" --disable-pip-version-check install)
  # Outside pip's throw-away environment, pybind11's headers stay put and rebuilds stay small.
  "${pip[@]}" --quiet "scikit-build-core>=1.2" "pybind11>=2.13"
  echo "Building in ${BUILD#"$ROOT"/}; the first time takes several minutes"
  local log=$BUILD/install.log
  mkdir -p "$BUILD"
  # The compiler goes by the name that plain CMake gives it, so that ccache serves both.
  CXX=${CXX:-c++} CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} \
    "${pip[@]}" --verbose --no-build-isolation --config-settings=build-dir="$BUILD" "${@:2}" \
    --editable ".[$1]" 2>&1 | tee "$log" | show_progress || {
    tail -n 60 "$log" >&2
    echo "The build failed. Its whole log is $log" >&2
    exit 1
  }
}

# Of a build's log, shows only Ninja's count of steps, and only on a terminal.
show_progress() {
  local line
  while IFS= read -r line; do
    if [[ -t 1 && $line =~ \[[0-9]+/[0-9]+\] ]]; then printf '\r%s ' "${BASH_REMATCH[0]}"; fi
  done
  if [[ -t 1 ]]; then echo; fi
}

# Everything that tests and linters need: the package, the C++ tests and the examples.
install_for_development() {
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "$@"
  install_project demo,dev --config-settings=cmake.define.PLC_{TESTS,EXAMPLES}=ON
}
