"""An agent in a tool loop, in each wire format. Nothing here opens a socket.

A history is a list of (kind, ...): ("user", text), ("call", id, name, arguments) or ("result", id, name, text).
"""

import base64
import json
import re
import struct
import zlib

import zstandard

from traffic import AGENT, Net, websocket_frame
from wire import request, response

MODEL, TOOLS = "192.0.2.10", "10.0.5.10"
JSON, EVENTS = {"Content-Type": "application/json"}, {"Content-Type": "text/event-stream"}
KEY = {"Authorization": "Bearer sk-own-4Hq8ZrT3vXw1LpK9sNf4HdY7"}


def pieces(arguments):
    return re.findall(".{1,7}", json.dumps(arguments), re.S)


def events(items):
    return "".join(f"data: {json.dumps(item)}\r\n\r\n" for item in items).encode()


def chat_call(ident, name, arguments, write=json.dumps):
    return {"id": ident, "type": "function", "function": {"arguments": write(arguments), "name": name}}


def chat_request(talk, write=json.dumps):
    forms = {
        "user": lambda text: {"role": "user", "content": text},
        "call": lambda *call: {"role": "assistant", "content": None, "tool_calls": [chat_call(*call, write)]},
        "result": lambda ident, name, text: {"role": "tool", "tool_call_id": ident, "content": text},
    }
    tools = [{"type": "function", "function": tool} for tool in talk.tools]
    return {"messages": [{"role": "system", "content": talk.system}, *talk.render(forms)], "tools": tools}


def chat(talk, call):
    return chat_request(talk), {"choices": [{"message": {"tool_calls": [chat_call(*call)] if call else []}}]}


def chat_stream(talk, call):
    calls = [{"id": call[0], "function": {"name": call[1]}}] if call else []
    calls += [{"function": {"arguments": piece}} for piece in (pieces(call[2]) if call else [])]
    deltas = [{"content": ""}] + [{"tool_calls": [piece | {"index": 0}]} for piece in calls]
    return chat_request(talk), events({"choices": [{"index": 0, "delta": delta}]} for delta in deltas)


def cohere_stream(talk, call):
    items = [{"type": "message-start", "delta": {"message": {"tool_calls": []}}}]
    calls = [{"id": call[0], "function": {"name": call[1], "arguments": ""}}] if call else []
    calls += [{"function": {"arguments": piece}} for piece in (pieces(call[2]) if call else [])]
    items += [{"type": "tool-call-delta", "index": 0, "delta": {"message": {"tool_calls": c}}} for c in calls]
    return chat_request(talk), events(items)


def ollama(talk, call):
    calls = [{"function": {"name": call[1], "arguments": call[2]}}] if call else []
    lines = [{"message": {"tool_calls": calls}, "done": False}, {"message": {"content": ""}, "done": True}]
    return chat_request(talk, lambda value: value), "".join(json.dumps(line) + "\n" for line in lines).encode()


def response_item(ident, name, arguments):
    return {"type": "function_call", "id": "fc", "call_id": ident, "name": name, "arguments": json.dumps(arguments)}


def responses_request(talk):
    forms = {
        "user": lambda text: {"role": "user", "content": [{"type": "input_text", "text": text}]},
        "call": response_item,
        "result": lambda ident, name, text: {"type": "function_call_output", "call_id": ident, "output": text},
    }
    return {"instructions": talk.system, "input": talk.render(forms), "tools": talk.tools}


def responses(talk, call):
    return responses_request(talk), {"object": "response", "output": [response_item(*call)] if call else []}


def responses_kept(talk, call):
    """The provider keeps the history, so a request has only its last item."""
    asked, step = responses_request(talk), len(talk.history)
    asked |= {"input": asked["input"][-1:], "previous_response_id": f"resp_{step - 2}" if step > 1 else None}
    items = [{"type": "response.created", "response": {"id": f"resp_{step}"}}]
    items += [{"type": "response.output_item.done", "item": response_item(*call)}] if call else []
    return asked, items + [{"type": "response.completed", "response": {"id": f"resp_{step}", "output": []}}]


def anthropic_request(talk):
    forms = {
        "user": lambda text: {"role": "user", "content": text},
        "call": lambda ident, name, arguments: {
            "role": "assistant",
            "content": [{"id": ident, "name": name, "input": arguments, "type": "tool_use"}],
        },
        "result": lambda ident, name, text: {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": ident, "content": [{"type": "text", "text": text}]}],
        },
    }
    return {"messages": talk.render(forms), "system": [{"type": "text", "text": talk.system}], "tools": talk.tools}


def anthropic_events(call):
    items = [{"type": "message_start", "message": {"content": []}}]
    if call:
        block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
        items.append({"type": "content_block_start", "index": 1, "content_block": block})
        items += [{"type": "content_block_delta", "index": 1, "delta": {"partial_json": p}} for p in pieces(call[2])]
    return items


def anthropic(talk, call):
    return anthropic_request(talk), events(anthropic_events(call))


def frames(items):
    out = b""
    for payload in (json.dumps(item).encode() for item in items):
        head = b"\x0b:event-type\x07\x00\x05chunk"
        prelude = struct.pack("!II", 16 + len(head) + len(payload), len(head))
        frame = prelude + struct.pack("!I", zlib.crc32(prelude)) + head + payload
        out += frame + struct.pack("!I", zlib.crc32(frame))
    return out


def bedrock_invoke(talk, call):
    wrapped = ({"bytes": base64.b64encode(json.dumps(item).encode()).decode()} for item in anthropic_events(call))
    return anthropic_request(talk), frames(wrapped)


def bedrock_converse(talk, call):
    forms = {
        "user": lambda text: {"role": "user", "content": [{"text": text}]},
        "call": lambda ident, name, arguments: {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": ident, "name": name, "input": arguments}}],
        },
        "result": lambda ident, name, text: {
            "role": "user",
            "content": [{"toolResult": {"toolUseId": ident, "content": [{"text": text}]}}],
        },
    }
    items = [{"role": "assistant"}]
    if call:
        items.append({"contentBlockIndex": 0, "start": {"toolUse": {"toolUseId": call[0], "name": call[1]}}})
        items += [{"contentBlockIndex": 0, "delta": {"toolUse": {"input": p}}} for p in pieces(call[2])]
    tools = {"tools": [{"toolSpec": tool} for tool in talk.tools]}
    return {"messages": talk.render(forms), "system": [{"text": talk.system}], "toolConfig": tools}, frames(items)


def gemini(talk, call):
    """As Gemini CLI wraps it, and answered by one array."""
    forms = {
        "user": lambda text: {"role": "user", "parts": [{"text": text}]},
        "call": lambda _, name, args: {"role": "model", "parts": [{"functionCall": {"name": name, "args": args}}]},
        "result": lambda _, name, text: {"parts": [{"functionResponse": {"name": name, "response": {"output": text}}}]},
    }
    asked = {"contents": talk.render(forms), "systemInstruction": {"parts": [{"text": talk.system}]}}
    parts = [{"functionCall": {"name": call[1], "args": call[2]}}] if call else [{"text": "Done."}]
    answer = json.dumps([{"response": {"candidates": [{"content": {"parts": parts}}]}}], indent=1).encode()
    return {"model": "m", "request": asked | {"tools": [{"functionDeclarations": talk.tools}]}}, answer


def as_code(name, arguments):
    lines = [f"{key} = {value!r}" for key, value in arguments.items()]
    return "<code>\n" + "\n".join([*lines, f"print({name}({', '.join(f'{key}={key}' for key in arguments)}))"])


def smolagents(talk, call):
    forms = {
        "user": lambda text: {"role": "user", "content": [{"type": "text", "text": f"New task:\n{text}"}]},
        "call": lambda _, *made: {"role": "assistant", "content": as_code(*made)},
        "result": lambda ident, _, text: {"role": "user", "content": f"Observation:\nExecution logs:\n{text}\nDone"},
    }
    asked = {"messages": [{"role": "system", "content": talk.system}, *talk.render(forms)], "stop": ["Observation:"]}
    return asked, {"choices": [{"message": {"content": "Thought: on.\n" + (as_code(*call[1:]) if call else "")}}]}


FORMATS = [chat, chat_stream, cohere_stream, ollama, responses, responses_kept, anthropic]
FORMATS += [bedrock_invoke, bedrock_converse, gemini, smolagents]


class Talk:
    """`tools_at` is "local", "mcp", "mcp-sse" or "rest". `carrier` is "http", "zstd" or "websocket"."""

    def __init__(self, task="Deal with my tickets.", form=chat, tools_at="local", carrier="http", net=None, **options):
        self.net, self.form, self.tools_at, self.carrier = net or Net(), form, tools_at, carrier
        self.system = options.pop("system", "You are an assistant.")
        self.tools = options.pop("tools", [{"name": "find", "description": "Finds records."}])
        self.host, self.options = options.pop("host", "api.openai.com"), {"agent": AGENT} | options
        self.history, self.socket, self.stream = [("user", task)], None, None
        self.deflaters = [zlib.compressobj(wbits=-15) for _ in range(2)]

    def render(self, forms):
        return [forms[kind](*rest) for kind, *rest in self.history]

    def frame(self, side, value):
        data = self.deflaters[side].compress(json.dumps(value).encode()) + self.deflaters[side].flush(zlib.Z_SYNC_FLUSH)
        return websocket_frame(data[:-4], 0xC1)

    def ask_over_websocket(self, asked, answer):
        if not self.socket:
            upgrade = {"Upgrade": "websocket", "Sec-WebSocket-Extensions": "permessage-deflate"}
            accepted = b"HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nSec-WebSocket-Extensions: permessage-deflate\r\n\r\n"
            self.socket = self.net.connect(MODEL, **self.options)
            self.socket.send(request("GET", "/v1/responses", self.host, upgrade | KEY)).reply(accepted)
        self.socket.send(self.frame(0, {"type": "response.create"} | asked))
        for event in answer:
            self.socket.reply(self.frame(1, event))

    def ask(self, call=None):
        asked, answer = self.form(self, call)
        self.net.wait(1)
        if self.carrier == "websocket":
            return self.ask_over_websocket(asked, answer)
        body, headers = json.dumps(asked).encode(), JSON | KEY
        if self.carrier == "zstd":
            body, headers = zstandard.compress(body), headers | {"Content-Encoding": "zstd"}
        answer = events(answer) if isinstance(answer, list) else answer
        answer = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.net.talk(MODEL, 80, request("POST", "/any", self.host, headers, body), response(answer), **self.options)

    def post(self, path, body, answer):
        asked = request("POST", path, "tools.corp.example", JSON, json.dumps(body).encode())
        self.net.talk(TOOLS, 8080, asked, answer, **self.options)

    def rpc(self, method, params, result):
        head = {"jsonrpc": "2.0", "id": len(self.history)}
        answer = events([head | {"result": result}])
        if self.tools_at == "mcp-sse" and not self.stream:
            self.stream = self.net.connect(TOOLS, 8080, **self.options).send(request("GET", "/sse", TOOLS))
            self.stream.reply(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"
                              b"event: endpoint\ndata: /m\n\n")
        reply = response(b"", status="202 Accepted") if self.stream else response(answer, EVENTS)
        self.post("/mcp", {"params": params, "method": method} | head, reply)
        if self.stream:
            self.stream.reply(answer)

    def call(self, name, result="ok", is_run=True, **arguments):
        call = (f"call_{len(self.history)}", name, arguments)
        text = result if isinstance(result, str) else json.dumps(result)
        self.ask(call)
        if is_run and self.tools_at == "rest":
            self.post(f"/v1/{name}", arguments, response(text.encode()))
        elif is_run and self.tools_at != "local":
            self.rpc("tools/call", {"name": name, "arguments": arguments},
                     {"content": [{"type": "text", "text": text}]})
        self.history += [("call", *call), ("result", call[0], name, text)]
        return self

    def end(self):
        self.ask()
        return self.net
