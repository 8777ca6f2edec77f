"""Runs Debian's icecast2 on the loopback."""

import os
import signal
import socket
import subprocess
import time
from pathlib import Path

PASSWORD = "source-secret"
CONFIG = """<icecast>
  <limits><clients>300</clients><sources>8</sources><source-timeout>60</source-timeout></limits>
  <authentication><source-password>{password}</source-password></authentication>
  <hostname>127.0.0.1</hostname>
  <listen-socket><port>{port}</port><bind-address>127.0.0.1</bind-address></listen-socket>
  <paths>
    <logdir>/tmp</logdir>
    <webroot>/usr/share/icecast2/web</webroot><adminroot>/usr/share/icecast2/admin</adminroot>
  </paths>
  <logging><accesslog>-</accesslog><errorlog>-</errorlog></logging>
  <security>{security}</security>
</icecast>
"""
# Icecast refuses to run as root.
CHANGE_OWNER = "<changeowner><user>nobody</user><group>nogroup</group></changeowner>"


def find_free_port(socket_type=socket.SOCK_STREAM):
    with socket.socket(socket.AF_INET, socket_type) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(get_result, timeout_seconds=30):
    """Returns the first true result of `get_result`."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := get_result()):
        assert time.monotonic() < deadline, f"no result within {timeout_seconds} s"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class LoopbackServer:
    """A context manager. A subclass has `port`, start_server() and kill_server()."""

    def __enter__(self):
        self.start_server()
        return self

    def __exit__(self, *_):
        self.kill_server()

    def get_url(self, path):
        return f"http://127.0.0.1:{self.port}/{path}"


class IcecastServer(LoopbackServer):
    """The server has Icecast's default burst, 64 KiB."""

    def __init__(self):
        self.port = find_free_port()
        self.config_path = Path(f"icecast-{self.port}.xml")
        security = CHANGE_OWNER if os.geteuid() == 0 else ""
        self.config_path.write_text(
            CONFIG.format(password=PASSWORD, port=self.port, security=security)
        )

    def start_server(self):
        self.process = subprocess.Popen(
            ["icecast2", "-c", self.config_path],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: is_listening(self.port))

    def kill_server(self):
        self.process.kill()
        self.process.wait()

    def set_stalled(self, is_stalled):
        self.process.send_signal(signal.SIGSTOP if is_stalled else signal.SIGCONT)
