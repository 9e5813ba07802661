#!/usr/bin/env python3
"""Runs a command, such as the benchmark, on the head of test hosts n1 to nCOUNT. It needs root.

The hosts divide this machine's CPUs between them.
"""

import argparse
import os
import shlex
import subprocess
import sys

from cluster import Cluster, Unavailable


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", help="of each host's link, as tc writes it, such as 1gbit")
    parser.add_argument("count", type=int)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    cpus = sorted(os.sched_getaffinity(0))
    share = max(len(cpus) // args.count, 1)
    with Cluster(args.count) as cluster:
        for i, host in enumerate(cluster.hosts):
            own = ",".join(str(cpus[(i * share + k) % len(cpus)]) for k in range(share))
            cluster.shell(host, f"taskset -pc {own} $(pgrep -x sshd --ns $$ --nslist net)")
            if args.rate:
                limit = f"rate {shlex.quote(args.rate)} burst 128kb latency 20ms"
                cluster.shell(host, f"tc qdisc add dev eth0 root tbf {limit}")
        return subprocess.run(cluster.on("head", *args.command), check=False).returncode


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Unavailable as reason:
        sys.exit(str(reason))
