"""Why a job is pending, by the names in SLURM's job_state_reason.c."""

import re

FEWER_JOBS = (
    "`submit` needs two at once, and `run --cluster` or slurm/allocation.sbatch only one. "
    "Use one of those, or let your other jobs end."
)

# The job itself breaks a rule, so that no amount of free nodes will start it.
_CURES = {
    r"Partition(Down|Inactive)": "choose another `queue`",
    r"PartitionTimeLimit|MaxWallDuration|MinutesPerJob": "shorten `walltime`",
    r"PartitionConfig": "ask for less, or choose another `queue`",
    r"MaxMemPerLimit|MaxMem\w*Per(Job|Node)": "ask for less `memory`",
    r"Max\w+Per(Job|Node)": "ask for fewer `cores` or `gpus`",
    r"QOSMinGRES": "ask for `gpus`, or choose a `queue` without GPUs",
    r"QOSMin": "ask for more `cores` or `memory`, or choose another `queue`",
    r"BadConstraints": "correct `job-extra-directives`",
    r"AccountNotAllowed|account not permitted": "correct `account`, or choose another `queue`",
    r"InvalidQOS|QOSNotAllowed|QOS not permitted": "correct the --qos directive",
    r"Reservation(Deleted|Invalid)": "correct the --reservation directive",
    r"DependencyNeverSatisfied": "remove the --dependency directive",
    r"launch failed requeued held": "check `log-directory` and `job-extra-directives`",
}
# These pass, or can.
_MEANINGS = {
    r"^Priority": "other jobs go first",
    r"^Resources": "no nodes are free",
    r"^Dependency$": "another job must end first",
    r"^None": "just queued",
    r"PartitionNodeLimit": "the partition's nodes may be down or drained",
    # sbatch refuses an account that is wrong, and SLURM 23.11 says this of sound jobs.
    r"InvalidAccount": "a site without accounting shows this for a while; else check `account`",
    r"MaxJobs": f"the site limits your running jobs. {FEWER_JOBS.rstrip('.')}",
}


def cure(reason: str) -> str | None:
    """Return what to change in the profile, if a job with this reason will never start."""
    return _look_up(_CURES, reason)


def meaning(reason: str) -> str | None:
    return _look_up(_MEANINGS, reason)


def _look_up(table: dict[str, str], reason: str) -> str | None:
    return next((text for pattern, text in table.items() if re.search(pattern, reason)), None)
