"""Following data between processes, from the events alone."""

import pytest

from tracing import having, the

pytestmark = pytest.mark.modes("ebpf", "rootless")


def reached(events, source):
    """The objects that bytes of the file SOURCE can have got to, in one pass over the log."""
    objects = {event["obj"] for event in having(events, kind="open", path=source, errno=None)}
    processes = set()
    for event in events:
        if event["kind"] in ("read", "copy") and event.get("obj") in objects:
            processes.add(event["pid"])
        if event["kind"] in ("write", "copy") and event["pid"] in processes:
            target = event.get("to", event)
            objects.add(target.get("peer_obj") or target.get("obj"))
    return objects


def flows(events, source, sink):
    return having(events, kind="open", path=sink)[0]["obj"] in reached(events, source)


def test_a_read_is_repeated_only_after_a_write(skillrun):
    events = skillrun.python("""if 1:
        import os
        fd = os.open("/tmp/f", os.O_RDWR | os.O_CREAT)
        for text in (b"abc", b"xyz"):
            os.pwrite(fd, text, 0)
            for _ in range(100):
                os.pread(fd, 1, 0)
        if os.fork() == 0:
            os.pread(fd, 1, 0)
        else:
            os.wait()
    """).events
    kinds = [event["kind"] for event in having(events, path="/tmp/f")]
    # A write to something else may rarely share a slot with this file, and cost one more line.
    assert kinds[:3] == ["open", "write", "read"] and kinds[-1] == "read"
    assert kinds.count("write") == 2 and 3 <= kinds.count("read") < 10


def test_a_write_through_a_mapping_makes_every_read_count(skillrun):
    events = skillrun.python("""if 1:
        import mmap, os
        fd = os.open("/tmp/f", os.O_RDWR | os.O_CREAT)
        os.write(fd, b"a")
        memory = mmap.mmap(fd, 1)
        for memory[0] in b"xyz":
            os.pread(fd, 1, 0)
    """).events
    assert len(having(events, call="pread64", path="/tmp/f")) == 3


# The reader has passed the bytes on before the writer, which needs more room, can return.
OVERTAKE = """if 1:
    import os, socket, time
    inbox, outbox = {channel}
    os.write(outbox, b"x")
    os.read(inbox, 1)
    if os.fork() == 0:
        os.write(outbox, open("/etc/passwd", "rb").read().ljust(1 << 20))
        os._exit(0)
    os.close(outbox)
    os.write(os.open("/tmp/sink", os.O_WRONLY | os.O_CREAT), os.read(inbox, 9))
    time.sleep({pause})
    while os.read(inbox, 1 << 20):
        pass
"""


@pytest.mark.parametrize("channel", ["os.pipe()", "(s.detach() for s in socket.socketpair())"])
def test_a_write_comes_before_the_read_that_overtook_it(skillrun, channel):
    events = skillrun.python(OVERTAKE.format(channel=channel, pause=0)).events
    assert flows(events, "/etc/passwd", "/tmp/sink") and not having(events, early=True)


def test_a_read_whose_write_stays_blocked_is_flagged(skillrun):
    events = skillrun.python(OVERTAKE.format(channel="os.pipe()", pause=0.7)).events
    read = the(events, kind="read", early=True, ret=9)
    assert the(events, kind="write", obj=read["obj"], ret=1 << 20)["seq"] > read["seq"]


def test_pipelines_are_followed_however_they_are_scheduled(skillrun):
    events = skillrun.shell("for i in {1..20}; do echo $i >/tmp/in$i; done; for i in {1..20}; do "
                            "cat /tmp/in$i | base64 | rev | cat >/tmp/out$i & done; wait").events
    for number in range(1, 21):
        assert flows(events, f"/tmp/in{number}", f"/tmp/out{number}")
    assert not flows(events, "/tmp/in1", "/tmp/out2")


def test_unix_sockets_know_their_peers_and_are_never_confused(skillrun):
    events = skillrun.python("""if 1:
        import os, socket
        os.chdir("/tmp")
        server = socket.socket(socket.AF_UNIX)
        server.bind("stream")
        server.listen()
        for _ in range(20):
            with socket.socket(socket.AF_UNIX) as client:
                client.connect("stream")
                client.send(b"before accept")
            with server.accept()[0] as accepted:
                accepted.recv(99)
        box = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        box.bind("\\0box")
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"by name", "\\0box")
        box.recv(99)
    """).events
    writes, reads = (having(events, kind=kind, type="unix") for kind in ("write", "read"))
    assert [write["peer_obj"] for write in writes] == [read["obj"] for read in reads]
    assert len({read["obj"] for read in reads}) == 21
    assert len(having(events, kind="connect", path="/tmp/stream")) == 20
    assert writes[-1]["path"] == "@box"


def test_both_ends_of_an_inet_socket_are_on_every_line(skillrun):
    run = skillrun.python("""if 1:
        import os, socket
        server = socket.create_server(("127.0.0.1", 8001))
        client = socket.create_connection(("127.0.0.1", 8001))
        datagrams = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
        if os.fork() == 0:
            client.sendto(b"inherited", ("127.0.0.9", 9))
            datagrams.sendto(b"last words", ("::ffff:127.0.0.1", 8002))
            os._exit(0)
        os.wait()
        server.accept()[0].recv(99)
        print(client.getsockname()[1], datagrams.getsockname()[1])
        socket.socket().connect_ex(("127.0.0.1", 8003))
    """)
    events = run.events
    tcp_port, udp_port = map(int, run.output.split())
    ends = {"type": "tcp", "local_ip": "127.0.0.1", "local_port": tcp_port, "port": 8001}
    assert the(events, kind="connect", **ends)["pid"] != the(events, kind="write", **ends)["pid"]
    assert the(events, kind="read", type="tcp", local_port=8001)["port"] == tcp_port
    assert the(events, kind="write", ip="127.0.0.1", port=8002)["local_port"] == udp_port
    assert the(events, kind="connect", port=8003, errno="ECONNREFUSED")["local_port"] > 0
