"""Object stores on loopback, each with just its own replies to the requests that a lock makes."""

import email
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, unquote, urlsplit

DATE = "Thu, 01 Jan 2026 00:00:00 GMT"


class Store(ThreadingHTTPServer):
    """`objects` maps a name to its content and version. `troubles` meet the next writes in turn.

    A trouble is called with the write, a function that gives its reply, and gives the real reply.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.objects, self.troubles = {}, []
        self.turn, self._versions, self._requests = threading.Lock(), count(1), count()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def put(self, name, content):
        self.objects[name] = content, str(next(self._versions))

    def version(self, name):
        return self.objects.get(name, (None, None))[1]

    def reply(self, method, path, query, headers, body):
        name = path.rpartition("/")[2]
        if next(self._requests) > 200:  # a client that would go round for ever fails instead
            return xml_error(403, "AccessDenied")
        if method in ("PUT", "POST"):
            trouble = self.troubles.pop(0) if self.troubles else lambda write: write()
            return trouble(lambda: self.write(name, query, headers, body))
        if query.keys() & {"prefix", "comp"}:
            return 200, {"Content-Type": "application/xml"}, self.EMPTY_LISTING
        if name not in self.objects:
            return self.missing()
        if method == "DELETE":
            del self.objects[name]
            return self.DELETED, {}, b""
        return self.read(name, query)


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def answer(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        request = self.command, unquote(url.path), dict(parse_qsl(url.query)), self.headers, body
        with self.server.turn:
            status, headers, content = self.server.reply(*request)
        self.send_response(status)
        for header in (headers | {"Content-Length": len(content), "Connection": "close"}).items():
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer

    def log_message(self, *_):
        pass


def xml_error(status, code, more=""):
    content = f"<Error><Code>{code}</Code><Message>{code}</Message>{more}</Error>"
    return status, {"x-ms-error-code": code, "Content-Type": "application/xml"}, content.encode()


class Amazon(Store):
    PROTOCOL, DELETED, EMPTY_LISTING = "s3", 204, b"<ListBucketResult></ListBucketResult>"

    def options(self):
        keys = {"key": "made-up-key", "secret": "made-up-secret"}
        return keys | {"endpoint_url": self.url, "client_kwargs": {"region_name": "us-east-1"}}

    def missing(self):
        return xml_error(404, "NoSuchKey")

    def failed(self, condition):
        return xml_error(412, "PreconditionFailed", f"<Condition>{condition}</Condition>")

    def matches(self, etag, version):
        return etag.strip('"') == version

    def read(self, name, query):
        content, version = self.objects[name]
        return 200, {"ETag": f'"{version}"'}, content

    def write(self, name, query, headers, body):
        if headers["If-None-Match"] and name in self.objects:
            return self.failed("If-None-Match")
        if headers["If-Match"] and name not in self.objects:
            return self.missing()
        if headers["If-Match"] and not self.matches(headers["If-Match"], self.version(name)):
            return self.failed("If-Match")
        self.put(name, body)
        return 200, {"ETag": f'"{self.version(name)}"'}, b""


class Strict(Amazon):
    """Takes an ETag only as HTTP spells it."""

    def matches(self, etag, version):
        return etag == f'"{version}"'


class Minio(Amazon):
    def failed(self, condition):
        return xml_error(412, "PreconditionFailed")


class Ceph(Minio):
    """DigitalOcean's Spaces does the same."""

    def matches(self, etag, version):
        return etag == version


class Google(Store):
    PROTOCOL, DELETED, EMPTY_LISTING = "gs", 204, b"{}"

    def options(self):
        return {"token": "anon", "project": "made-up", "endpoint_url": self.url}

    def missing(self):
        return 404, {}, b""

    def read(self, name, query):
        content, version = self.objects[name]
        details = {"kind": "storage#object", "name": name, "size": str(len(content))}
        details = json.dumps(details | {"generation": version}).encode()
        return 200, {}, content if query.get("alt") == "media" else details

    def write(self, _, query, headers, body):
        if query["uploadType"] == "multipart":
            head = f"Content-Type: {headers['Content-Type']}\n\n".encode()
            details, content = email.message_from_bytes(head + body).get_payload()
            name, body = json.loads(details.get_payload())["name"], content.get_payload().encode()
        else:
            name = query["name"]
        if query.get("ifGenerationMatch") not in (None, self.version(name) or "0"):
            return 412, {}, b'{"error": {"code": 412, "message": "conditionNotMet"}}'
        self.put(name, body)
        return self.read(name, {})


class Azure(Store):
    PROTOCOL, DELETED = "abfs", 202
    EMPTY_LISTING = b"<EnumerationResults><Blobs/><NextMarker/></EnumerationResults>"

    def options(self):
        account = "AccountName=account;AccountKey=bWFkZS11cA=="
        return {"connection_string": f"{account};BlobEndpoint={self.url}/account"}

    def missing(self):
        return xml_error(404, "BlobNotFound")

    def read(self, name, query):
        content, version = self.objects[name]
        headers = {"ETag": f'"{version}"', "Last-Modified": DATE, "x-ms-blob-type": "BlockBlob"}
        whole = f"bytes 0-{len(content) - 1}/{len(content)}"
        return 200, headers | {"Content-Range": whole}, content

    def write(self, name, query, headers, body):
        if headers["If-None-Match"] and name in self.objects:
            return xml_error(409, "BlobAlreadyExists")
        if headers["If-Match"] not in (None, f'"{self.version(name)}"'):
            return xml_error(412, "ConditionNotMet")
        self.put(name, body)
        return 201, {"ETag": f'"{self.version(name)}"', "Last-Modified": DATE}, b""
