#!/usr/bin/python3
"""Prints egret's findings from the Redis stream, as one member of a consumer group.

Members share the findings between them. Each is acknowledged after it is printed, and those of a
member that died are taken over, so every finding is handled at least once: drop repeats by their id.
It waits for a Redis that is away, and says on standard error what was trimmed before it was handled.
"""

import argparse
import os
import socket
import sys
import time
from typing import Any

import redis

BATCH = 100
# Redis is starting, busy or full, or is no longer the primary.
PASSING_ERRORS = ("LOADING", "BUSY ", "MASTERDOWN", "READONLY", "MISCONF", "'maxmemory'", "instance state changed")
LOST_GROUP_ERRORS = ("NOGROUP", "no such key", "no longer exists")


def say(text: str) -> None:
    print(f"subscribe: {text}", file=sys.stderr, flush=True)


def position(entry_id: bytes) -> tuple[int, ...]:
    return tuple(map(int, entry_id.split(b"-")))


def count_trimmed(stream: dict[str, Any], group: dict[str, Any]) -> int:
    """How many entries left the stream before the group reached them.

    Redis's count of what a group has read can fall behind, so this is an upper bound. Redis 6 keeps
    no such counts.
    """
    reached = position(group["last-delivered-id"])
    if reached >= position(stream["first-entry"][0] if stream["length"] else stream["last-generated-id"]):
        return 0
    return max(0, int(stream.get("entries-added", 0) - stream["length"] - (group.get("entries-read") or 0)))


class Member:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.client: Any = redis.Redis.from_url(args.url, socket_timeout=10)  # for connecting too
        self.has_joined = False
        self.trouble = ""
        self.last_printed = b""
        self.last_gap = (b"", 0)

    def handle(self, entries: list[Any]) -> None:
        self.note_trimmed_pending(sum(not fields for _, fields in entries))
        for entry_id, fields in entries:
            # The last one comes again if the connection broke before it was acknowledged.
            if fields and b"finding" in fields and entry_id != self.last_printed:
                sys.stdout.buffer.write(fields[b"finding"] + b"\n")
                sys.stdout.buffer.flush()
                self.last_printed = entry_id
            if entry_id:
                self.client.xack(self.args.stream, self.args.group, entry_id)

    def note_trimmed_pending(self, count: int) -> None:
        if count:
            say(f"{count} findings were trimmed before they were acknowledged; raise redis.stream_length")

    def join(self) -> None:
        """A new group starts at the beginning, since nothing tells what the other members had handled."""
        try:
            self.client.xgroup_create(self.args.stream, self.args.group, id="0", mkstream=True)
            if self.has_joined:
                say(f"the group {self.args.group} was lost; reading the stream from its start")
        except redis.ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise
        self.has_joined = True
        if self.trouble:
            say("Redis works again")
            self.trouble = ""

    def finish_own(self) -> None:
        """Handles what this member was given before it, or its connection, last ended."""
        args = self.args
        while entries := self.client.xreadgroup(args.group, args.consumer, {args.stream: "0"}, count=BATCH)[0][1]:
            self.handle(entries)

    def take_over(self) -> None:
        """One call looks at only part of what is pending, and may find nothing although there is more."""
        args, cursor = self.args, b"0-0"
        while True:
            cursor, entries, *trimmed = self.client.xautoclaim(
                args.stream, args.group, args.consumer, int(args.take_over * 1000), start_id=cursor, count=BATCH
            )
            self.note_trimmed_pending(len(trimmed[0]) if trimmed else 0)
            self.handle(entries)
            if cursor == b"0-0":
                return

    def read_new(self) -> bool:
        """The look at the stream and the read are one transaction, so that no trim falls between them."""
        args, together = self.args, self.client.pipeline()
        together.xinfo_stream(args.stream).xinfo_groups(args.stream)
        together.xreadgroup(args.group, args.consumer, {args.stream: ">"}, count=BATCH)
        stream, groups, fresh = together.execute()
        (group,) = [each for each in groups if each["name"] == args.group.encode()]
        gap = group["last-delivered-id"], count_trimmed(stream, group)
        if gap[1] and gap != self.last_gap:
            say(f"up to {gap[1]} findings were trimmed before they were read; raise redis.stream_length")
        self.last_gap = gap
        if fresh:
            self.handle(fresh[0][1])
        elif not args.until_empty:
            self.client.xread({args.stream: group["last-delivered-id"]}, count=1, block=1000)  # only to wait
        return bool(fresh)

    def follow(self) -> None:
        self.join()
        self.finish_own()
        while True:
            self.take_over()
            if not self.read_new() and self.args.until_empty:
                return

    def may_outlast(self, error: Exception) -> bool:
        if isinstance(error, redis.AuthenticationError) or (self.args.until_empty and not self.has_joined):
            return False
        passing = (redis.ConnectionError, redis.TimeoutError, redis.ReadOnlyError)
        return isinstance(error, passing) or any(word in str(error) for word in PASSING_ERRORS)

    def run(self) -> None:
        while True:
            try:
                self.follow()
                return
            except redis.RedisError as error:
                if any(word in str(error) for word in LOST_GROUP_ERRORS):
                    continue
                if not self.may_outlast(error):
                    raise
                if str(error) != self.trouble:
                    say(f"waiting for Redis: {error}")
                self.trouble = str(error)
                self.client.connection_pool.disconnect()  # the name may lead to a new primary by now
                time.sleep(0.5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default=os.environ.get("EGRET_REDIS_URL", "redis://127.0.0.1"))
    parser.add_argument("--stream", default="egret:findings")
    parser.add_argument("--group", default="siem")
    parser.add_argument("--consumer", default=socket.gethostname())
    parser.add_argument("--take-over", type=float, default=60, metavar="SECONDS", help="from a silent member")
    parser.add_argument("--until-empty", action="store_true", help="exit when nothing is left")
    Member(parser.parse_args()).run()


if __name__ == "__main__":
    try:
        main()
    except (redis.RedisError, ValueError, BrokenPipeError) as failure:
        sys.exit(f"subscribe: {failure}")
    except KeyboardInterrupt:
        pass
