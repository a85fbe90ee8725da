"""Real MPI jobs, on one host and on two."""

import shutil
import subprocess

import pytest

from bed import BASE_ENV, PRELOAD, ROOT, assert_explained, said

pytestmark = pytest.mark.plain

OPEN_MPI = ("--allow-run-as-root --oversubscribe --bind-to none --mca pml ucx --mca btl self "
            "--mca osc ^ucx --mca pml_ucx_tls any --mca pml_ucx_devices any "
            "--mca oob_tcp_if_include eth0").split()


def tool(flavour, name):
    path = (shutil.which(f"{name}.{flavour}")
            or shutil.which(name, path=f"/usr/lib64/{flavour}/bin"))
    return path or pytest.skip(f"{flavour} is not installed")


@pytest.fixture(scope="module", params=["mpich", "openmpi"])
def mpi(request, tmp_path_factory):
    program = tmp_path_factory.mktemp("mpi") / request.param
    subprocess.run([tool(request.param, "mpicc"), ROOT / "tests/jobs/mpi.c", "-o", program],
                   check=True)
    return request.param, program


def launch(bed, mpi, hosts, settings, preload, seconds=60):
    flavour, program = mpi
    agent = bed.folder / "agent"  # stands in for ssh
    cases = "".join(f"{host.name}) pid={host.pid};; " for host in hosts)
    agent.write_text('#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done\n'
                     f'case $1 in {cases}esac; shift\n'
                     'exec nsenter -t $pid -n -m -i -u sh -c "$*"\n')
    agent.chmod(0o755)
    names = ",".join(f"{host.name}:2" for host in hosts)
    options = (["-launcher", "ssh", "-launcher-exec", agent, "-hosts", names, "-iface", "eth0"]
               if flavour == "mpich" else
               [*OPEN_MPI, "--mca", "plm_rsh_agent", agent, "--host", names])
    ranks = {"LD_LIBRARY_PATH": BASE_ENV.get("LD_LIBRARY_PATH", ""), **settings,
             **({"LD_PRELOAD": PRELOAD} if preload else {})}
    # Ranks write to the log themselves: when one aborts, Hydra can drop what they printed.
    log = bed.new_log()
    to_log = bed.folder / "to-log"
    to_log.write_text(f'#!/bin/sh\nexec "$@" >>{log} 2>&1\n')
    to_log.chmod(0o755)
    job = hosts[0].start(tool(flavour, "mpiexec"), *options, "-n", 2 * len(hosts), to_log, "env",
                         *(f"{name}={value}" for name, value in ranks.items()), program,
                         env={"LD_LIBRARY_PATH": "", "TMPDIR": bed.folder}, log=log)
    # Over TCP, MPICH 4.0 hangs in MPI_Finalize in about half of all runs, on bare UCX too.
    return job.finish(5 if job.wait_for("DATA OK", seconds) else 0)


@pytest.mark.parametrize("settings", [
    {"UCX_TLS": "rc,ud,sm,self", "UCX_NET_DEVICES": "mlx4_0:1"}, {"UCX_TLS": "sm,self"}])
def test_two_hosts(bed, pair, mpi, settings):
    bare = launch(bed, mpi, pair, settings, preload=False, seconds=6)
    assert "DATA OK" not in bare.text and assert_explained(bare.text)
    fixed = launch(bed, mpi, pair, settings, preload=True)
    assert "DATA OK" in fixed.text, fixed.text
    assert sum("UCX_TLS=" in line for line in said(fixed.text)) == 2  # one for each node


def test_shared_memory_on_one_host_is_left_alone(bed, host, mpi):
    job = launch(bed, mpi, [host], {"UCX_TLS": "sm,self", "UCXFIX_LOG": "info"}, preload=True)
    assert "DATA OK" in job.text and "->" not in job.text, job.text
    assert "/memory" in job.text and "tcp/" not in job.text
