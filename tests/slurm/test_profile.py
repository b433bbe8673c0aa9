from pathlib import Path

import pytest

from ucanny_hpc.errors import InputError
from ucanny_hpc.slurm.commands import seconds
from ucanny_hpc.slurm.ledger import Ledger
from ucanny_hpc.slurm.profile_file import read_profile
from ucanny_hpc.slurm.scripts import driver_batch, worker_batch

SHIPPED = sorted((Path(__file__).parents[2] / "slurm").rglob("*.yaml"))
LEAST = "cores: 8\nmemory: 16 GB\n"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "site.yaml").write_bytes(text.encode())
        return read_profile(tmp_path / "site.yaml")

    return read


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_shipped_profiles_are_valid(path, monkeypatch):
    monkeypatch.setenv("USER", "someone")
    assert read_profile(path).job_count(None) >= 2


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffcores: 8\r\nmemory: 16 GB\r\njob-script-prologue: |\r\n  a\r\n  b\r\n",
        "Cores: '8'\nMEMORY: 16 gb \njob_script_prologue: [a, b]\nqueue:\n",
        "jobqueue:\n  slurm:\n    name: dask-worker\n    cores: 8\n    memory: 16\u00a0GB\n"
        "    env-extra: null\n    scheduler-options: {}\n    job-script-prologue: [a, b]\n",
    ],
)
def test_spellings_give_one_profile(read, text):
    assert read(text) == read(LEAST + "job-script-prologue: [a, b]")


@pytest.mark.parametrize(
    "pasted",
    [
        '["#SBATCH --qos=long", --exclusive]',
        "\n  - #SBATCH --qos=long\n  - --exclusive\n  # - #SBATCH --hold\n##SBATCH --hold",
        "|\n  #SBATCH --qos=long\n\n  ##SBATCH --hold\n  #SBATCH --exclusive",
    ],
)
def test_pasted_directives_reach_the_script(read, tmp_path, pasted):
    script = worker_batch(read(f"{LEAST}job-extra-directives: {pasted}"), Ledger(tmp_path)).script
    assert "\n#SBATCH --qos=long\n#SBATCH --exclusive\n" in script and "hold" not in script


def test_keys_beside_the_jobqueue_block_count(read, caplog):
    nested = "jobqueue:\n  gpus: 2\n  pbs: {cores: 1}\n  slurm: {cores: 8, memory: 16 GB}\n"
    assert read(nested + "jobs: 5") == read(LEAST + "gpus: 2\njobs: 5")
    assert "not used: pbs" in caplog.text


@pytest.mark.parametrize("directive", ["-M far", "-Mfar", "--cluster=far", "--clusters 'far'"])
def test_the_cluster_is_read_as_sbatch_would(read, tmp_path, monkeypatch, directive):
    def cluster(*directives):
        profile = read(f"{LEAST}job-extra-directives: {list(directives)}")
        return worker_batch(profile, Ledger(tmp_path)).queue.cluster

    monkeypatch.setenv("SBATCH_CLUSTERS", "near")
    assert (cluster(directive), cluster("--cluster-constraint=a")) == ("far", "near")
    with pytest.raises(InputError, match="one cluster"):
        cluster(directive.replace("far", "near,far"))


def test_unquoted_values_keep_their_text(read):
    profile = read(LEAST + "walltime: 12:00:00\naccount: 0123\nqueue: no")
    assert (profile.walltime, profile.account, profile.queue) == ("12:00:00", "0123", "no")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LEAST + "waltime: 10", "Did you mean 'walltime'"),
        (LEAST + "driver:\n  qeue: long", "driver: .*Did you mean 'queue'\\?$"),
        (LEAST + "partition: long", "Use 'queue'"),
        (LEAST + "security: false", "TLS is always on"),
        (LEAST + "cores: 4", "'cores' is given twice"),
        (LEAST + "processes: 3", "cannot be shared evenly"),
        (LEAST + "walltime: 2h", "walltime: expected a time like"),
        (LEAST + 'account: "a\\nrm b"', "account: expected a name"),
        (LEAST + "scheduler-options: {dashboard_address: '0.0.0.0:8787'}", "on loopback"),
        (LEAST + "log-directory: $NO_SUCH_VARIABLE/logs", "NO_SUCH_VARIABLE.* is not set"),
        ("cores: 8\nmemory: 16", "memory: expected a size with its unit"),
        (LEAST + "gpus: 2\nprocesses: 4", "one process for each of its `gpus`"),
        (LEAST + "gpus: 9", "Set `cores` to 9 or more"),
        (LEAST + "gpu-type: h100", "needs a number of GPUs"),
        (LEAST + "gpus: 1\ngpu-type: a --exclusive", "gpu-type: expected one name"),
        (LEAST + "gres: gpu:1", "Use 'gpus'"),
        (LEAST + "#SBATCH --qos=long", "'#SBATCH --qos=long' would not reach SLURM"),
        (LEAST + "job-extra-directives: #SBATCH --qos=long", "would not reach SLURM"),
        (LEAST + "job-script-prologue: [a, '#SBATCH --qos=long']", "would not reach SLURM"),
        (LEAST + "job-script-prologue:\n- #SBATCH --qos=long", "would not reach SLURM"),
        (LEAST + "job-extra-directives: [qos=long]", "expected an option of sbatch"),
        ("jbos: 4\njobqueue: {slurm: {cores: 8, memory: 8 GB}}", "Did you mean 'jobs'"),
        ("cores: 4\njobqueue: {slurm: {cores: 8, memory: 8 GB}}", "'cores' is given twice"),
        ("cores: 8", "memory: 32 GB"),
        ("cores = 8", "Expected lines of 'key: value'"),
        ("driver:\n\tcores: 8", "not valid YAML"),
        ("", "Expected lines"),
    ],
)
def test_mistakes_are_explained(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_number_of_jobs(read):
    assert read(LEAST).job_count(None) == 1
    assert read(LEAST + "jobs: 5").job_count(None) == 5
    assert read(LEAST + "jobs: 5").job_count(workers=17) == 3
    assert read(LEAST + "processes: 4\nn_workers: 12").job_count(None) == 3


def test_workers_count_gpus_in_a_gpu_profile(read):
    profile = read(LEAST + "gpus: 3")
    assert (profile.job_count(workers=7), profile.total_cores(workers=7)) == (3, 9)


def test_only_workers_ask_for_gpus(read, tmp_path):
    profile, ledger = read(LEAST + "gpus: 3\ngpu-type: h100"), Ledger(tmp_path)
    script = worker_batch(profile, ledger).script
    assert "#SBATCH --gres=gpu:h100:3\n" in script and "#SBATCH --cpus-per-task=8\n" in script
    assert "--nthreads 1 " in script and "--nworkers 3 " in script
    assert "gres" not in driver_batch(profile, ledger, "module", {}, None).script


def test_a_site_may_ask_for_gpus_in_its_own_way(read, tmp_path):
    own = "gpus: 1\njob-directives-skip: [--gres]\njob-extra-directives: [--gpus-per-node=1]"
    script = worker_batch(read(LEAST + own), Ledger(tmp_path)).script
    assert "--gres" not in script and "#SBATCH --gpus-per-node=1\n" in script


def test_driver_is_small_and_inherits_the_rest(read):
    driver = read(LEAST + "account: a\nqueue: big\ndriver: {queue: long}").for_driver()
    assert (driver.cores, driver.account, driver.queue) == (1, "a", "long")


def test_folders_start_at_the_profile_and_expand_only_whole_variables(read, tmp_path, monkeypatch):
    monkeypatch.setenv("GROUP", "optics")
    profile = read(LEAST + "log-directory: $GROUP/for $GROUP")
    assert profile.log_directory == str(tmp_path / "optics" / "for $GROUP")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("5", 300), ("5:30", 330), ("1:02:03", 3723), ("2-3", 183600), ("1-0:1", 86460)],
)
def test_durations(text, expected):
    assert seconds(text) == expected
