"""What a run on a real SLURM opens, and to whom."""

import re
import stat
import sys
from pathlib import Path

from slurm_scenario import eventually

# Clients with no TLS, no certificate, another run's certificate, and this run's.
KNOCK = """
import asyncio, logging, pathlib, ssl, sys
from distributed import Security
from distributed.core import rpc
from ucanny_hpc.execution.security import read_key

async def answers(address, arguments, wait=1):
    try:
        async with rpc(address, connection_args=arguments, timeout=wait) as peer:
            return bool(await peer.identity())
    except OSError:
        return False

def trusting(context):
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return {"ssl_context": context}

async def main(key, *ports):
    stranger = Security.temporary().get_connection_args("client")["ssl_context"]
    owner = read_key(pathlib.Path(key)).get_connection_args("client")
    for port in ports:
        print(*await asyncio.gather(
            answers(f"tcp://{port}", {}),
            answers(f"tls://{port}", trusting(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))),
            answers(f"tls://{port}", trusting(stranger)),
            answers(f"tls://{port}", owner, wait=30),
        ))

logging.disable()
asyncio.run(main(*sys.argv[1:]))
"""
FETCH = """
import http.client, sys
for page in sys.argv[2:]:
    connection = http.client.HTTPConnection(sys.argv[1], timeout=60)
    try:
        connection.request("GET", page)
        print(connection.getresponse().status)
    except (OSError, http.client.HTTPException):
        print("no-http")
"""
PAGES = ["/health", "/metrics", "/json/identity.json", "/proxy/1/127.0.0.1/", "/status"]


def listening(scenario, processes):
    rows = scenario.call("ss", "--listening", "--tcp", "--numeric", "--processes", "--no-header")
    return [
        row.split()[3]
        for row in rows.splitlines()
        if any(f"pid={process}," in row for process in processes)
    ]


def fetch(scenario, address, *pages):
    return scenario.call(sys.executable, "-c", FETCH, address, *pages).split()


def test_only_the_holder_of_the_key_gets_in(scenario):
    scenario.profile("stall")
    run = scenario.ucanny("run")
    _, worker = scenario.stalled()
    nanny = Path(f"/proc/{worker}/stat").read_text().rpartition(")")[2].split()[1]
    (key,) = scenario.keys.iterdir()
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    files = [path for path in scenario.store.rglob("*") if path.is_file()]
    assert not any(b"PRIVATE KEY" in path.read_bytes() for path in files)

    pages = {
        address: set(fetch(scenario, address, *PAGES))
        for address in listening(scenario, [run.pid, worker, nanny])
    }
    dask_ports = [address for address, answers in pages.items() if answers == {"no-http"}]
    assert len(dask_ports) == 3
    for address in pages.keys() - dask_ports:
        assert address.startswith("127.0.0.1:") and pages[address] == {"404"}
    answers = scenario.call(sys.executable, "-c", KNOCK, key, *dask_ports)
    assert answers.splitlines() == ["False False False True"] * 3


def test_dashboard_is_on_loopback_and_has_no_proxy(scenario):
    scenario.profile(
        job_extra_directives=["--begin=now+1hour"], scheduler_options={"dashboard_address": ":0"}
    )
    run = scenario.ucanny("run")
    address = eventually(lambda: re.search(r"http://([\d.:]+)/status", run.log.read_text()))[1]

    assert address.startswith("127.0.0.1:") and address in listening(scenario, [run.pid])
    assert fetch(scenario, address, *PAGES) == ["404"] * 4 + ["200"]


def test_dry_run_prints_the_script_and_queues_nothing(scenario):
    output = scenario.finish(scenario.ucanny("submit", "--dry-run"))
    assert "#SBATCH -p debug" in output and "--tls-cert" in output
    assert scenario.jobs(states="all") == [] and not scenario.store.exists()
