"""A scripted model behind the four clients' APIs. It keeps the text of every request."""

import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SUMMARY = "The earlier work, in short."


@dataclass
class Say:
    text: str = "Done."
    #: Gemini CLI compacts only at a user message, which it writes itself if the model is to go on.
    go_on: bool = False


@dataclass
class Run:
    command: str
    #: Report a nearly full context window, which makes the client compact.
    full: bool = False


@dataclass
class Call:
    """Any other tool, by the name that this client gives it."""

    name: str
    arguments: dict = field(default_factory=dict)


class Dialect:
    """`role` tells a turn from a request for a summary or an aside; `answer` gives the events of a reply."""

    full_window = 190_000
    named_events = True

    def tokens(self, reply):
        return self.full_window if getattr(reply, "full", False) else 1000

    def as_call(self, reply):
        return self.shell(reply.command) if isinstance(reply, Run) else reply


class Anthropic(Dialect):
    def role(self, path, request):
        if not request.get("tools"):
            return "aside"
        return "summary" if "<summary>" in json.dumps(request["messages"][-2:]) else "turn"

    def shell(self, command):
        return Call("Bash", {"command": command})

    def answer(self, reply, unique):
        if isinstance(reply, Say):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": reply.text}
        else:
            call = self.as_call(reply)
            block = {"type": "tool_use", "id": f"toolu_{unique}", "name": call.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
        usage = {"input_tokens": self.tokens(reply), "output_tokens": 10}
        message = {"id": f"msg_{unique}", "type": "message", "role": "assistant", "model": "mock"}
        stop = "end_turn" if isinstance(reply, Say) else "tool_use"
        return [
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]


class Responses(Dialect):
    def role(self, path, request):
        return "summary" if "COMPACTION" in json.dumps(request["input"][-1]) else "turn"

    def shell(self, command):
        return Call("exec_command", {"cmd": command})

    def answer(self, reply, unique):
        if isinstance(reply, Say):
            content = [{"type": "output_text", "text": reply.text}]
            item = {"type": "message", "id": f"msg_{unique}", "role": "assistant", "content": content}
        else:
            call = self.as_call(reply)
            script = f"text(await tools.{call.name}({json.dumps(call.arguments)}))"
            item = {"type": "custom_tool_call", "call_id": f"call_{unique}", "name": "exec", "input": script}
        tokens = self.tokens(reply)
        usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
        return [
            {"type": "response.created", "response": {"id": f"resp_{unique}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{unique}", "usage": usage}},
        ]


class GenerateContent(Dialect):
    full_window = 700_000
    named_events = False

    def role(self, path, request):
        if "stream" in path:
            return "turn"
        return "aside" if "next_speaker" in json.dumps(request) else "summary"

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def answer(self, reply, unique):
        if isinstance(reply, Say):
            part = {"text": reply.text}
        else:
            call = self.as_call(reply)
            part = {"functionCall": {"name": call.name, "args": call.arguments}}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        tokens = self.tokens(reply)
        usage = {"promptTokenCount": tokens, "candidatesTokenCount": 10, "totalTokenCount": tokens + 10}
        return [{"candidates": [candidate], "usageMetadata": usage}]


class ChatCompletions(Dialect):
    named_events = False

    def role(self, path, request):
        if request.get("tools"):
            return "summary" if request.get("tool_choice") == "none" else "turn"
        return "aside" if "title" in json.dumps(request["messages"][0])[:200] else "summary"

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def answer(self, reply, unique):
        if isinstance(reply, Say):
            delta, finish = {"content": reply.text}, "stop"
        else:
            call = self.as_call(reply)
            function = {"name": call.name, "arguments": json.dumps(call.arguments)}
            call = {"index": 0, "id": f"call_{unique}", "type": "function", "function": function}
            delta = {"tool_calls": [call]}
            finish = "tool_calls"
        usage = {"prompt_tokens": self.tokens(reply), "completion_tokens": 10}
        return [
            {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
            "[DONE]",
        ]


class Model(ThreadingHTTPServer):
    """Serves on a socket that is already listening. Each turn takes the next reply of `script`."""

    def __init__(self, listener, dialect):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.dialect = listener, dialect
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.play()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def play(self, *script):
        """A function in the script is called when its turn comes, and returns the reply."""
        self.script, self.last = list(script), None
        self.turns = []  # all the text of each turn's request
        self.compacted_before = []  # the numbers of the turns that followed a summary

    def reply_to(self, path, request):
        role = self.dialect.role(path, request)
        if role == "summary":
            self.compacted_before.append(len(self.turns))
            return Say(f"<summary>{SUMMARY}</summary>")
        if role == "aside":
            speaker = "model" if getattr(self.last, "go_on", False) else "user"
            return Say(json.dumps({"reasoning": "scripted", "next_speaker": speaker}))
        self.turns.append("\n".join(_strings(request)))
        step = self.script.pop(0) if self.script else Say()
        self.last = step() if callable(step) else step
        return self.last

    def handle_error(self, request, client_address):
        """Tests kill clients in the middle of a request."""

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count" in self.path:
            self._send("application/json", json.dumps({"input_tokens": 1000, "totalTokens": 1000}))
            return
        dialect = self.server.dialect
        events = dialect.answer(self.server.reply_to(self.path, request), uuid.uuid4().hex)
        if ":generateContent" in self.path:
            self._send("application/json", json.dumps(events[0]))
            return
        lines = []
        for event in events:
            lines += [f"event: {event['type']}"] if dialect.named_events else []
            lines += [f"data: {event if isinstance(event, str) else json.dumps(event)}", ""]
        self._send("text/event-stream", "\n".join(lines) + "\n")

    def _send(self, content_type, body):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
