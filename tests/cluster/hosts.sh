#!/bin/bash
# hosts.sh FOLDER COUNT [ipv6] [docker0]
#
# Makes the test hosts n1 to nCOUNT, each with an sshd, around the host "head". Run it as the first
# process of new PID, mount, network, UTS and IPC namespaces. It prints "ready" and lasts until its
# stdin ends; the kernel then removes every process, interface and mount. The network has no way
# out, so any number of clusters can use the same names and addresses. Only FOLDER is written to.
#
#   ipv6     the hosts have IPv6 addresses alone
#   docker0  each host's first interface has one and the same address, and leads nowhere
set -eu
state=$1 count=$2 features=" ${*:3} "
PATH=$PATH:/usr/sbin:/sbin

if [[ $features == *" ipv6 "* ]]; then
    prefix=fd77:: mask="64 nodad"
else
    prefix=10.77.0. mask=24
fi

# replace FILE: with stdin, for these hosts only.
replace() {
    cat >"$state/${1##*/}"
    mount --bind "$state/${1##*/}" "$1"
}

# furnish NAME: commands that make the namespaces in which they run a host. UCX lists devices from
# /sys, and would use shared memory between hosts that had one boot id and one /dev/shm.
furnish() {
    cat /proc/sys/kernel/random/uuid >"$state/$1.boot_id"
    echo "hostname $1; ip link set lo up
        mount -t sysfs sysfs /sys; mount -t tmpfs shm /dev/shm
        mount --bind '$state/$1.boot_id' /proc/sys/kernel/random/boot_id"
    [[ $features != *" docker0 "* ]] ||
        echo "ip link add docker0 type veth peer name container
            ip address add 172.17.0.1/16 dev docker0
            ip link set container up; ip link set docker0 up"
}

{
    echo "127.0.0.1 localhost"
    echo "${prefix}254 head"
    for i in $(seq "$count"); do echo "$prefix$i n$i w.$i.test"; done
} | replace /etc/hosts
printf '%s: files\n' passwd group shadow hosts services protocols | replace /etc/nsswitch.conf
# Another home keeps the real keys and start-up files out of it.
mkdir -p "$state/home/.ssh"
{
    echo "root:*:0:0::$state/home:/bin/sh"
    grep -v '^root:' /etc/passwd
} | replace /etc/passwd
mount -t tmpfs -o mode=755 run /run
mkdir /run/sshd /run/hosts

ssh-keygen -q -t ed25519 -N '' -f "$state/host_key"
ssh-keygen -q -t ed25519 -N '' -f "$state/home/.ssh/id_ed25519"
echo "* $(cat "$state/host_key.pub")" >"$state/home/.ssh/known_hosts"
echo "KexAlgorithms curve25519-sha256" >"$state/home/.ssh/config"
cat >"$state/sshd_config" <<END
HostKey $state/host_key
AuthorizedKeysFile $state/home/.ssh/id_ed25519.pub
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
PidFile none
MaxStartups 100
END

sh -ec "$(furnish head)"
ip link add eth0 type bridge
# shellcheck disable=SC2086 # The mask may bring a flag.
ip address add ${prefix}254/$mask dev eth0
ip link set eth0 up
echo 1 >/run/hosts/head

for i in $(seq "$count"); do
    unshare --net --uts --mount --ipc sleep infinity &
    until [[ $(cat "/proc/$!/comm") == sleep ]]; do sleep 0.005; done
    echo $! >"/run/hosts/n$i"
    nsenter -t $! -n -u -m -i sh -ec "$(furnish "n$i")"
    ip link add "to-n$i" type veth peer name eth0 netns $!
    ip link set "to-n$i" master eth0 up
    nsenter -t $! -n -u -m -i sh -ec "ip address add $prefix$i/$mask dev eth0; ip link set eth0 up
        /usr/sbin/sshd -f '$state/sshd_config' -E '$state/n$i.sshd.log'"
done

# The kernel takes up to a second to note that a link has come up.
for host in /run/hosts/*; do
    while nsenter -t "$(<"$host")" -n ip -o link show up | grep -q "state [A-Z]*DOWN"; do
        sleep 0.02
    done
done

echo ready
# As the first process, this shell collects the orphans, which it does only while it waits.
cat <&0 >/dev/null &
wait $!
