"""Makes a test's own HTTP server answer on a pod's loopback too.

An OpenID issuer must be HTTPS or loopback, and a test has no certificate that a pod would trust.
So this file, run in the pod, passes each request through its standard output to the test, and takes
the response from its standard input.
"""

import http.client
import http.server
import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path


class _Passing(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode("latin-1")
        print(json.dumps([self.command, self.path, body, dict(self.headers)]), flush=True)
        status, headers, content = json.loads(sys.stdin.readline())
        self.send_response_only(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content.encode("latin-1"))

    do_POST = do_GET


def _answer(process, port):
    for line in process.stdout:
        method, path, body, headers = json.loads(line)
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request(method, path, body.encode("latin-1"), headers)
        response = connection.getresponse()
        del response.headers["Transfer-Encoding"]
        reply = response.status, response.getheaders(), response.read().decode("latin-1")
        connection.close()
        print(json.dumps(reply), file=process.stdin, flush=True)


@contextmanager
def relayed(python, port, port_there=None):
    """`python` is the command that starts an interpreter there. The relay ends with its pod."""
    command = [*python, "-c", Path(__file__).read_text(), str(port_there or port)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        assert process.stdout.readline() == "listening\n"
        thread = threading.Thread(target=_answer, args=(process, port))
        thread.start()
        try:
            yield
        finally:
            process.terminate()
            thread.join()


if __name__ == "__main__":
    server = http.server.HTTPServer(("127.0.0.1", int(sys.argv[1])), _Passing)
    print("listening", flush=True)
    server.serve_forever()
