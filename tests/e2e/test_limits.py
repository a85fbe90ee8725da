"""Limits and containers."""

import pytest

from bed import JOBS, assert_explained, release, said, shim

MESH = JOBS / "mesh"
OWN_NAMESPACE = ["unshare", "-Ur"]


def cures_mesh(host, ranks, env=None, patience=10):
    bare = host.run(MESH, ranks, env=env, seconds=patience)
    assert not bare.ok, bare.text
    assert_explained(bare.text)
    fixed = host.run(MESH, ranks, env=shim(env), seconds=120)
    assert fixed.ok, fixed.text
    line, = said(fixed.text)  # once for the node, not for each rank
    return line


@pytest.mark.plain
def test_connection_storm(host):
    host.sh("echo 16 >/proc/sys/net/core/somaxconn")
    line = cures_mesh(host, 48, {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "eth0"}, patience=8)
    assert "TCP_CONN_NB" in line and "net.core.somaxconn" in line


def test_job_within_the_backlog_is_left_alone(host):
    host.sh("echo 16 >/proc/sys/net/core/somaxconn")
    job = host.run(MESH, 8, env=shim({"UCX_TLS": "tcp,self"}))
    assert job.ok and not said(job.text)


@pytest.mark.parametrize("env", [{}, {"UCX_TLS": "posix,self"}])
def test_small_dev_shm(bed, env):
    assert "/dev/shm" in cures_mesh(bed.pair(shm="64m")[0], 16, env)


@pytest.mark.parametrize("ranks, transports", [(10, "all"), (15, "^posix")])
def test_dev_shm_that_just_suffices(bed, ranks, transports):
    """From 11 to 15 ranks, bare UCX fails only when they start at the same moment."""
    host = bed.pair(shm="64m")[0]
    job = host.run(MESH, ranks, env=shim())
    assert job.ok and not said(job.text)
    assert host.after("TLS", "--ucx-version", "1.17",
                      env={"PMI_SIZE": ranks, "MPI_LOCALNRANKS": ranks}) == transports


@pytest.mark.parametrize("limit", ["echo 1000000 >shmmax", "echo 3000 >shmall", "echo 5 >shmmni"])
def test_small_system_v(host, limit):
    host.sh(f"cd /proc/sys/kernel; {limit}")
    assert "sysv" in cures_mesh(host, 4)


def test_user_namespace_for_each_rank(bed, host):
    launcher = ["sh", "-c", '"$@"; exit $?', "sh"]  # a parent that shares the ranks' /dev/shm
    job = bed.cures(host, host, wrap=launcher + OWN_NAMESPACE, env={"UCX_TLS": "posix,cma,tcp"},
                    broken=release() <= 15)
    assert "posix" in job.transports or release() > 15


def test_user_namespace_and_dev_shm_for_each_rank(bed, host):
    private = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs tmpfs /dev/shm; exec "$@"', "sh"]
    job = bed.cures(host, host, wrap=private, broken=release() <= 15)
    assert "sysv" in job.transports


def test_open_files(host):
    command = ["sh", "-c", 'ulimit -Sn 30; exec "$@"', "sh", MESH, 24]
    env = {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "eth0"}
    bare = host.run(*command, env=env, seconds=5)
    assert not bare.ok and "open-files" in assert_explained(bare.text)
    assert "ulimit -n 1024" in said(host.run(*command, env=shim(env), seconds=5).text)[0]
    assert host.run(MESH, 24, env=env).ok
