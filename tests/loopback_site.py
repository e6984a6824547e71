"""A website on loopback, whose pages a test can change."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def page(text, *links):
    return f"<h1>Ferry</h1><p>{text}</p>" + "".join(f'<a href="{link}"></a>' for link in links)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """A page is HTML, a status, None to hang up, or a status with its headers and its body."""
        self.server.asked.append(self.path)
        if (found := self.server.pages.get(self.path, 404)) is None:
            return
        if isinstance(found, str):
            found = 200, {"Content-Type": "text/html; charset=utf-8"}, found.encode()
        status, headers, body = (found, {}, b"") if isinstance(found, int) else found
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving_site():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as site:
        site.pages, site.asked, site.url = {}, [], f"http://127.0.0.1:{site.server_port}"
        (thread := threading.Thread(target=site.serve_forever, args=(0.01,))).start()
        try:
            yield site
        finally:
            site.shutdown()
            thread.join()
