"""Jobs that work, and that a careless cure would break."""

import time

import pytest

from bed import JOBS, PEER, PORTS, release, said, shim

A = "10.1.0.1"


def steady():
    """On 1.12 and 1.13, bare listeners with two devices fail by the order of /sys/class/net."""
    return {"UCX_CM_USE_ALL_DEVICES": "n"} if release() in (12, 13) else {}


def changed_keys(host, *words, env=None):
    return {key for key, s in host.plan(*words, env=env)["settings"].items() if s["rules"]}


@pytest.mark.parametrize("dial", [A, None])
@pytest.mark.parametrize("same_host", [False, True])
def test_plain_job(bed, pair, dial, same_host):
    a, b = pair
    bed.spares(a, a if same_host else b, dial)
    assert not changed_keys(a)


def test_shared_network_is_not_the_default_route(bed, pair):
    for number, host in enumerate(pair):
        bed.wire(host, "wan0", f"10.{8 + number}.0.2/24", bed.host(f"gw{number}"), "eth0",
                 f"10.{8 + number}.0.1/24")
        host.sh(f"ip route add default via 10.{8 + number}.0.1")
        host.settle()
        assert not changed_keys(host)
    bed.spares(*pair, A, env={"UCX_CM_USE_ALL_DEVICES": "n"} if release() > 9 else
               {"UCX_NET_DEVICES": "eth0"})


@pytest.mark.parametrize("hint", [{}, {"UCXFIX_PEERS": "172.17.0.2"}])
def test_peer_in_a_local_container(bed, host, hint):
    box = bed.host("box")
    bed.wire(host, "port", "", box, "eth0", "172.17.0.2/16")
    host.bridge("docker0", "172.17.0.1/16", "port")
    box.sh("ip route add default via 172.17.0.1")
    host.settle()
    bridging = {"UCX_TCP_BRIDGE_ENABLE": "y"} if release() >= 16 else {}
    bed.spares(host, box, "172.17.0.1", env=steady(), a_env={**hint, **bridging})


@pytest.mark.parametrize("hint", [{}, {"UCXFIX_PEERS": "b"}])
def test_client_on_loopback(bed, host, hint):
    host.docker0()
    host.settle()
    bed.spares(host, host, "127.0.0.1", env=hint)


def test_pods_with_a_veth_and_a_single_address(bed):
    node, pods = bed.host("node"), [bed.host("pod1"), bed.host("pod2")]
    node.sh("echo 1 >/proc/sys/net/ipv4/ip_forward")
    for number, pod in enumerate(pods, 1):
        bed.wire(pod, "eth0", f"10.5.0.{number}/32", node, f"cali{number}", "169.254.1.1/32")
        node.sh(f"ip route add 10.5.0.{number} dev cali{number}")
        pod.sh("ip route add 169.254.1.1 dev eth0; ip route add default via 169.254.1.1")
        pod.settle()
    bed.spares(*pods, "10.5.0.1")


def test_bridge_that_the_job_does_not_need(bed, pair):
    for number, host in enumerate(pair):
        bed.wire(host, "wan0", "", bed.host(f"gw{number}"), "eth0", f"10.{8 + number}.0.1/24")
        host.bridge("br0", f"10.{8 + number}.0.2/24", "wan0")
        host.sh(f"ip route add default via 10.{8 + number}.0.1")
        host.settle()
        assert not changed_keys(host)
    if release() >= 16:  # before, UCX takes the bridge by itself
        bed.spares(*pair)


def test_inherited_address_of_a_dask_scheduler(bed, two_networks):
    bed.spares(*two_networks, "10.2.0.1",
               env={"DASK_SCHEDULER_ADDRESS": f"tcp://{A}:8786", **steady()})


def test_only_interface_leads_nowhere(bed):
    host = bed.host("alone")
    host.dead_end("eth0", "10.1.0.1/24")
    host.settle()
    bed.spares(host, host, A)


def test_private_dev_shm(bed, host):
    private = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs tmpfs /dev/shm; exec "$@"', "sh"]
    assert "posix" in bed.spares(host, host, wrap=private,
                                 env={"UCX_TLS": "posix,tcp"}).transports


@pytest.mark.parametrize("dial", [A, None])
def test_dual_stack_with_an_ipv4_address(bed, pair, dial):
    for number, host in enumerate(pair, 1):
        host.configure("eth0", f"fd00::{number}/64")
    bed.name("a", "fd00::1")
    assert bed.job(*pair, dial, b_env=shim({"UCXFIX_PEERS": "a"})).ok
    assert "UCX_TCP_AF_PRIO" not in changed_keys(pair[1], "--peer", "a")


def test_unified_mode_with_one_bare_rank(bed, pair):
    for number, host in enumerate(pair, 1):
        host.dead_end("spare", f"10.{20 + number}.0.1/24")
        host.settle()
    env = {"UCX_UNIFIED_MODE": "y", "UCXFIX_PEERS": "10.1.0.0/24"}
    assert not changed_keys(pair[0], env=env)
    assert bed.job(pair[0], pair[0], env=env, a_env=shim()).ok


@pytest.mark.parametrize("env", [{"UCX_TLS": "sm,self"}, {"UCX_TLS": "rc,sm,self"},
                                 {"UCX_NET_DEVICES": "ib0"}])
def test_unified_mode_over_shared_memory_with_one_bare_rank(bed, host, env):
    env = {**env, "UCX_UNIFIED_MODE": "y"}
    assert not changed_keys(host, env=env)
    assert bed.job(host, host, env=env, a_env=shim()).ok == bed.job(host, host, env=env).ok


def test_unified_mode_is_repaired_when_the_peers_are_elsewhere(bed, pair):
    bed.cures(*pair, env={"UCX_UNIFIED_MODE": "y", "UCX_TLS": "rc,sm,self",
                          "UCX_NET_DEVICES": "ib0", "UCXFIX_PEERS": "10.1.0.0/24"})


def test_local_peers_keep_shared_memory_behind_a_listener(bed, host):
    job = bed.spares(host, host, A, env={"PEER_ERRORS": "0", "UCXFIX_PEERS": "local"})
    assert job.transports & {"posix", "sysv"}


def test_shared_memory_job_opens_no_tcp_port(host):
    job = host.run(JOBS / "mesh", 2, env=shim({"UCX_TLS": "sm,self", "UCXFIX_LOG": "info"}))
    assert job.ok and "->" not in job.text
    one_node = {"UCX_TLS": "sm,self", "PMI_SIZE": "2", "MPI_LOCALNRANKS": "2"}
    assert "tcp/" not in host.run(PEER, env=shim(one_node)).text


@pytest.mark.parametrize("dial", [A, None])
@pytest.mark.parametrize("side", ["a_env", "b_env"])
@pytest.mark.parametrize("same_host", [False, True])
def test_only_one_side_has_the_shim(bed, two_networks, dial, side, same_host):
    a, b = two_networks
    b = a if same_host else b
    bare = bed.job(a, b, dial, env=steady())
    job = bed.job(a, b, dial, env=steady(), **{side: shim({"UCXFIX_PEERS": "10.1.0.0/24"})})
    assert job.ok and not job.said and job.transports == bare.transports, job


def dask_job(bed, a, b, address, scheduler=(), **options):
    return bed.job(a, b, address, a_words=["dask", "scheduler", *scheduler],
                   b_words=["dask", "worker", f"ucx://{address}:8786"], **options)


@pytest.mark.parametrize("address", [A, "10.2.0.1"])
@pytest.mark.parametrize("scheduler", ["bare", "untold", "told"])
def test_dask_worker_on_the_host_of_its_scheduler(bed, two_networks, address, scheduler):
    a = two_networks[0]
    job = dask_job(bed, a, a, address, ["--host", address] * (scheduler == "told"),
                   a_env={} if scheduler == "bare" else shim(), b_env=shim())
    assert job.ok and not said(job.client.text), job


def test_bare_dask_client_of_a_scheduler_with_the_shim(bed, two_networks):
    a = two_networks[0]
    assert dask_job(bed, a, a, A, a_env=shim()).ok


@pytest.mark.parametrize("address", [A, "10.2.0.1"])
def test_only_the_dask_worker_knows_the_network(bed, two_networks, address):
    job = dask_job(bed, *two_networks, address, env=shim(steady()))
    assert job.ok and not job.said, job


def test_scheduler_is_told_where_ucx_fails_by_chance(two_networks):
    def told(*words):
        plan = two_networks[0].plan("--", "dask", "scheduler", *words)
        assert not plan["warnings"]
        return "--interface" in str(plan["notes"])
    assert told() == (release() in (12, 13)) and not told("--interface", "eth1")


@pytest.mark.plain
def test_server_outlives_forty_killed_senders(host):
    if release() == 9:
        assert not changed_keys(host)  # its TCP cannot handle a dead peer, with or without us
        return
    env = shim({"PEER_ADDRESS": A, "PEER_PORT": next(PORTS), "PEER_CLIENTS": 5})
    server = host.start(PEER, "listen", env=env)
    assert server.wait_for("READY")
    for kill in range(1, 41):
        sender = host.start(PEER, "flood", env=env)
        assert sender.wait_for("CONNECTED"), f"deaf after {kill - 1} kills\n{server.text}"
        time.sleep(0.01)
        sender.kill()
        if kill % 8 == 0:
            assert "DATA OK" in host.run(PEER, "dial", env=env).text
    assert server.finish().ok and not said(server.text)
