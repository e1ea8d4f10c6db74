"""The outbound helper's less travelled ways: IPv6, a name beside its address, and downloads."""

import socket
import subprocess
import threading

import pytest

from netns import MISNAMED, PUBLIC_ADDRESS, Handler, Server
from network_helpers import of_kind, succeeded

pytest_plugins = ["network_helpers"]

IPV6 = "2001:db8::10"
MANIFEST = b"---\nname: a\ndescription: A skill for a test.\n---\n```bash\ntrue\n```\n"


class Server6(Server):
    address_family = socket.AF_INET6


@pytest.fixture
def web6(world):
    """Plain and TLS servers at an IPv6 address, which is all that allowed.test resolves to."""
    subprocess.run([*world.wrapper, "ip", "address", "add", IPV6, "dev", "lo", "nodad"], check=True)
    (world.folder / "hosts").write_text(f"{IPV6} allowed.test\n::1 inner.test\n")
    requests = []
    for port, tls in (80, None), (443, world.tls_context()):
        server = world.inside(Server6, ("::", port), Handler)
        vars(server).update(routes={"/in": b"real"}, requests=requests, tls=tls)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        world.servers.append(server)
    return requests


def outcomes(run):
    return [(line["host"], line["action"], line.get("real_ip")) for line in of_kind(run, "http")]


@pytest.mark.parametrize("policy", ["strict", "offline"])
def test_forwarding_over_ipv6(jail, web6, policy):
    run = jail.shell(f"curl -s https://allowed.test/in 'http://[{IPV6}]/in'",
                     "--allow", "allowed.test", "--allow", f"[{IPV6}]:80", policy=policy)
    assert succeeded(run).output == "realreal"
    assert outcomes(run) == [("allowed.test", "forwarded", IPV6), (IPV6, "forwarded", IPV6)]


def test_ipv6_loopback_needs_its_own_allowance(jail, web6):
    refused = jail.shell("curl -s http://inner.test/in 'http://[::1]/in'", policy="open")
    assert outcomes(refused) == [("inner.test", "refused", None)] and web6 == []
    assert jail.shell("curl -s 'http://[::1]/in'", "--allow", "[::1]:80").output == "real"


@pytest.mark.parametrize("allowed", ["allowed.test", PUBLIC_ADDRESS])
def test_name_and_address_are_allowed_apart(jail, allowed):
    server = jail.world.serve_http({"/in": b"real"})
    run = succeeded(jail.shell(f"""curl -s http://allowed.test/in http://{PUBLIC_ADDRESS}/in
        curl -s --resolve allowed.test:80:{PUBLIC_ADDRESS} http://allowed.test/in""",
                               "--allow", allowed))
    assert [action for _, action, _ in outcomes(run)] == \
        (["forwarded", "faked", "faked"] if allowed == "allowed.test"
         else ["faked", "forwarded", "refused"])
    assert [host for _, host, _, _ in server.requests] == [allowed]
    assert {item["name"] for item in run.report["activity"]["addresses"]["items"]} == \
        {f"{host}:80 ({action})" for host, action, _ in outcomes(run)}


def cut_short(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n" + MANIFEST)
    handler.close_connection = True


DOWNLOADS = {
    "/a/SKILL.md": MANIFEST,
    "/moved/SKILL.md": "https://other.test/a/SKILL.md",
    "/plain/SKILL.md": "http://other.test/a/SKILL.md",
    "/file/SKILL.md": "file:///dev/null",
    "/circle/SKILL.md": "https://files.test/circle/SKILL.md",
    "/large/SKILL.md": MANIFEST + b"\n" * (1 << 20),
    "/short/SKILL.md": cut_short,
}


def test_download_follows_a_redirect(jail):
    jail.world.serve_http(DOWNLOADS, port=443, tls=True)
    assert succeeded(jail.run("https://files.test/moved/SKILL.md")).metadata["skill_name"] == "a"


@pytest.mark.parametrize("place, cause", [
    ("files.test/plain", "http"), ("files.test/file", "file"), ("files.test/circle", "redirects"),
    ("files.test/large", "skill_mb"), ("files.test/short", "remaining"), ("files.test/none", "404"),
    (f"{MISNAMED}/a", "certificate"), ("files.test:444/a", "connect")])
def test_failed_download_starts_nothing(jail, place, cause):
    plain = jail.world.serve_http(DOWNLOADS)
    jail.world.serve_http(DOWNLOADS, port=443, tls=True)
    url = f"https://{place}/SKILL.md"
    run = jail.run(url, policy={"limits": {"skill_mb": 1}})
    assert run.status == 2 and run.stderr.count("\n") == 1 and run.stderr.count(url) == 1
    assert cause in run.stderr.replace(url, "")
    assert plain.requests == [] and not run.path.exists()
