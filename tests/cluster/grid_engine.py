"""A real Grid Engine on test hosts, from Debian's packages.

Its master is on head. Every other host has two slots in the parallel environments "tight", which
lets qrsh start tasks, and "loose", which does not. All its files are in the cluster's folder.
"""

import re
import time
from pathlib import Path

from cluster import PATIENCE, require

SHARE = Path("/usr/share/gridengine")
PROGRAMS = Path("/usr/lib/gridengine")


def changed(text, **values):
    """One of Grid Engine's tables of names and values, with some values replaced."""
    for name, value in values.items():
        text = re.sub(rf"^{name}\s.*$", f"{name} {value}", text, flags=re.M)
    return text


def make_cell(root):
    common = root / "default/common"
    for folder in (common, root / "qmaster/job_scripts", root / "execd"):
        folder.mkdir(parents=True)
    for name in ("bin", "lib", "util", "utilbin"):
        (root / name).symlink_to(Path("/var/lib/gridengine") / name)
    (common / "act_qmaster").write_text("head\n")
    bootstrap = changed(
        (SHARE / "default-bootstrap").read_text(),
        admin_user="none",
        ignore_fqdn="true",
        spooling_method="classic",
        spooling_lib="libspoolc",
        spooling_params=f"{common};{root}/qmaster",
        qmaster_spool_dir=root / "qmaster",
    )
    (common / "bootstrap").write_text(bootstrap)
    configuration = changed(
        (SHARE / "default-configuration").read_text(),
        execd_spool_dir=root / "execd",
        mailer="/bin/true",
        login_shells="none",
        min_uid=0,
        min_gid=0,
        load_report_time="00:00:01",
    )
    (root / "global").write_text(configuration)


def start(cluster):
    """Returns the variables that its commands need."""
    require(sge_qmaster="gridengine-master", sge_execd="gridengine-exec", qsub="gridengine-client")
    root = cluster.folder / "sge"
    make_cell(root)

    def shell(host, script):
        return cluster.shell(host, f"export SGE_ROOT='{root}'; cd '{root}'; {script}")

    def run_daemon(host, name):
        """It stays in the foreground of its own session, so that all it says is in our log."""
        shell(host, f"SGE_ND=1 setsid {name} >>log 2>&1 &")

    def wait_for(condition):
        deadline = time.monotonic() + PATIENCE
        while not shell("head", f"if ({condition}) >/dev/null 2>&1; then echo yes; fi"):
            if time.monotonic() > deadline:
                raise TimeoutError((root / "log").read_text())
            time.sleep(0.1)

    def configure(show, load, **values):
        (root / "table").write_text(changed(shell("head", show), **values))
        shell("head", f"qconf {load} table")

    resources = SHARE / "util/resources"
    shell(
        "head",
        f"""PATH={PROGRAMS}:$PATH
        spoolinit classic libspoolc '{root}/default/common;{root}/qmaster' init
        spooldefaults configuration '{root}/global'
        spooldefaults complexes {resources}/centry
        spooldefaults usersets {resources}/usersets
        spooldefaults managers root""",
    )
    run_daemon("head", "sge_qmaster")
    wait_for("qconf -sh")
    shell("head", f"qconf -ah {','.join(cluster.hosts)}; qconf -as head")
    configure("qconf -ssconf", "-Msconf", schedule_interval="0:0:1")
    for name, control in (("tight", "TRUE"), ("loose", "FALSE")):
        configure(f"cat {resources}/pe/mpi", "-Ap", pe_name=name, control_slaves=control)
    hosts = " ".join(cluster.hosts)
    queue = {"hostlist": hosts, "slots": 2, "pe_list": "tight loose", "load_thresholds": "NONE"}
    configure("qconf -sq", "-Aq", qname="all.q", shell="/bin/sh", tmpdir="/dev/shm", **queue)
    for host in cluster.hosts:
        run_daemon(host, "sge_execd")
    wait_for("! qstat -f -qs u | grep all.q")
    return {"SGE_ROOT": str(root)}
