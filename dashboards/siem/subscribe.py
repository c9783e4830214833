#!/usr/bin/python3
"""Prints egret's findings from the Redis stream, as one member of a consumer group.

Members share the findings between them. Each is acknowledged after it is printed, and those of a
member that died are taken over, so every finding is handled at least once.
"""

import argparse
import os
import socket
import sys
from typing import Any, Iterator

import redis

BATCH = 100


def join(client: Any, stream: str, group: str) -> None:
    try:
        client.xgroup_create(stream, group, id="0", mkstream=True)
    except redis.ResponseError as error:
        if not str(error).startswith("BUSYGROUP"):
            raise


def batches(client: Any, args: argparse.Namespace) -> Iterator[list[Any]]:
    while True:
        abandoned = client.xautoclaim(args.stream, args.group, args.consumer, int(args.take_over * 1000), count=BATCH)
        if abandoned[1]:
            yield abandoned[1]
            continue
        fresh = client.xreadgroup(args.group, args.consumer, {args.stream: ">"}, count=BATCH, block=1000)
        if fresh:
            yield fresh[0][1]
        elif args.until_empty:
            return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default=os.environ.get("EGRET_REDIS_URL", "redis://127.0.0.1"))
    parser.add_argument("--stream", default="egret:findings")
    parser.add_argument("--group", default="siem")
    parser.add_argument("--consumer", default=socket.gethostname())
    parser.add_argument("--take-over", type=float, default=60, metavar="SECONDS", help="from a silent member")
    parser.add_argument("--until-empty", action="store_true", help="exit when nothing is left")
    args = parser.parse_args()
    client = redis.Redis.from_url(args.url)
    join(client, args.stream, args.group)
    for batch in batches(client, args):
        for entry_id, fields in batch:
            if fields:  # an entry that was trimmed from the stream has none
                print(fields[b"finding"].decode(), flush=True)
            if entry_id:
                client.xack(args.stream, args.group, entry_id)


if __name__ == "__main__":
    try:
        main()
    except redis.RedisError as failure:
        sys.exit(f"subscribe: {failure}")
    except KeyboardInterrupt:
        pass
