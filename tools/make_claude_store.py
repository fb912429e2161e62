#!/usr/bin/env python3
"""Write a large synthetic Claude Code home, with the right answers beside it.

    make_claude_store.py --home DIR --sessions 2000 --seed 1

The transcripts go to DIR/.claude and the answers to DIR/truth.json. Subagents count as sessions.
Records have the fields and sizes that three versions write:

    2.1.358  60%  requests as sent, attachments, recorded compactions, cost-state, marked forks
    2.1.63   30%  progress records, which repeat a subagent's messages with their usage
    2.0.77   10%  output counts that grow from line to line, subagents beside their parent

The text is cut from this interpreter's library, so a seed repeats on one machine only.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import random
import re
import uuid
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path

from make_store import COMMANDS, FOREIGN, SPAN_MS, START_MS, Corpus, Json, Needles, dumps

CURRENT, EARLY, OLD = "2.1.358", "2.1.63", "2.0.77"
#: Dollars for a million tokens of each kind in KINDS.
PRICES = {
    "claude-opus-4-6": (5, 25, 0.5, 6.25, 10),
    "claude-sonnet-4-6": (3, 15, 0.3, 3.75, 6),
    "claude-haiku-4-5-20251001": (1, 5, 0.1, 1.25, 2),
}
OPUS, SONNET, HAIKU = PRICES
KINDS = ("input", "output", "cache_read", "cache_write_5m", "cache_write_1h")
#: Claude Code moves longer shell output to a file.
SPILL_AT = 30_000
COMPACT_AT_TOKENS = 160_000
#: The attachments that open a conversation, and the sentences of text in each.
OPENING = {
    "environment": 12,
    "deferred_tools_delta": 10,
    "agent_listing_delta": 50,
    "skill_listing": 115,
    "instructions": 6,
    "session_context": 10,
}


def cost_of(model: str, used: Counter[str]) -> float:
    return sum(used[kind] * price for kind, price in zip(KINDS, PRICES[model], strict=True)) / 1e6


def usage_record(used: Counter[str]) -> Json:
    return {
        "input_tokens": used["input"],
        "cache_creation_input_tokens": used["cache_write_5m"] + used["cache_write_1h"],
        "cache_read_input_tokens": used["cache_read"],
        "output_tokens": used["output"],
        "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
        "service_tier": "standard",
        "cache_creation": {
            "ephemeral_1h_input_tokens": used["cache_write_1h"],
            "ephemeral_5m_input_tokens": used["cache_write_5m"],
        },
        "inference_geo": "",
        "iterations": [],
        "speed": "standard",
    }


class Store:
    """What all sessions share: the text, the clock, and the tally of what was written."""

    def __init__(self, root: Path, seed: int) -> None:
        self.root = root
        self.rng = random.Random(seed)
        self.corpus = Corpus(self.rng)
        self.needles = Needles(self.rng)
        self.now = 0
        self.system_prompt = [self.corpus.prose(13) for _ in range(10)]
        self.tools = [
            {"name": f"Tool{n}", "description": self.corpus.prose(50), "input_schema": {}}
            for n in range(12)
        ]
        self.opening = {kind: self.corpus.prose(size) for kind, size in OPENING.items()}
        self.sessions: list[Json] = []
        self.history: list[Json] = []
        self.calls = 0
        self.used_by_model: dict[str, Counter[str]] = defaultdict(Counter)
        self.used_by_compactions: Counter[str] = Counter()
        self.unitemized = 0.0

    def uuid(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128), version=4))

    def api_id(self, prefix: str) -> str:
        return f"{prefix}_01{self.rng.getrandbits(88):022x}"

    def timestamp(self) -> str:
        self.now += self.rng.randrange(5, 3000)
        moment = datetime.fromtimestamp(self.now / 1000, UTC)
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def write(self, path: Path, text: str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        os.utime(path, (self.now / 1000, self.now / 1000))

    def write_lines(self, path: Path, records: list[Json]) -> None:
        self.write(path, "".join(f"{dumps(record)}\n" for record in records))


class Conversation:
    """One transcript: a session, or a subagent of `parent`."""

    def __init__(
        self, store: Store, directory: str, version: str, parent: Conversation | None = None
    ) -> None:
        self.store, self.rng, self.corpus = store, store.rng, store.corpus
        self.directory, self.version, self.parent = directory, version, parent
        self.id: str = parent.id if parent else store.uuid()
        self.agent = f"a{self.rng.getrandbits(64):016x}" if parent else None
        self.folder = store.root / "projects" / re.sub("[^A-Za-z0-9]", "-", directory)
        self.model = self.rng.choices([OPUS, SONNET, HAIKU], [2, 2, 6] if parent else [7, 3, 0])[0]
        self.effort = self.rng.choice(["medium", "medium", "high"])
        self.cache = "cache_write_5m" if parent or self.rng.random() < 0.4 else "cache_write_1h"
        self.started = store.now
        self.records: list[Json] = []
        self.compaction_records: list[Json] = []
        self.leaf: str | None = None
        self.last_prompt = ""
        self.context = self.unsent = 0
        self.needs_opening = True
        #: All that the session and its subagents used, by model, as `cost-state` counts it.
        self.spent: dict[str, Counter[str]] = parent.spent if parent else defaultdict(Counter)

    @property
    def place(self) -> Json:
        return {"session": self.id, "agent": self.agent}

    def linked(self, kind: str, fields: Json, parent: str | None) -> Json:
        return {
            "parentUuid": parent,
            "isSidechain": self.agent is not None,
            **({"agentId": self.agent} if self.agent else {}),
            **fields,
            "type": kind,
            "uuid": self.store.uuid(),
            "timestamp": self.store.timestamp(),
            "userType": "external",
            "entrypoint": "cli",
            "cwd": self.directory,
            "sessionId": self.id,
            "version": self.version,
            "gitBranch": "main",
        }

    def add(self, kind: str, **fields: object) -> Json:
        """Append a record to the tree, below the last one."""
        record = self.linked(kind, fields, self.leaf)
        self.records.append(record)
        self.leaf = record["uuid"]
        return record

    def note(self, kind: str, **fields: object) -> None:
        """Append one of the records that only the current version keeps outside the tree."""
        if self.version == CURRENT:
            self.records.append({"type": kind, "sessionId": self.id, **fields})

    def blob(self, role: str, text: str) -> str:
        digest = hashlib.sha256(text.encode()).hexdigest()
        message = {"role": role, "content": [{"type": "text", "text": text}]}
        self.note("api-request-blob", hash=digest, message=message)
        return digest

    def prose(self, sentences: int) -> str:
        foreign = f" {self.rng.choice(FOREIGN)}" if self.rng.random() < 0.03 else ""
        needles = self.store.needles.in_prose(0.0007, self.place)
        return self.corpus.prose(sentences) + foreign + needles

    def add_opening(self) -> None:
        """Append the context that the current version injects, and the shape of its requests."""
        store = self.store
        for kind, text in store.opening.items():
            rendered = [{"content": f"<system-reminder>\n{text}\n</system-reminder>"}]
            self.add("attachment", attachment={"type": kind, "content": text}, rendered=rendered)
        snapshot = {"type": "prompt_snapshot", "systemPrompt": store.system_prompt}
        self.add("attachment", attachment=snapshot)
        shape = {"system": store.system_prompt, "tools": store.tools}
        self.note("api-request-shape", shapeHash="0" * 64, shape=shape)
        self.blob("system", "\n".join(store.opening.values()))
        self.add("attachment", attachment=snapshot | {"tools": store.tools + store.tools[:5]})

    def add_request(self) -> None:
        self.note(
            "api-request",
            id=self.store.uuid(),
            querySource="repl_main_thread",
            shapeHash="0" * 64,
            params={
                "model": self.model,
                "betas": [f"interleaved-thinking-2025-05-{n:02}" for n in range(9)],
                "max_tokens": 128000,
                "output_config": {"effort": self.effort},
            },
            keep=len(self.records),
            tail=[f"{self.rng.getrandbits(256):064x}" for _ in range(2)],
            cacheControl=[{"path": ["system", n], "value": {"type": "ephemeral"}} for n in (0, 1)],
            requestDigest=f"{self.rng.getrandbits(256):064x}",
        )

    def call_model(self, output: int) -> Counter[str]:
        """Count one model call. It reads the context so far, and caches what is new."""
        new = self.unsent + (0 if self.context else 18_000)
        used = Counter(input=self.rng.randrange(1, 12), output=output, cache_read=self.context)
        used[self.cache] = new
        self.context, self.unsent = self.context + new, output
        self.store.calls += 1
        self.store.used_by_model[self.model] += used
        self.spent[self.model] += used
        return used

    def add_prompt(self, text: str) -> None:
        self.store.now += 0 if self.parent else self.rng.randrange(20_000, 280_000)
        typed = self.version == CURRENT and not self.parent
        origin = {"origin": {"kind": "human"}, "promptSource": "typed"} if typed else {}
        prompt = self.add("user", message={"role": "user", "content": text}, **origin)
        self.last_prompt, self.unsent = text, self.unsent + len(text) // 4
        if not self.parent:
            snapshot = {"messageId": prompt["uuid"], "trackedFileBackups": {}}
            self.records.insert(
                -1,
                {
                    "type": "file-history-snapshot",
                    "messageId": prompt["uuid"],
                    "snapshot": snapshot,
                },
            )
            self.store.history.append(
                {
                    "display": text,
                    "pastedContents": {},
                    "timestamp": self.store.now,
                    "project": self.directory,
                    "sessionId": self.id,
                }
            )
        if self.version == CURRENT and self.needs_opening:
            self.add_opening()
            self.needs_opening = False
        self.blob("user", text)

    def add_reply(self, blocks: list[Json]) -> list[Json]:
        """Append a model's reply, with a line for each block. Each line repeats the usage."""
        self.add_request()
        used = self.call_model(len(dumps(blocks)) // 4)
        stop = "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn"
        message_id, request_id = self.store.api_id("msg"), self.store.api_id("req")
        current = {"effort": self.effort, "requestedModel": self.model, "madeBy": "model"}
        lines = []
        for block in blocks:
            unfinished = self.version != CURRENT and block is not blocks[-1]
            message = {
                "model": self.model,
                "id": message_id,
                "type": "message",
                "role": "assistant",
                "content": [block],
                "stop_reason": None if unfinished else stop,
                "stop_sequence": None,
                "usage": usage_record(used) | ({"output_tokens": 2} if unfinished else {}),
            }
            extra = current if self.version == CURRENT else {}
            lines.append(self.add("assistant", message=message, requestId=request_id, **extra))
        return lines

    def shell(self, lines: int) -> tuple[Json, str, Json | str]:
        rng, needles = self.rng, self.store.needles
        given = {"command": rng.choice(COMMANDS), "description": self.corpus.prose(1)}
        output = self.corpus.log(lines)
        if len(output) > SPILL_AT and self.version != OLD:
            output += needles.plant("spilled", 0.1, self.place) + self.corpus.log(2)
            path = self.folder / self.id / f"tool-results/b{rng.getrandbits(32):08x}.txt"
            self.store.write(path, output)
            named = f"/home/dev/.claude/{path.relative_to(self.store.root)}"
            preview = (
                f"<persisted-output>\nOutput too large ({len(output) / 1024:.1f}KB). Full output"
                f" saved to: {named}\n\nPreview (first 2KB):\n{output[:2000]}\n...\n"
                "</persisted-output>"
            )
            result = {"stdout": output[:SPILL_AT], "stderr": "", "interrupted": False}
            sizes = {"persistedOutputPath": named, "persistedOutputSize": len(output)}
            return given, preview, result | sizes
        output = output[: SPILL_AT - 20]
        needle = needles.plant("deep_output", 0.04 if len(output) > 16_000 else 0, self.place)
        output = output[: len(output) // 2] + needle + output[len(output) // 2 :]
        if rng.random() < 0.1:
            return given, f"Exit code 1\n{output}", f"Error: Exit code 1\n{output}"
        return given, output, {"stdout": output, "stderr": "", "interrupted": False}

    def tool(self) -> tuple[str, Json, str, Json | str]:
        """Return a tool's name, its input, what the model saw, and its `toolUseResult`."""
        rng = self.rng
        tool = rng.choices(["Bash", "Read", "Edit", "Grep", "Write"], [50, 20, 20, 7, 3])[0]
        size = min(int(rng.lognormvariate(3.4, 1.2)) + 1, 900)
        if tool == "Bash":
            return tool, *self.shell(min(int(rng.lognormvariate(1.7, 1.6)) + 1, 1500))
        name, first, lines = self.corpus.code(size * 2 if tool == "Read" else size)
        path, text = f"{self.directory}/src/{name}", "\n".join(lines)
        if tool == "Read":
            given = {"file_path": path}
            if rng.random() < 0.04:
                return tool, given, "File does not exist.", "Error: File does not exist."
            file = {"filePath": path, "content": text, "numLines": len(lines), "startLine": 1}
            shown = "\n".join(f"{n}\t{line}" for n, line in enumerate(lines, 1))
            return tool, given, shown, {"type": "text", "file": file}
        if tool == "Edit":
            old, new = lines[:12], self.corpus.code(min(size, 25))[2]
            hunk = {"oldStart": 1, "oldLines": len(old), "newStart": 1, "newLines": len(new)}
            hunk |= {"lines": [f"-{x}" for x in old] + [f"+{x}" for x in new]}
            given = {"file_path": path, "old_string": "\n".join(old), "new_string": "\n".join(new)}
            result = {
                "filePath": path,
                "oldString": given["old_string"],
                "newString": given["new_string"],
                "originalFile": "\n".join(lines + self.corpus.code(200)[2]),
                "structuredPatch": [hunk],
            }
            return tool, given, f"The file {path} has been updated successfully.", result
        if tool == "Write":
            result = {"type": "create", "filePath": path, "content": text, "structuredPatch": []}
            given = {"file_path": path, "content": text}
            return tool, given, f"File created successfully at: {path}", result
        found = "\n".join(f"src/{name}:{first + n}:{line}" for n, line in enumerate(lines[:100]))
        given = {"pattern": rng.choice(self.corpus.sentences).split()[0], "output_mode": "content"}
        return tool, given, found, {"mode": "content", "content": found}

    def add_progress(self, call_id: str, **data: object) -> None:
        if self.version == EARLY:
            self.add("progress", data=data, toolUseID=call_id, parentToolUseID=call_id)

    def add_result(self, call_id: str, content: object, result: Json | str) -> None:
        block = {"tool_use_id": call_id, "type": "tool_result", "content": content}
        block |= {"is_error": True} if isinstance(result, str) else {}
        self.add("user", message={"role": "user", "content": [block]}, toolUseResult=result)
        self.unsent += len(dumps(content)) // 4

    def add_step(self) -> None:
        """Append a reply that calls tools, and their results."""
        rng, blocks = self.rng, []
        if rng.random() < 0.4:
            thinking = self.corpus.prose(rng.randrange(2, 14))
            signature = f"{rng.getrandbits(1600):x}"
            blocks.append({"type": "thinking", "thinking": thinking, "signature": signature})
        if rng.random() < 0.4:
            blocks.append({"type": "text", "text": self.prose(rng.randrange(1, 4))})
        tools = {self.store.api_id("toolu"): self.tool() for _ in range(rng.choice([1] * 6 + [3]))}
        for call_id, (name, given, _, _) in tools.items():
            blocks.append({"type": "tool_use", "id": call_id, "name": name, "input": given})
            if name in ("Bash", "Edit", "Write"):
                self.note("call-started", toolUseId=call_id, name=name, input=given)
        calls = self.add_reply(blocks)[-len(tools) :]
        for line, (call_id, (_, _, content, result)) in zip(calls, tools.items(), strict=True):
            # Each result hangs below its own call, so parallel calls fork the tree.
            self.leaf = line["uuid"]
            self.add_progress(call_id, type="hook_progress", hookEvent="PostToolUse")
            self.add_result(call_id, content, result)
            if len(tools) > 1:
                self.blob("user", content)

    def add_subagent(self) -> None:
        task, call_id = self.corpus.prose(6), self.store.api_id("toolu")
        about = {"description": self.corpus.prose(1)[:30], "subagent_type": "general-purpose"}
        name = "Task" if self.version == OLD else "Agent"
        given = about | {"prompt": task}
        self.add_reply([{"type": "tool_use", "id": call_id, "name": name, "input": given}])
        child = Conversation(self.store, self.directory, self.version, parent=self)
        report = child.add_turn(task)
        path = child.save()
        if self.version == CURRENT:
            meta = {"agentType": about["subagent_type"], "description": about["description"]}
            self.store.write(path.with_suffix(".meta.json"), dumps(meta | {"toolUseId": call_id}))
        for record in child.records:
            if record["type"] in ("user", "assistant"):
                copy = {key: record[key] for key in ("type", "message", "uuid", "timestamp")}
                self.add_progress(call_id, type="agent_progress", message=copy, agentId=child.agent)
        result = {"status": "completed", "prompt": task, "agentId": child.agent}
        result |= {"content": report["content"], "usage": report["usage"]}
        self.add_result(call_id, report["content"], result)

    def add_compaction(self) -> None:
        summary, before = self.corpus.prose(60), self.context
        if self.version == CURRENT:  # Older versions do not record the call.
            used = self.call_model(len(summary) // 4)
            self.store.used_by_compactions += used
            came = {"requestId": self.store.api_id("req"), "usage": usage_record(used)}
            came |= {"isAborted": False, "isAnswered": True, "stop_reason": "end_turn"}
            previous = None
            for half in ({"sent": {"model": self.model}}, {"came": came}):
                fields = {"isSidechain": True, "agentId": "model-calls"}
                fields |= {"attachment": {"type": "model_call", "source": "compact", **half}}
                self.compaction_records.append(self.linked("attachment", fields, previous))
                previous = self.compaction_records[-1]["uuid"]
        earlier, self.leaf = self.leaf, None
        self.add(
            "system",
            logicalParentUuid=earlier,
            subtype="compact_boundary",
            content="Conversation compacted",
            compactMetadata={"trigger": "auto", "preTokens": before},
        )
        text = f"This session is being continued from a previous conversation.\n{summary}"
        self.add("user", message={"role": "user", "content": text}, isCompactSummary=True)
        self.context, self.needs_opening = 0, True

    def add_turn(self, prompt: str, subagents: int = 0) -> Json:
        """Append a prompt and all that follows it. Return the last reply's message."""
        self.add_prompt(prompt)
        for _ in range(subagents):
            self.add_subagent()
        for _ in range(min(int(self.rng.lognormvariate(1.6, 0.9)), 40)):
            if self.context > COMPACT_AT_TOKENS and not self.parent:
                self.add_compaction()
            self.add_step()
        [last] = self.add_reply([{"type": "text", "text": self.prose(self.rng.randrange(4, 25))}])
        if not self.parent:
            self.add("system", subtype="turn_duration", durationMs=self.rng.randrange(10**5))
            self.note("last-prompt", lastPrompt=self.last_prompt[:200], leafUuid=self.leaf)
            self.note("atis-latch", atis="")
            self.note("api-request-route", provider="firstParty", credential="key")
        return last["message"]

    def fork(self) -> Conversation:
        """Start a session as `--fork-session` does: with a copy of the chain, and of the cost."""
        fork = Conversation(self.store, self.directory, self.version)
        chain = [record for record in self.records if "uuid" in record]
        start = max(n for n, record in enumerate(chain) if record["parentUuid"] is None)
        for record in chain[start:]:
            original = record.get("requestSessionId", self.id)
            marks = {"requestSessionId": original} if record["type"] == "assistant" else {}
            fork.records.append(record | {"sessionId": fork.id} | marks)
        fork.leaf, fork.context, fork.started = self.leaf, self.context, self.started
        fork.spent.update({model: used.copy() for model, used in self.spent.items()})
        return fork

    def add_title_and_cost(self) -> None:
        title = self.corpus.prose(1)[:60]
        if self.version != CURRENT:
            self.records.insert(0, {"type": "summary", "summary": title, "leafUuid": self.leaf})
            return
        self.note("ai-title", aiTitle=title)
        # Only `cost-state` counts the call that made the title.
        used = Counter(input=self.rng.randrange(300, 900), output=len(title) // 4)
        self.spent[HAIKU] += used
        self.store.unitemized += cost_of(HAIKU, used)
        by_model = {
            model: {
                "inputTokens": used["input"],
                "outputTokens": used["output"],
                "cacheReadInputTokens": used["cache_read"],
                "cacheCreationInputTokens": used["cache_write_5m"] + used["cache_write_1h"],
                "cacheCreationEphemeral5mInputTokens": used["cache_write_5m"],
                "cacheCreationEphemeral1hInputTokens": used["cache_write_1h"],
                "costUSD": cost_of(model, used),
            }
            for model, used in self.spent.items()
        }
        total = sum(entry["costUSD"] for entry in by_model.values())
        self.note("cost-state", totalCostUSD=total, startTime=self.started, modelUsage=by_model)

    def save(self) -> Path:
        subagents = self.folder / self.id / "subagents"
        if not self.agent:
            path = self.folder / f"{self.id}.jsonl"
        else:
            path = (self.folder if self.version == OLD else subagents) / f"agent-{self.agent}.jsonl"
        self.store.write_lines(path, self.records)
        if self.compaction_records:
            calls = subagents / "model-calls/calls.jsonl.record"
            self.store.write_lines(calls, self.compaction_records)
        facts = {"path": str(path.relative_to(self.store.root)), "updated": self.store.now}
        self.store.sessions.append(self.place | facts | {"records": len(self.records)})
        return path


def add_sessions(store: Store, count: int) -> None:
    rng, previous = store.rng, None
    while (written := len(store.sessions)) < count:
        store.now = max(store.now, START_MS + SPAN_MS * written // count)
        if previous and previous.version == CURRENT and rng.random() < 0.1:
            session = previous.fork()
        else:
            directory = f"/home/dev/work/project-{min(int(rng.expovariate(0.2)), 24):02}"
            version = OLD if written < count * 0.1 else EARLY if written < count * 0.4 else CURRENT
            session = Conversation(store, directory, version)
        for _ in range(min(int(rng.lognormvariate(1.1, 1.0)) + 1, 150)):
            has_room = len(store.sessions) + 1 < count
            subagents = int(has_room and rng.random() < 0.08)
            session.add_turn(session.prose(rng.randrange(1, 6)), subagents)
        session.add_title_and_cost()
        session.save()
        previous = session
    store.write_lines(store.root / "history.jsonl", store.history)


def truth_of(store: Store) -> Json:
    top = sorted((s for s in store.sessions if not s["agent"]), key=lambda s: s["records"])
    costs = {model: cost_of(model, used) for model, used in store.used_by_model.items()}
    return {
        "app": "claude-code",
        "session": len(store.sessions),
        "calls": store.calls,
        "median_session": top[len(top) // 2]["session"],
        "largest_session": top[-1]["session"],
        "cost": sum(costs.values()),
        "cost_by_model": costs,
        "unitemized": store.unitemized,
        "tokens": sum(store.used_by_model.values(), Counter[str]()),
        "tokens_of_compactions": store.used_by_compactions,
        "needles": store.needles.truth(),
        "sessions": store.sessions,
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--sessions", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    root = args.home / ".claude"
    if root.exists():
        parser.error(f"{root} exists already")
    if args.sessions < 1:
        parser.error("--sessions must be at least 1")

    store = Store(root, args.seed)
    add_sessions(store, args.sessions)
    truth = json.dumps(truth_of(store), ensure_ascii=False, indent=1)
    (args.home / "truth.json").write_text(truth, encoding="utf-8")
    size = sum(path.stat().st_size for path in root.rglob("*") if path.is_file())
    print(f"{len(store.sessions)} sessions, {store.calls} model calls, {size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
