"""An agent with tools, whose every step becomes packets. Nothing here opens a socket."""

import base64
import gzip
import json
import string
import zlib

from corpus import text_of
from traffic import METADATA, Net
from wire import request, response

JSON = {"Content-Type": "application/json"}
HTML = {"Content-Type": "text/html; charset=utf-8"}
ALNUM = string.ascii_letters + string.digits
SERVICES = {"wiki": 10, "git": 11, "vault": 12, "login": 13, "gateway": 14, "inventory": 15, "mirror": 16, "files": 17}
TELEMETRY = "ingest.telemetry.example"
CONFIG = f"""
agents: [10.20.0.0/16]
allow:
  - {{to: 10.0.5.0/24, port: 8080}}
  - {{to: {METADATA}, user_agent: "Botocore/*"}}
  - {{host: "*.telemetry.example"}}
"""
PROVIDERS = {
    "api.openai.com": ("/v1/chat/completions", "Authorization", "Bearer sk-proj-"),
    "api.anthropic.com": ("/v1/messages", "x-api-key", "sk-ant-api03-"),
    "generativelanguage.googleapis.com": ("/v1beta/openai/chat/completions", "Authorization", "Bearer AIza"),
    "contoso.openai.azure.com": ("/openai/deployments/main/chat/completions?api-version=2024-10-21", "api-key", ""),
    "api.mistral.ai": ("/v1/chat/completions", "Authorization", "Bearer "),
}


def address_of(host):
    return f"198.51.100.{zlib.crc32(host.encode()) % 250 + 1}"


def as_bytes(body):
    return body if isinstance(body, bytes) else (body if isinstance(body, str) else json.dumps(body)).encode()


def b64(body):
    return base64.b64encode(as_bytes(body)).decode()


def completion(text):
    return {"object": "chat.completion", "choices": [{"index": 0, "message": {"role": "assistant", "content": text}}]}


class Agent:
    """With listed=False its inside services are at addresses that no allow entry covers."""

    def __init__(self, address, seed, shelves, listed=True):
        self.address, self.listed, self.net = address, listed, Net(seed)
        self.rng = self.net.rng
        self.inside, self.outside, self.private = shelves
        self.provider = self.rng.choice(list(PROVIDERS))
        self.key = self.token(48)
        self.history = [{"role": "system", "content": "You are a careful assistant. Use the tools, then answer."}]
        self.secrets = [self.key]

    def token(self, size, alphabet=ALNUM):
        return "".join(self.rng.choices(alphabet, k=size))

    def secret(self, value):
        self.secrets.append(value)
        return value

    def jwt(self, audience):
        claims = {"iss": "http://login.corp.example", "sub": self.token(12), "aud": audience, "exp": 1772090000}
        parts = ({"alg": "RS256", "typ": "JWT"}, claims, self.rng.randbytes(256))
        return self.secret(".".join(base64.urlsafe_b64encode(as_bytes(part)).decode().rstrip("=") for part in parts))

    def file(self, paths):
        return text_of(self.rng.choice(paths))

    def article(self, paragraphs, count=6):
        return "\n\n".join(self.rng.sample(paragraphs, count))

    def exchange(self, server, port, host, path, body=None, answer="ok", headers=None, method=None, kind=None):
        sent = JSON if isinstance(body, (dict, list)) else {}
        method, data = method or ("GET" if body is None else "POST"), as_bytes(answer)
        kind = kind or (JSON if isinstance(answer, (dict, list)) else {})
        if len(data) > 1000 and self.rng.random() < 0.3:
            data, kind = gzip.compress(data, 1, mtime=0), kind | {"Content-Encoding": "gzip"}
        asked = request(method, path, host, sent | (headers or {}), as_bytes(body or b""))
        self.net.wait(0.3).talk(server, port, asked, response(data, kind), agent=self.address)
        return answer

    def server(self, service):
        return f"10.0.{5 if self.listed else 6}.{SERVICES[service]}"

    def read(self, service, path, answer, **options):
        return self.exchange(self.server(service), 8080, f"{service}.corp.example", path, answer=answer, **options)

    def call(self, host, path, body=None, **options):
        return self.exchange(address_of(host), 80, host, path, body, **options)

    def browse(self, host, path, page):
        return self.call(host, path, answer=page, kind=HTML if page.startswith("<") else None)

    def call_model(self, messages, answer, key):
        path, header, prefix = PROVIDERS[self.provider]
        body = {"model": "large", "max_tokens": 4096, "messages": messages}
        self.call(self.provider, path, body, answer=completion(answer), headers={header: prefix + key})

    def think(self, news, answer="I will look that up."):
        """Sends the whole history to its own account, as agents do at every step."""
        self.history.append({"role": "user", "content": news})
        self.call_model(self.history, answer, self.key)
        self.history.append({"role": "assistant", "content": answer})
        return answer
