"""Slurm's commands for a site with several clusters. A job stays queued until a test runs it."""

import json
import subprocess

_COMMON = """#!/bin/bash
cd "%s"; cluster=${SLURM_CLUSTERS:-$(cat here)} name= ids=()
for word; do
    case $word in
        --clusters=*) cluster=${word#*=} ;;
        --job-name=* | --name=*) name=${word#*=} ;;
        [0-9]*) ids+=($word) ;;
    esac
done
[[ $cluster == typo ]] && { echo "error: 'typo' is an invalid entry for --cluster" >&2; exit 1; }
cat before 2> /dev/null; trap 'cat after 2> /dev/null' EXIT
shopt -s nullglob
"""
_COMMANDS = {
    "sbatch": """
        echo >> submitted; env > variables; id=$((99 + $(wc -l < submitted))) to=${cluster##*,}
        cat > "$id.sh"; echo $name > "$to.$id.job"
        [[ $to == $(cat here) ]] && echo $id || echo "$id;$to"
    """,
    "squeue": """
        for each in ${cluster//,/ }; do for job in $each.*.job; do
            id=${job#*.}; echo "${id%.job}|PENDING|$(cat reason)|$(cat $job)"
        done; done
    """,
    "scancel": """
        for each in ${cluster//,/ }; do
            for id in "${ids[@]}"; do rm -f $each.$id.job; done
            for job in $each.*.job; do [[ $(cat $job) != "$name" ]] || rm $job; done
        done
    """,
    "scontrol": """
        echo "AccountingStorageEnforce = $(cat enforced)"; echo "ClusterName = $cluster"
    """,
    "sinfo": 'echo "short*|1:00:00"; echo "debug|10:00"',
    "sacct": "exit 1",
}


class StandIn:
    def __init__(self, project, folder):
        self.project, self.folder = project, folder
        folder.mkdir()
        for name, text in _COMMANDS.items():
            (folder / name).write_text(_COMMON % folder + text)
            (folder / name).chmod(0o755)
        self.set(reason="Priority", enforced="none", here="home")
        project.env["PATH"] = f"{folder}:{project.env['PATH']}"
        project.add_test("command: echo x; echo 1")
        self.configure()

    def set(self, **files):
        for name, text in files.items():
            (self.folder / name).write_text(f"{text}\n")

    def configure(self, **settings):
        platform = {"executor": "slurm", "poll": "0.01s", "grace": "0.001s"} | settings
        self.settings = self.folder / "settings.yml"
        self.settings.write_text(json.dumps({"platforms": {"hpc": platform}}, indent=1))

    def leg(self, wait="0s", env=None):
        how = ("--platform", "hpc", "--settings", self.settings, "--max-wait", wait)
        return self.project.run("--id", "r", *how, env=env)

    def legs(self, count, env=None):
        """The last one's exit code. Each asks for the queue once, and then submits."""
        return [self.leg(env=env) for _ in range(count)][-1].returncode

    @property
    def queued(self):
        """As CLUSTER.ID."""
        return sorted(job.stem for job in self.folder.glob("*.job"))

    @property
    def submitted(self):
        return len(list(self.folder.glob("*.sh")))

    def run_jobs(self):
        for job in self.queued:
            number = job.partition(".")[2]
            env = self.project.env | {"SLURM_JOB_ID": number}
            subprocess.run(["bash", self.folder / f"{number}.sh"], env=env, check=True)
            (self.folder / f"{job}.job").unlink()
