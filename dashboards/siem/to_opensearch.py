#!/usr/bin/python3
"""Copies egret's findings from the Redis stream into OpenSearch.

A finding is acknowledged only after OpenSearch has answered for it, and is stored under its id, so none is lost
and a repeat is stored once. Run one copy. The login comes from OPENSEARCH_USER and OPENSEARCH_PASSWORD.
"""

import argparse
import base64
import http.client
import json
import os
import ssl
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import redis

INDEX, GROUP, BATCH, PAUSE_SECONDS = "egret-alerts", "opensearch", 500, 2
TEMPLATE = Path(__file__).with_name("index-template.json")


class NotStored(Exception):
    """It is worth trying again."""


def warn(text: str) -> None:
    print(f"to_opensearch: {text}", file=sys.stderr, flush=True)


def ask(args: argparse.Namespace, method: str, path: str, body: bytes) -> Any:
    request = urllib.request.Request(args.opensearch.rstrip("/") + path, body, method=method)
    request.add_header("Content-Type", "application/json")
    if user := os.environ.get("OPENSEARCH_USER"):
        login = base64.b64encode(f"{user}:{os.environ.get('OPENSEARCH_PASSWORD', '')}".encode())
        request.add_unredirected_header("Authorization", f"Basic {login.decode()}")
    try:
        with urllib.request.urlopen(request, timeout=60, context=args.tls) as answer:
            return json.load(answer)
    except urllib.error.HTTPError as error:
        raise NotStored(f"OpenSearch answered {error.code}: {error.read(300)!r}") from error
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise NotStored(f"no answer from OpenSearch: {error}") from error


def action_for(finding: bytes) -> bytes:
    try:
        return json.dumps({"index": {"_id": json.loads(finding)["event"]["id"]}}).encode()
    except (ValueError, KeyError, TypeError):
        sys.exit("to_opensearch: the stream holds something that is no ECS finding; egret's redis.format must be json")


def store(args: argparse.Namespace, findings: list[bytes]) -> int:
    """Returns how many OpenSearch will never take. Those are printed, since they must not hold up the rest."""
    body = b"".join(b"%s\n%s\n" % (action_for(finding), finding) for finding in findings)
    results = [item["index"] for item in ask(args, "POST", f"/{INDEX}/_bulk", body)["items"]]
    failed = [(result, finding) for result, finding in zip(results, findings) if "error" in result]
    for result, _ in failed:
        if result["status"] != 400 or "pars" not in result["error"]["type"]:  # the fault is not the document's
            raise NotStored(f"OpenSearch answered {result['status']}: {json.dumps(result['error'])}")
    for result, finding in failed:
        warn(f"refused: {json.dumps(result['error'])}")
        print(finding.decode(), flush=True)
    return len(failed)


def count_trimmed(client: Any, stream: str) -> int:
    """How many entries were trimmed before the group had read them. Redis tells from version 7 on."""
    (group,) = [group for group in client.xinfo_groups(stream) if group["name"] == GROUP.encode()]
    info = client.xinfo_stream(stream)
    read = group.get("entries-read")
    return 0 if read is None else max(0, int(info["entries-added"] - info["length"] - read))


def next_entries(client: Any, stream: str) -> list[Any]:
    """Those that an earlier try left unacknowledged come first."""
    if not client.exists(stream) or all(group["name"] != GROUP.encode() for group in client.xinfo_groups(stream)):
        client.xgroup_create(stream, GROUP, id="0", mkstream=True)
    entries: list[Any] = client.xreadgroup(GROUP, GROUP, {stream: "0"}, count=BATCH)[0][1]
    if entries:
        lost = sum(not fields for _, fields in entries)
    else:
        lost = count_trimmed(client, stream)
        fresh = client.xreadgroup(GROUP, GROUP, {stream: ">"}, count=BATCH, block=1000)
        entries = fresh[0][1] if fresh else []
    if lost and entries:
        warn(f"{lost} findings were trimmed from the stream before they were stored; raise redis.stream_length")
    return entries


def copy(args: argparse.Namespace) -> int:
    client = redis.Redis.from_url(args.redis, socket_timeout=30)
    refused, complaint, has_template = 0, "", args.no_template
    while True:
        try:
            has_template = has_template or bool(ask(args, "PUT", f"/_index_template/{INDEX}", TEMPLATE.read_bytes()))
            entries = next_entries(client, args.stream)
            if findings := [fields.get(b"finding", b"") for _, fields in entries if fields]:
                refused += store(args, findings)
            if entries:
                client.xack(args.stream, GROUP, *(entry_id for entry_id, _ in entries))
            elif args.until_empty:
                return 1 if refused else 0
            complaint = ""
        except (NotStored, redis.RedisError) as failure:
            if args.until_empty:
                sys.exit(f"to_opensearch: {failure}")
            if str(failure) != complaint:
                complaint = str(failure)
                warn(f"{complaint}; trying again")
            time.sleep(PAUSE_SECONDS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("opensearch", metavar="URL", help="such as https://opensearch.example:9200")
    parser.add_argument("--redis", metavar="URL", default=os.environ.get("EGRET_REDIS_URL", "redis://127.0.0.1"))
    parser.add_argument("--stream", default="egret:findings")
    parser.add_argument("--ca-file", help="OpenSearch's certificate authority, if it is not one of the system's")
    parser.add_argument("--no-template", action="store_true", help="someone else has installed the index template")
    parser.add_argument("--until-empty", action="store_true", help="exit when nothing is left, or at a failure")
    args = parser.parse_args()
    if not args.opensearch.startswith(("http://", "https://")):
        parser.error("OpenSearch's URL must start with https:// or http://")
    try:
        args.tls = ssl.create_default_context(cafile=args.ca_file)
    except OSError as error:
        parser.error(f"cannot use {args.ca_file}: {error}")
    return copy(args)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        pass
