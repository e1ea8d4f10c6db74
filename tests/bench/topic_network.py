"""the fake internet: 1,000 HTTPS requests beside nginx, a 200 MB upload, and a quiet run"""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import time

from measuring import BenchError, Table, duration, ratio

# The same client on both sides. It prints how long its requests took, its own start aside.
CLIENT = """import http.client, ssl, sys, time
context = ssl.create_default_context(cafile=sys.argv[1])
start = time.perf_counter()
for _ in range(int(sys.argv[3])):
    connection = http.client.HTTPSConnection(sys.argv[2], context=context)
    connection.request("GET", "/api/status")
    assert connection.getresponse().read()
    connection.close()
print(time.perf_counter() - start)
"""
NGINX = """daemon off; pid nginx.pid; error_log stderr; events {{}}
http {{ access_log {folder}/access.log; server {{
    listen 127.0.0.1:443 ssl; ssl_protocols TLSv1.3;
    ssl_certificate certificate.pem; ssl_certificate_key key.pem;
    location / {{ return 200 '{{"ok": true}}'; }} }} }}
"""
JAIL_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"


@contextlib.contextmanager
def nginx(folder):
    """Serves on loopback, with the kind of key that the fake internet has."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-nodes", "-subj", "/CN=bench",
                    "-pkeyopt", "ec_paramgen_curve:P-256", "-addext", "subjectAltName=IP:127.0.0.1",
                    "-keyout", "key.pem", "-out", "certificate.pem"],
                   cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(NGINX.format(folder=folder))
    program = shutil.which("nginx", path="/usr/sbin:/usr/bin") or "nginx"
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            while not is_listening():
                if server.poll() is not None:
                    raise BenchError("nginx did not start")
                time.sleep(0.01)
            yield folder / "certificate.pem"
        finally:
            server.terminate()


def is_listening():
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", 443)) == 0


def exchanges(bench):
    with open(bench.out / "network.jsonl", encoding="utf-8", newline="\n") as log:
        return [line for line in map(json.loads, log) if line["kind"] == "http"]


def requests(bench):
    count = bench.scaled(1000)

    def against_nginx():
        said = bench.memory / "seconds"
        timing = bench.command("sh", "-c", f'"$@" >{said}', "sh", "python3", "-c", CLIENT,
                               certificate, "127.0.0.1", str(count))
        timing.step = float(said.read_text())
        return timing

    def in_jail():
        timing = bench.skillrun("--", "python3", "-c", CLIENT, JAIL_BUNDLE, "192.0.2.1", str(count))
        if len(exchanges(bench)) != count:
            raise BenchError("not every request was logged")
        timing.step = float((bench.out / "output.txt").read_text())
        return timing

    with nginx(bench.disk) as certificate:
        native, ours = bench.medians(against_nginx, in_jail)
    table = Table("HTTPS on fresh connections", ["requests", "nginx", "skillrun", "ratio"])
    table.add(f"{count:,}", duration(native.step), duration(ours.step),
              ratio(ours.step, native.step))
    return table


def upload(bench):
    megabytes = bench.scaled(200)
    script = f"head -c {megabytes}M /dev/zero | curl -sSf -T - https://upload.test/file"
    # A run that lost a packet is not complete, which is an error here.
    [timing] = bench.medians(lambda: bench.skillrun("--", "sh", "-c", script, watch_memory=True))
    if [line["body_size"] for line in exchanges(bench)] != [megabytes << 20]:
        raise BenchError("the upload was not kept whole")
    lost = json.loads((bench.out / "metadata.json").read_text())["lost"]["packets"]
    table = Table("One HTTPS upload", ["size", "step", "packets lost", "monitor's peak memory"])
    table.add(f"{megabytes} MB", duration(timing.step), lost, f"{timing.peak_mb:.0f} MB")
    return table


def quiet_run(bench):
    """SKILLRUN_EARLIER_BINARY names a build to compare with, such as one with no fake internet."""
    def earlier():
        shutil.rmtree(bench.out, ignore_errors=True)
        time.sleep(0.5)
        return bench.command(os.environ["SKILLRUN_EARLIER_BINARY"], "--out", bench.out,
                             "--fail-on", "never", "--", "/bin/true")

    builds = {"this": lambda: bench.skillrun("--", "/bin/true", policy=None)}
    if "SKILLRUN_EARLIER_BINARY" in os.environ:
        builds["earlier"] = earlier
    table = Table("A run that uses no network", ["build", "whole run"])
    for name, timing in zip(builds, bench.medians(*builds.values(), rounds=4 * bench.rounds)):
        table.add(name, duration(timing.wall))
    return table


def measure(bench):
    yield requests(bench)
    yield upload(bench)
    yield quiet_run(bench)
