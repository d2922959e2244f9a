"""A guest book: POST a line to add it, GET to read them all. It exits if the database is not there."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from database import query


class GuestBook(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = "".join(f"{line}\n" for line in query("SELECT line FROM guests ORDER BY id")).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        line = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        query("INSERT INTO guests (line) VALUES (:'line')", line=line)
        self.do_GET()


query("CREATE TABLE IF NOT EXISTS guests (id serial PRIMARY KEY, line text)")
ThreadingHTTPServer(("127.0.0.1", 8000), GuestBook).serve_forever()
