# What the other scripts share: installing whatever is missing, and the one build. Source it.

cd "$(dirname "${BASH_SOURCE[0]}")/.."
readonly ROOT=$PWD
readonly VENV=$ROOT/.venv
readonly BUILD=$ROOT/build/dev
readonly CUDA_WHEELS=$ROOT/build/cuda
: "${PLC_CUDA:=ON}"
# With paths relative to the checkout, ccache also serves builds of a copy of it, as pip makes.
export CCACHE_BASEDIR=${CCACHE_BASEDIR:-$ROOT}

readonly BUILD_PACKAGES=(g++ cmake ninja-build ccache python3-venv python3-dev libprotobuf-dev
  protobuf-compiler libhwy-dev libeigen3-dev libdnnl-dev zlib1g-dev nlohmann-json3-dev
  libopenmpi-dev libpmix-dev openmpi-bin libgrpc-dev)
readonly TEST_PACKAGES=(iproute2 libgtest-dev libgmock-dev libgoogle-glog-dev libbenchmark-dev
  libcpp-httplib-dev openssl pkgconf dataset-fashion-mnist graphviz)
readonly PYTHON_BUILD_TOOLS=("scikit-build-core>=1.2" "pybind11>=2.13")
readonly LINT_PACKAGES=(clang-format clang-tidy-22 git)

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

# Runs `pip install` in $VENV, which it makes if need be.
pip_install() {
  [[ -x $VENV/bin/pip ]] || python3 -m venv "$VENV"
  "$VENV/bin/pip" --disable-pip-version-check install "$@"
}

# Whether the given nvcc is of CUDA 13 or later, and finds the libraries that the back end needs.
is_usable_nvcc() {
  printf '%s\n' '#include <'{cublasLt,cudnn,nccl}'.h>' '#if CUDART_VERSION < 13000' '#error' '#endif' |
    "$1" -E -x cu - &>/dev/null
}

# Sets NVCC to the system's compiler. If there is none to use, makes a toolkit of NVIDIA's wheels.
install_cuda() {
  for NVCC in ${CUDA_HOME:+"$CUDA_HOME/bin/nvcc"} nvcc /usr/local/cuda/bin/nvcc; do
    if NVCC=$(command -v "$NVCC") && is_usable_nvcc "$NVCC"; then return; fi
  done
  install_cuda_wheels
}

install_cuda_wheels() {
  local wanted=$ROOT/scripts/cuda-requirements.txt toolkit=$CUDA_WHEELS/nvidia/cu13 part library
  NVCC=$toolkit/bin/nvcc
  if cmp -s "$wanted" "$CUDA_WHEELS/requirements.txt"; then return; fi
  echo "Installing NVIDIA's toolkit into ${CUDA_WHEELS#"$ROOT"/}; PLC_CUDA=OFF does without it"
  rm -rf "$CUDA_WHEELS"
  pip_install --quiet --no-deps --no-compile --target "$CUDA_WHEELS" --requirement "$wanted"
  # Give it the layout that nvcc and the linker expect.
  for part in include lib; do mv "$CUDA_WHEELS"/nvidia/{cudnn,nccl}/$part/*.* "$toolkit/$part"; done
  ln -s lib "$toolkit/lib64"
  for library in "$toolkit"/lib/*.so.*; do ln -sf "${library##*/}" "${library%.so.*}.so"; done
  cp "$wanted" "$CUDA_WHEELS/requirements.txt"
}

# install_project EXTRAS [PIP_OPTION...]: builds in $BUILD, and installs the package into $VENV.
# The install is editable: a change to Python needs nothing, and one to C++ needs this again.
# GPU code is compiled for one architecture; the driver compiles its PTX for any later one.
install_project() {
  # Outside pip's throw-away environment, pybind11's headers stay put and rebuilds stay small.
  pip_install --quiet "${PYTHON_BUILD_TOOLS[@]}"
  echo "Building in ${BUILD#"$ROOT"/}; the first time takes several minutes"
  local log=$BUILD/install.log
  mkdir -p "$BUILD"
  # The compiler goes by the name that plain CMake gives it, so that ccache serves both.
  CXX=${CXX:-c++} CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} \
    pip_install --verbose --no-build-isolation --config-settings=build-dir="$BUILD" \
    --config-settings=cmake.define.{PLC_CUDA="$PLC_CUDA",PLC_CUDA_ARCHITECTURES=75} "${@:2}" \
    --editable ".[$1]" 2>&1 | tee "$log" | show_progress || {
    tail -n 60 "$log" >&2
    echo "The build failed. Its whole log is $log" >&2
    exit 1
  }
  # As pip does for a wheel. Python may be told not to, and then compiles at every import.
  "$VENV/bin/python" -m compileall -q python/paddle_lite_core
}

# Of a build's log, shows only Ninja's count of steps, and only on a terminal.
show_progress() {
  local line
  while IFS= read -r line; do
    if [[ -t 1 && $line =~ \[[0-9]+/[0-9]+\] ]]; then printf '\r%s ' "${BASH_REMATCH[0]}"; fi
  done
  if [[ -t 1 ]]; then echo; fi
}

# copy_licence FILE_NAME FOLDER: copies the licence of the Debian package that has such a file.
copy_licence() {
  local package
  package=$(dpkg-query --search "*/$1" 2>/dev/null) || {
    echo "No Debian package has $1, so add its licence to $2 yourself" >&2
    return
  }
  package=${package%%:*}
  install -D -m 644 {/usr/share/doc,"$2"}/"$package"/copyright
  # It may only refer to the full text.
  { grep -oE '/usr/share/common-licenses/[[:alnum:].-]*[[:alnum:]]' "$2/$package/copyright" || true; } |
    sort -u | while read -r text; do [[ ! -f $text ]] || cp "$text" "$2"; done
}

# Everything that tests and linters need: the package, the C++ tests and the examples.
install_for_development() {
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}" "$@"
  local defines=(PLC_{TESTS,EXAMPLES}=ON)
  if [[ $PLC_CUDA == ON ]]; then
    install_cuda
    defines+=(PLC_CUDA_REQUIRED=ON CMAKE_CUDA_COMPILER="$NVCC")
  fi
  install_project corpus,demo,dev,onnx "${defines[@]/#/--config-settings=cmake.define.}"
}
