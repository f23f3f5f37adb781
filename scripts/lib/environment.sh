# shellcheck shell=bash
# What the scripts share. Source it from the root of the checkout.

tools=$PWD/.tools
# shellcheck disable=SC2034
venv=$tools/venv
unpacked=$tools/root

say() { printf '%s\n' "$*" >&2; }

fail() {
  say "$0: $*"
  exit 1
}

# Makes the packages that scripts/unpack-packages left in .tools/root work as if they were installed.
use_unpacked_packages() {
  [[ -d $unpacked/usr && :$PATH: != *":$unpacked/usr/bin:"* ]] || return 0
  local machine
  machine=$(uname -m)-linux-gnu
  local libraries=$unpacked/usr/lib/$machine:$unpacked/lib/$machine:$unpacked/usr/lib
  local headers="-idirafter $unpacked/usr/include/$machine -idirafter $unpacked/usr/include"
  export PATH=$unpacked/usr/bin:$PATH
  export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export LIBRARY_PATH=$libraries${LIBRARY_PATH:+:$LIBRARY_PATH}
  export CMAKE_PREFIX_PATH=$unpacked/usr${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
  export CFLAGS="${CFLAGS:-} $headers" CXXFLAGS="${CXXFLAGS:-} $headers"
}

# configure PRESET FOLDER. Ninja reconfigures by itself once it has its build file.
configure() {
  [[ -f $2/build.ninja ]] || cmake --preset "$1" --log-level=WARNING >&2
}

use_unpacked_packages
