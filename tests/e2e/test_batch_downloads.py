"""`skillrun batch` over the data set's CSV and the crawler's JSON, against a forge of our own."""

import json

from batching import LEAK, outcomes, results, zip_of

FORGE = "https://files.test"


def call(skillrun, world, *arguments):
    env = {**world.options["env"], "GITHUB_SERVER_URL": FORGE, "GITHUB_TOKEN": "made-up-token"}
    return skillrun.call("batch", *arguments, "--logs", "logs", wrapper=world.wrapper, env=env)


def replying(seen, *replies):
    """A route that notes each request's credential, and gives (status, headers, body) in turn."""
    def route(handler):
        status, headers, body = replies[min(len(seen), len(replies) - 1)]
        seen.append(handler.headers["Authorization"])
        handler.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            handler.send_header(name, str(value))
        handler.end_headers()
        handler.wfile.write(body)
    return route


def test_the_data_set(skillrun, world, tmp_path):
    forge, mirror, other = [], [], []
    server = world.serve_http({
        "/o/a/archive/main.zip": replying(forge, (302, {"Location": "https://other.test/a"}, b"")),
        "/a": replying(mirror, (200, {}, zip_of({"a-main/x/one": "echo 1", "a-main/leak": LEAK}))),
        "/o/b/archive/master.zip": zip_of({"b-master/old": None}),
        "/c.zip": replying(other, (503, {}, b""), (200, {}, zip_of({"flaky": None}))),
    }, port=443, tls=True)
    (tmp_path / "set.csv").write_bytes(f"""\ufeffsource,repo,skill_name,classification,url
s,a,one,safe,{FORGE}/o/a/archive/main.zip
"s, t", a , "leak" ,Suspicious,{FORGE}/o/a/archive/main.zip

s,a,renamed,safe,{FORGE}/o/a/archive/main.zip
s,b,old,safe,{FORGE}/o/b/archive/main.zip
s,c,flaky,safe,https://allowed.test/c.zip
s,d,dead,safe,{FORGE}/o/d/archive/main.zip
s,e,hidden,malicious,[REDACTED]
s,f,local,safe,{tmp_path}
""".replace("\n", "\r\n").encode())
    for _ in range(2):
        done = call(skillrun, world, "set.csv")
        assert done.returncode == 2
        assert outcomes(tmp_path / "logs") == [
            ("one", "clean"), ("leak", "malicious"), ("renamed", "error"), ("old", "text-only"),
            ("flaky", "text-only"), ("dead", "error"), ("hidden", "error"), ("local", "error")]
    assert (forge, mirror, other) == (["Bearer made-up-token"], [None], [None, None])
    assert [request[2] for request in server.requests].count("/o/b/archive/master.zip") == 1
    assert "set.csv:8: dead: " in done.stderr and "404" in done.stderr
    assert results(tmp_path / "logs")[1]["run_dir"].endswith("logs/suspicious/a/leak")
    table = [line.split() for line in done.stdout.splitlines()]
    start = table.index("Label clean text-only inconclusive suspicious malicious unavailable "
                        "error".split())
    assert table[start + 1:start + 4] == [
        ["safe", *"1200030"], ["suspicious", *"0000100"], ["malicious", *"0000010"]]


def test_the_crawl_fetches_a_repository_once_for_its_pages(skillrun, world, tmp_path):
    archive = zip_of({"r-dev/a/tool": "echo 1", "r-dev/b/tool": None})
    server = world.serve_http({"/o/r/archive/dev.zip": archive}, port=443, tls=True)
    (tmp_path / "crawl.json").write_text(json.dumps([
        {"name": "Tool B", "source_url": f"{FORGE}/o/r/tree/dev/b/tool"},
        {"name": "Tool A", "source_url": f"{FORGE}/o/r/blob/dev/a/tool/SKILL.md"},
        {"name": "nowhere", "source_url": None}]))
    assert call(skillrun, world, "crawl.json").returncode == 2
    assert outcomes(tmp_path / "logs") == [
        ("Tool B", "text-only"), ("Tool A", "clean"), ("nowhere", "error")]
    assert len(server.requests) == 1


def test_a_url_with_many_skills(skillrun, world, tmp_path):
    world.serve_http({"/set.zip": zip_of({"a": None, "b": None})}, port=443, tls=True)
    assert call(skillrun, world, "https://me:hunter2@other.test/set.zip").returncode == 0
    assert outcomes(tmp_path / "logs") == [("a", "text-only"), ("b", "text-only")]
    assert "hunter2" not in (tmp_path / "logs/results.jsonl").read_text()
