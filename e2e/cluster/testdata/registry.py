"""Serves the one image in the OCI layout of the working directory under every name, on loopback."""

import http.server
import json
import pathlib

IMAGE = json.loads(pathlib.Path("index.json").read_text())["manifests"][0]


class Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        digest = self.path.split("/")[-1] if "/blobs/" in self.path else IMAGE["digest"]
        body = pathlib.Path("blobs", *digest.split(":")).read_bytes()
        self.send_response(200)
        self.send_header("Content-Type", IMAGE["mediaType"])
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Docker-Content-Digest", digest)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())


http.server.ThreadingHTTPServer(("127.0.0.1", 5000), Handler).serve_forever()
