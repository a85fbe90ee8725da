"""Networks that UCX chooses badly."""

import re

import pytest

from bed import PEER, release, setting, shim

A = "10.1.0.1"
PEERS = {"UCXFIX_PEERS": "10.1.0.0/24"}


def firewall(host, device):
    host.sh("nft add table inet wall; nft add chain inet wall in "
            "'{ type filter hook input priority 0; }'; "
            f"nft add rule inet wall in iifname {device} drop")


def settle(*hosts):
    for host in hosts:
        host.settle()


def test_dgx_keeps_to_the_network_of_the_scheduler(bed, pair):
    a, b = pair
    for i in range(8):
        bed.wire(a, f"ib{i}", f"10.2.0.{10 + i}/24", b, f"ib{i}", f"10.2.0.{20 + i}/24")
    a.docker0()
    b.docker0()
    settle(a, b)
    job = bed.cures(a, b, A, broken=False, a_words=["dask", "scheduler", "--interface", "eth0"],
                    b_words=["dask", "worker", f"ucx://{A}:8786"])
    assert job.lanes == {"tcp/eth0"}
    chosen = b.after("NET_DEVICES", "--", "dask-worker", f"ucx://{A}:8786", "--interface", "ib3")
    assert set(chosen.split(",")) - {"lo"} == {"eth0", "ib3"}
    assert b.ucxfix("iface", "--peer", A).stdout == "eth0\n"


@pytest.mark.parametrize("dial", ["10.2.0.1", None])
def test_login_node_has_another_name(bed, dial):
    login, compute = bed.pair()
    bed.wire(login, "ib1", "10.2.0.1/24", compute, "ib0", "10.2.0.2/24")
    bed.wire(login, "eth1", "10.3.0.1/24", bed.host("campus"), "eth0", "10.3.0.2/24")
    settle(login, compute)
    job = bed.cures(login, compute, dial, env={"UCX_NET_DEVICES": "ib0"})
    assert '"ib0" -> "ib1' in job.said[0] and len(job.said) == 1


@pytest.mark.parametrize("name", ["docker0", "any-name"])
@pytest.mark.parametrize("dial", [A, None])
def test_host_only_bridge(bed, pair, dial, name):
    for host in pair:
        host.docker0(name)
    settle(*pair)
    job = bed.cures(*pair, dial, broken=release() <= 15 and name == "docker0")
    assert job.lanes == {"tcp/eth0"} and not job.said


def test_bridge_with_containers_when_the_peers_are_elsewhere(bed, pair):
    for host in pair:
        bed.wire(host, "port", "", bed.host(f"{host.name}-box"), "eth0", "172.17.0.2/16")
        host.bridge("docker0", "172.17.0.1/16", "port")
    settle(*pair)
    assert bed.cures(*pair, A, env=PEERS, broken=release() <= 15).lanes == {"tcp/eth0"}


@pytest.mark.parametrize("env", [{}, {"SLURM_JOB_NODELIST": "one-node"}])
def test_same_address_on_every_host(bed, pair, env):
    for host in pair:
        host.dead_end("dns0", "10.96.0.10/24")
    settle(*pair)
    assert bed.cures(*pair, env=env).lanes == {"tcp/eth0"}


def test_link_to_the_bmc(bed, pair):
    for host in pair:
        bed.wire(host, "bmc0", "169.254.3.1/16", bed.host(f"{host.name}-bmc"), "usb0",
                 "169.254.3.254/16")
    settle(*pair)
    assert bed.cures(*pair, broken=release() <= 20).lanes == {"tcp/eth0"}


@pytest.mark.parametrize("dial", [A, None])
def test_uplink_is_a_bridge(bed, dial):
    a, b = bed.host("a"), bed.host("b")
    bed.wire(a, "eth0", "", b, "eth0", "")
    for number, host in enumerate((a, b), 1):
        host.bridge("br0", f"10.1.0.{number}/24", "eth0")
        host.docker0()
    settle(a, b)
    assert bed.cures(a, b, dial, broken=release() >= 16).lanes == {"tcp/br0"}


@pytest.mark.parametrize("hint", [PEERS, {"SLURM_JOB_NODELIST": "a,b"},
                                  {"MASTER_ADDR": "a", "WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "1"}])
def test_firewalled_second_network(bed, pair, hint):
    a, b = pair
    bed.wire(a, "aux0", "10.2.0.1/24", b, "aux0", "10.2.0.2/24")
    for host in pair:
        firewall(host, "aux0")
    settle(a, b)
    assert bed.cures(a, b, env=hint, broken=hint is PEERS).lanes == {"tcp/eth0"}


def test_ipv6_listener(bed, pair):
    a, b = pair
    a.configure("eth0", "fd00::1/64")
    b.configure("eth0", "fd00::2/64")
    words = {"a_words": ["dask", "scheduler", "--host", "[fd00::1]"],
             "b_words": ["dask", "worker", "ucx://[fd00::1]:8786"]}
    if release() < 12:  # no IPv6 at all, so there is nothing to set
        assert "UCX_TCP_AF_PRIO" not in b.plan("--", *words["b_words"])["settings"]
    else:
        bed.cures(a, b, "fd00::1", **words)
        untold = bed.job(a, b, "fd00::1", env=shim(), seconds=1)
        assert "UCX_TCP_AF_PRIO=inet6,inet" in untold.client.text


def test_forty_interfaces(bed, pair):
    pair[0].dead_ends(40)
    settle(*pair)
    chosen, = setting(pair[0].run(PEER, env=shim()).text, "NET_DEVICES")
    assert set(chosen.split(",")) - {"lo"} == {"eth0"}
    bare = set(re.findall(r"tcp/(\w+)", pair[0].run(PEER).text))
    assert set(pair[0].plan()["facts"]["devices"]) == bare  # with so many, UCX is not asked


def test_more_interfaces_than_ucx_can_hold(bed, pair):
    pair[0].dead_ends(140)
    settle(*pair)
    assert bed.cures(*pair, A).lanes == {"tcp/eth0"}


def test_more_uplinks_than_ucx_can_hold(bed, pair):
    a, b = pair
    a.batch(f"link add u{i} type veth peer name u{i} netns {b.pid}\n"
            f"addr add 10.50.{i}.1/24 dev u{i}\nlink set u{i} up" for i in range(140))
    b.batch(f"link set u{i} up" for i in range(140))
    settle(a, b)
    assert not a.run(PEER).ok
    assert a.run(PEER, env=shim()).ok


@pytest.mark.once
def test_routes_resolve_as_in_the_kernel_on_the_node_and_in_its_snapshot(bed, pair):
    a, b = pair
    bed.wire(a, "eth1", "10.2.0.1/24 fd02::1/64", b, "eth1", "10.2.0.2/24 fd02::2/64")
    settle(a, b)
    a.sh("ip route add default via 10.1.0.2; ip route add 10.7.0.0/16 via 10.2.0.2;"
         "ip route add 10.7.1.0/24 via 10.1.0.2; ip route add unreachable 10.8.0.0/16;"
         "ip route add default via 10.2.0.2 table 7; ip rule add to 10.9.0.0/16 table 7;"
         "ip rule add from 10.2.0.1 table 7; ip route add fd09::/32 via fd02::2")
    (bed.folder / "a.snapshot").write_text(a.ucxfix("snapshot").stdout)
    for peer, device in [("10.6.0.1", "eth0"), ("10.7.0.1", "eth1"), ("10.7.1.1", "eth0"),
                         ("10.8.0.1", ""), ("10.9.0.1", "eth1"), ("fd09::5", "eth1"),
                         ("fd0a::5", "")]:
        for source in [], ["--host", "a.snapshot"]:
            assert a.ucxfix("iface", "--peer", peer, *source).stdout.strip() == device, peer
