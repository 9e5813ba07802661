# What the other scripts share: installing packages and building. Source it from the project's root.
# shellcheck shell=bash disable=SC2034 # Its variables are for the scripts that source it.

build_packages=(build-essential gfortran cmake ninja-build libucx-dev libhwloc-dev)
test_packages=(libcmocka-dev python3-pytest python3-pytest-xdist openmpi-bin libopenmpi-dev
    libpmix-dev pkg-config meson autoconf environment-modules file git)
# For test hosts. They start daemons of their own, so only CI installs these.
cluster_packages=(iproute2 procps openssh-client openssh-server slurmctld slurmd slurm-client
    gridengine-master gridengine-exec gridengine-client)
arm_packages=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user-static)
rdma_packages=(qemu-system-x86 busybox-static kmod iproute2 procps ibverbs-providers)
fuzz_packages=(clang libclang-rt-dev)
# Other MPIs, and programs that were built for them. Their tests are skipped without these, and
# they are large, so only CI installs them.
foreign_packages=(mpich libmpich-dev lld valgrind hpcc lammps python3-mpi4py netpipe-openmpi
    netpipe-mpich2 scalapack-mpi-test libpetsc-real-dev python3-dolfinx libcaf-openmpi-3
    python3-h5py-mpi libpnetcdf-dev python3-meep-openmpi python3-matplotlib python3-scipy ptscotch
    quantum-espresso quantum-espresso-data nwchem-openmpi nwchem-mpich nwchem-data elk-lapw
    cp2k cp2k-data mumps-test flang-16)
lint_packages=(git clang-format clang-tidy shellcheck mypy python3-venv)

# Debian's Python, which is the one that sees Debian's pytest.
python=/usr/bin/python3
[[ -x $python ]] || python=python3

heading() {
    printf '\n== %s\n' "$*"
}

die() {
    echo "${0##*/}: $*" >&2
    exit 1
}

# install_packages PACKAGE...: installs those that are missing, with sudo only if it must.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu, so nothing is installed. The equivalents of these are" \
            "needed: $*"
        return
    fi

    local package missing=() as_root=()
    for package; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    if ((EUID != 0)); then
        command -v sudo >/dev/null || die "ask an administrator to run: apt-get install ${missing[*]}"
        as_root=(sudo)
    fi
    heading "Installing ${missing[*]}"
    # One unreachable third-party source need not stop us; the installation has the last word.
    "${as_root[@]}" apt-get update -qq || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null ||
        die "could not install ${missing[*]}"
}

# install_without_services PACKAGE...: the same, but the packages' services are neither started
# now nor enabled for the next boot.
install_without_services() {
    local policy=/usr/sbin/policy-rc.d unit new_units=() status=0
    if ((EUID != 0)) || [[ -e $policy ]]; then
        ((EUID != 0)) || install_packages "$@"
        return
    fi
    for unit in ssh slurmctld slurmd munge gridengine-master gridengine-exec exim4; do
        [[ -e /lib/systemd/system/$unit.service || -e /etc/init.d/$unit ]] || new_units+=("$unit")
    done
    printf '#!/bin/sh\nexit 101\n' >$policy && chmod +x $policy
    (install_packages "$@") || status=$?
    rm $policy
    for unit in "${new_units[@]}"; do
        systemctl disable "$unit" 2>/dev/null || true
    done
    return $status
}

# configure FOLDER [CMAKE ARGUMENT]...: a tree that exists keeps its generator.
configure() {
    local folder=$1 generator=()
    shift
    if [[ ! -e $folder/CMakeCache.txt ]] && command -v ninja >/dev/null; then
        generator=(-G Ninja)
    fi
    cmake -S . -B "$folder" --log-level=WARNING "${generator[@]}" "$@"
}

# build FOLDER [CMAKE ARGUMENT]...
build() {
    heading "Building in $1"
    configure "$@"
    cmake --build "$1" --parallel "$(nproc)"
}
