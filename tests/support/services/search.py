"""A stand-in for the search services, which the real ddgs talks to.

It is an HTTP proxy on loopback that ends TLS itself and never connects onward.

    with Search(tmp_path) as search:
        search.answer(QUESTION, ("https://a.example/page", "An excerpt."), ...)
        subprocess.run(command, env=os.environ | search.variables)
        assert search.queries == [QUESTION]
"""

import json
import ssl
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from urllib.parse import parse_qs, quote, urlsplit

import trustme

HOSTS = {
    "html.duckduckgo.com": "duckduckgo",
    "search.yahoo.com": "yahoo",
    "www.startpage.com": "startpage",
    "en.wikipedia.org": "wikipedia",
    "grokipedia.com": "grokipedia",
}
ENGINES = ("duckduckgo", "yahoo", "startpage")
_QUERY_FIELDS = ("q", "p", "query", "search")
_ITEMS = {
    "duckduckgo": '<div class="result__body"><h2>{title}</h2>'
    '<a href="//duckduckgo.com/l/?uddg={quoted}&amp;rut=0">{body}</a></div>',
    "yahoo": '<div><div class="compTitle"><a href="https://r.search.yahoo.com/RU={quoted}/RK=2">'
    "<h3>{title}</h3></a></div><div>{body}</div></div>",
    "startpage": '<div class="result css-1"><a href="{url}"><h2>{title}</h2></a>'
    "<p>{body}</p></div>",
}


@dataclass(frozen=True)
class Page:
    url: str
    body: str
    title: str = "A page"


@dataclass(frozen=True)
class Request:
    host: str
    path: str
    query: str | None
    whole: str
    """The request line, headers and body."""


class Search(ThreadingHTTPServer):
    """A query that it has not been told of has no results."""

    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), _Proxy)
        authority, bundle = trustme.CA(), directory / "search-ca.pem"
        authority.cert_pem.write_to_path(bundle)
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(*HOSTS).configure_cert(self.tls)
        self.address = f"127.0.0.1:{self.server_port}"
        # Not SSL_CERT_FILE, which the child process needs for other hosts.
        self.variables = {"DDGS_PROXY": f"http://{self.address}", "PRIMP_CA_BUNDLE": str(bundle)}
        self.closing = Event()
        self.reset()

    def reset(self):
        self.plans, self.requests, self.hosts = {}, [], set()

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def answer(self, query, *pages, backends=ENGINES):
        """Each page is a URL, an excerpt and perhaps a title."""
        self.plans |= {(query, each): [Page(*page) for page in pages] for each in backends}

    def fail(self, query, how=429, backends=None):
        """With an HTTP status, "drop" (the connection) or "hang"."""
        self.plans |= {(query, each): how for each in backends or HOSTS.values()}

    @property
    def queries(self):
        """The different queries that arrived, in order."""
        return list(dict.fromkeys(each.query for each in self.requests if each.query))


class _Quiet(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass


class _Proxy(_Quiet):
    def do_CONNECT(self):
        host = self.path.rpartition(":")[0]
        self.server.hosts.add(host)
        self.send_response(200 if host in HOSTS else 403)
        self.end_headers()
        if host in HOSTS:
            with suppress(OSError), self.server.tls.wrap_socket(self.connection, True) as tunnel:
                _Service(tunnel, self.client_address, self.server)


class _Service(_Quiet):
    def do_GET(self):
        url, host = urlsplit(self.path), self.headers["Host"]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        fields = {name: values[0] for name, values in parse_qs(f"{url.query}&{body}").items()}
        query = next((fields[name] for name in _QUERY_FIELDS if name in fields), None)
        whole = f"{self.requestline}\n{self.headers}{body}"
        self.server.requests.append(Request(host, url.path, query, whole))

        plan = self.server.plans.get((query, HOSTS[host]), [])
        if plan == "hang":
            self.server.closing.wait(120)
        elif isinstance(plan, int):
            self._send(plan, "Go away.")
        elif "titles" in fields:
            self._send(200, self._extract(fields["titles"]))
        elif plan != "drop":
            self._send(200, _results(HOSTS[host], query, plan))

    do_POST = do_GET

    def _extract(self, title):
        plans = [plan for (_, name), plan in self.server.plans.items() if name == "wikipedia"]
        pages = [page for plan in plans if isinstance(plan, list) for page in plan]
        body = next(page.body for page in pages if page.title == title)
        return json.dumps({"query": {"pages": {"1": {"extract": body}}}})

    def _send(self, status, text):
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(text.encode())))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(text.encode())


def _results(backend, query, pages):
    if backend == "wikipedia":
        return json.dumps([query, [p.title for p in pages], [], [p.url for p in pages]])
    if backend == "grokipedia":
        items = [{"title": p.title, "snippet": p.body, "slug": quote(p.title)} for p in pages]
        return json.dumps({"results": items})
    items = (
        _ITEMS[backend].format(
            url=escape(p.url), quoted=quote(p.url, ""), title=escape(p.title), body=escape(p.body)
        )
        for p in pages
    )
    return f"<html><body><main>{''.join(items)}</main></body></html>"
