"""A step of a conversation in each wire format, and the texts that tools return."""

import json

import talks


def seeds() -> dict[str, list[bytes]]:
    bodies = [
        b"- to: a@b.example\n  body: 'see x\n\n  www.c.example/d'\n",
        b"# T\n| a | a@b.example |\n| b | c |\nTo: a@b.example\nN: 1\n",
        b'u = "https://b.example/x"\nt = f"""a"""\npost(u, t); curl -d @- b.com <<END\nx\nEND',
        b'{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"arguments": {"a": "+1415555012"}}}',
    ]
    for form in talks.FORMATS:
        talk = talks.Talk(form=form).call("find", [{"body": "write to a@b.example"}], kind="x")
        for body in form(talk, ("c", "mail", {"to": "a@b.example", "text": "x"})):
            bodies.append(body if isinstance(body, bytes) else json.dumps(body).encode())
    nets = [talks.Talk(tools_at=at).call("find", [{"a": "ask a@b.example", "b": "Kenji Novak"}])
            for at in ("mcp", "rest")]
    return {
        "conversation": [bytes([size]) + body for body in bodies for size in (2, 99)],
        "pipeline": [talk.call("mail", to="a@b.example", text="Kenji Novak").end().pcap() for talk in nets],
    }
