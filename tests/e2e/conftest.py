import itertools
import os
import shutil
import subprocess

import pytest
import redis

import image
import kubernetes
import lab
import support
from servers import Servers


@pytest.fixture
def write(tmp_path):
    numbers = itertools.count()

    def write_file(content, name=None):
        path = tmp_path / (name or f"file-{next(numbers)}")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write_file


@pytest.fixture
def analyse(write):
    def analyse_capture(capture, *args, config="", base=support.CONFIG, **options):
        data = capture if isinstance(capture, bytes) else capture.pcap()
        return support.run("-c", write(base + config), "-r", write(data), *args, **options)

    return analyse_capture


@pytest.fixture
def start(tmp_path):
    started = []

    def start_egret(*args, **options):
        started.append(support.Running(tmp_path / f"egret-{len(started)}", args, **options))
        return started[-1]

    yield start_egret
    for running in started:
        running.process.kill()
        running.process.wait()


class RedisServer:
    """It keeps its data over a restart, as one with appendfsync always does."""

    def __init__(self, folder):
        self.folder, self.port, self.process = folder, support.free_port(), None
        self.url, self.socket = f"redis://127.0.0.1:{self.port}", folder / "s"
        self.client = redis.Redis(port=self.port)

    def start(self):
        self.process = subprocess.Popen(
            [
                "redis-server",
                "--port",
                str(self.port),
                "--bind",
                "127.0.0.1",
                "--dir",
                self.folder,
                "--save",
                "",
                "--unixsocket",
                self.socket,
                "--appendonly",
                "yes",
                "--appendfsync",
                "always",
            ],
            stdout=subprocess.DEVNULL,
        )
        support.wait_for(self.answers)

    def answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stream(self, key="egret:findings"):
        return [fields[b"finding"].decode() for _, fields in self.client.xrange(key)]


@pytest.fixture
def server(tmp_path_factory):
    started = RedisServer(tmp_path_factory.mktemp("redis"))
    started.start()
    yield started
    started.kill()


@pytest.fixture
def servers(tmp_path_factory):
    made = Servers(tmp_path_factory)
    yield made
    made.close()


@pytest.fixture
def hosts():
    if os.geteuid() != 0 or subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode:
        pytest.skip("network namespaces need root")
    made = lab.Hosts()
    yield made
    made.close()


@pytest.fixture
def tree(hosts):
    made = kubernetes.Tree()
    yield made
    made.close()


@pytest.fixture
def node(hosts, tree):
    return kubernetes.Node(hosts, tree)


@pytest.fixture
def cluster(node, tmp_path_factory):
    assert kubernetes.TOOLS.exists(), "run ./dev test-heavy"
    return kubernetes.Cluster(node.host, tmp_path_factory.mktemp("cluster"))


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    assert image.BASE.exists(), "run ./dev test-heavy"
    folder = tmp_path_factory.mktemp("image")
    yield image.Image(folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def debian(built):
    """The image's files with systemd and a client."""
    return built.unpack("systemd", "curl", "procps")
