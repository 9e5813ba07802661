"""Test hosts in namespaces, with a real sshd each and, on request, a real Slurm.

    with Cluster(3) as cluster:
        subprocess.run(cluster.on("head", "ssh", "n2", "hostname"))

The hosts are n1, n2 and so on (also w.1.test, w.2.test), and "head", which has no sshd. All see
this machine's files. Each has an eth0; head's is the bridge, where "to-n1" is the link to n1.
"""

import os
import shutil
import stat
import subprocess
import tempfile
import time
from pathlib import Path

PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
NAMESPACES = ["--net", "--uts", "--ipc", "--mount", "--pid", "--fork", "--mount-proc"]
PATIENCE = 30

SLURM_CONF = """\
ClusterName=test
SlurmctldHost=head
SlurmUser=root
AuthType=auth/none
CredType=cred/none
StateSaveLocation={folder}/controller
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmctldLogFile={folder}/controller.log
SlurmdLogFile={folder}/%n.log
TmpFS={folder}/%n
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
ReturnToService=2
MpiDefault=none
KillWait=2
MailProg=/bin/true
GresTypes=gpu
NodeName=n[1-{count}] CPUs=8 Gres=gpu:4
PartitionName=all Nodes=ALL Default=YES State=UP
"""


class Unavailable(Exception):
    """This machine cannot make the cluster, for the reason given."""


def require(**packages):
    for program, package in packages.items():
        if shutil.which(program, path=PATH) is None:
            raise Unavailable(f"test hosts need {program}, from the package {package}")


class Cluster:
    """`features` are those of hosts.sh. Nothing of it outlives this process, however that ends."""

    def __init__(self, count, *features):
        require(ip="iproute2", ssh="openssh-client", sshd="openssh-server", unshare="util-linux")
        trial = subprocess.run(["unshare", *NAMESPACES, "true"], capture_output=True, text=True)
        if trial.returncode != 0:
            raise Unavailable(f"test hosts need namespaces, and so root: {trial.stderr.strip()}")
        self.hosts = [f"n{i}" for i in range(1, count + 1)]
        self.folder = Path(tempfile.mkdtemp(prefix="ructmpi-cluster-"))
        script = Path(__file__).with_name("hosts.sh")
        self._process = subprocess.Popen(
            ["unshare", *NAMESPACES, "--kill-child", script, self.folder, str(count), *features],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        said = self._process.stdout.readline()
        if said != "ready\n":
            raise Unavailable(f"test hosts cannot be made here: {said}{self.close()}")
        children = ["pgrep", "-P", str(self._process.pid)]
        self._first = int(subprocess.run(children, capture_output=True, check=True).stdout)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        try:
            return self._process.communicate("", PATIENCE)[0]
        finally:
            self._process.kill()
            shutil.rmtree(self.folder)

    def on(self, host, *command, cwd=None):
        """The words that run a command on a host, in `cwd` or this process's folder.

        Process ids that it sees are the cluster's own, so send signals with on(host, "kill", ...).
        """
        root = Path(f"/proc/{self._first}/root")
        target = (root / "run/hosts" / host).read_text().strip()
        spaces = root / "proc" / target / "ns"
        names = {"net": "net", "uts": "uts", "ipc": "ipc", "pid": "pid", "mount": "mnt"}
        enter = [f"--{flag}={spaces / name}" for flag, name in names.items()]
        place = ["env", "-C", cwd or os.getcwd(), f"SLURM_CONF={self.folder}/slurm/slurm.conf"]
        return [str(word) for word in ["nsenter", *enter, *place, *command]]

    def shell(self, host, script):
        """Runs a script that must succeed, such as one that shapes a link, and gives its output."""
        return subprocess.run(
            self.on(host, "sh", "-ec", script),
            env=os.environ | {"PATH": PATH},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            timeout=PATIENCE,
            check=True,
        ).stdout

    def start_slurm(self):
        """Slurm's controller is on head, and every other host is a node with 8 CPUs and 4 GPUs."""
        require(slurmctld="slurmctld", slurmd="slurmd", srun="slurm-client")
        folder = self.folder / "slurm"
        for name in ["controller", *self.hosts]:
            (folder / name).mkdir(parents=True)
        (folder / "slurm.conf").write_text(SLURM_CONF.format(folder=folder, count=len(self.hosts)))
        # Slurm asks of a GPU only that its device file exists.
        for gpu in range(4):
            os.mknod(folder / f"gpu{gpu}", stat.S_IFCHR, os.stat(os.devnull).st_rdev)
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-3]\n")
        # No cgroup is used, but slurmd dies if it is left to detect their version.
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        self.shell("head", "slurmctld -c >/dev/null")
        for host in self.hosts:
            self.shell(host, "slurmd >/dev/null")
        deadline = time.monotonic() + PATIENCE
        while self.shell("head", "sinfo -h -o '%D %t' || true") != f"{len(self.hosts)} idle\n":
            if time.monotonic() > deadline:
                raise TimeoutError("\n".join(log.read_text() for log in folder.glob("*.log")))
            time.sleep(0.05)
