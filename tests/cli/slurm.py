"""A real Slurm of two nodes, which only the tests' own hosts can reach."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager

from driver import CHECKOUT, HANG_SECONDS, MPI_ENVIRONMENT, PROGRAM
from hosts import OVER_THE_CABLE, UnavailableError, two_hosts, wait_until

JOBSCRIPTS = CHECKOUT / "jobscripts"

CONFIGURATION = """
ClusterName=test
SlurmctldHost={hosts[0].name}({hosts[0].address})
AuthType=auth/none
CredType=cred/none
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MailProg=/bin/true
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
NodeName={hosts[0].name} NodeAddr={hosts[0].address} CPUs=8
NodeName={hosts[1].name} NodeAddr={hosts[1].address} CPUs=8
PartitionName=main Nodes=ALL Default=YES
PartitionName=other Nodes=ALL
"""


class Slurm:
    def __init__(self, folder, hosts):
        self.folder, self.hosts = folder, hosts
        # The tests may themselves run in a job of another Slurm, or in a checkout that is set up for one.
        ours = {name: value for name, value in os.environ.items() if not re.match("SLURM|SBATCH|SRUN", name)}
        self.environment = {
            **ours,
            **MPI_ENVIRONMENT,
            **OVER_THE_CABLE,
            "SLURM_CONF": str(folder / "slurm.conf"),
            "LIGHTCONE_BUILD": str(PROGRAM.parent),
            "LIGHTCONE_SITE": os.devnull,
        }

    def start(self, host, daemon):
        with (self.folder / f"{daemon}-{host.name}.log").open("w") as log:
            return subprocess.Popen([*host.enter, daemon, "-D"], env=self.environment, stdout=log, stderr=log)

    def call(self, *command, cwd=None, **environment):
        return subprocess.run(
            [*self.hosts[0].enter, *map(str, command)],
            cwd=cwd or self.folder,
            env=self.environment | {name: str(value) for name, value in environment.items()},
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
            check=False,
        )

    def output(self, *command, **options):
        done = self.call(*command, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def field(self, job, name):
        return self.output("squeue", "--noheader", "--states=all", f"--jobs={job}", f"--Format={name}:100")

    def log(self, job):
        return (self.folder / f"slurm-{job}.out").read_text()

    def outcome(self, job):
        """Waits for the job to end, and gives its exit code."""
        wait_until(lambda: self.field(job, "State") in ("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT"))
        return os.waitstatus_to_exitcode(int(self.field(job, "exit_code")))

    def warn(self, job):
        """As Slurm does before the time limit, which it looks at only twice a minute."""
        self.output("scancel", "--batch", "--signal=USR1", job)

    def await_requeue(self, job):
        wait_until(lambda: self.field(job, "State") not in ("RUNNING", "COMPLETING"))
        assert self.field(job, "State") == "PENDING", self.log(job)

    def restart(self, job):
        """A requeued job would wait for two minutes. A node refuses one that starts in the second in which it ended."""
        self.output("scontrol", "update", f"JobId={job}", "StartTime=now+3")


@contextmanager
def private_slurm(folder):
    if not shutil.which("slurmctld") or not shutil.which("slurmd"):
        raise UnavailableError("slurmctld and slurmd are not on the PATH; .ci/run installs them")
    with two_hosts() as hosts:
        (folder / "slurm.conf").write_text(CONFIGURATION.format(folder=folder, hosts=hosts))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")  # slurmd needs systemd for version 2
        slurm = Slurm(folder, hosts)
        daemons = [slurm.start(hosts[0], "slurmctld"), *(slurm.start(host, "slurmd") for host in hosts)]
        try:
            try:
                wait_until(lambda: slurm.call("sinfo", "-h", "-p", "main", "-o", "%D %T").stdout == "2 idle\n", 60)
            except TimeoutError as error:
                raise UnavailableError(f"its nodes did not come up; see the logs in {folder}") from error
            yield slurm
        finally:
            for daemon in daemons:
                daemon.kill()
                daemon.wait()
