#!/usr/bin/env python3
"""Write a large synthetic OpenCode 1.19.6 store, with the right answers beside it.

    make_store.py --home DIR --sessions 2000 --seed 1

The store goes to DIR/.local/share/opencode/opencode.db and the answers to DIR/truth.json.
2,000 sessions give about 100,000 messages and 400,000 parts, as heavy users report.
The text is cut from this interpreter's library, so a seed repeats on one machine only.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import shutil
import sqlite3
import string
import sysconfig
from collections import Counter
from pathlib import Path
from typing import Any

Json = dict[str, Any]

EMPTY_DB = Path(__file__).resolve().parent / "empty" / "1.19.6.db"
START_MS = 1_772_323_200_000  # 2026-03-01; the span crosses the id wrap of 2026-08-14
SPAN_MS = 300 * 86_400_000
MODELS = [
    ("anthropic", "claude-sonnet-4-5", 3, 15),
    ("openai", "gpt-5", 1.25, 10),
    ("ollama", "qwen3", 0, 0),
]
COMMANDS = [
    "pytest -q",
    "git status",
    "git diff",
    "ruff check .",
    "ls -la",
    "npm test",
    "make build",
]
FOREIGN = [
    "请修复登录页面的错误",
    "データベースの移行を確認して",
    "überprüfe die Größe",
    "проверь кэш 🚀",
]


def dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


class Corpus:
    """Real code and prose, varied so that the vocabulary keeps growing with the store."""

    def __init__(self, rng: random.Random) -> None:
        root = Path(sysconfig.get_paths()["stdlib"])
        paths = sorted(p for p in root.rglob("*.py") if "site-packages" not in p.parts)
        texts = ((p, p.read_text(encoding="utf-8", errors="ignore")) for p in paths)
        self.rng = rng
        self.files = [(str(p.relative_to(root)), t.splitlines()) for p, t in texts if len(t) > 4000]
        comments = (
            m
            for _, lines in self.files
            for m in re.findall(r"# ([A-Za-z][^\n]{30,})", "\n".join(lines))
        )
        self.sentences = sorted(set(comments))

    def prose(self, sentences: int) -> str:
        return " ".join(self.rng.choices(self.sentences, k=sentences))

    def code(self, lines: int) -> tuple[str, int, list[str]]:
        name, text = self.rng.choice(self.files)
        first = self.rng.randrange(max(1, len(text) - lines))
        renamed = f"{self.rng.choice(['job', 'ctx', 'node', 'conn'])}{self.rng.randrange(50_000)}"
        return name, first, [line.replace("self", renamed) for line in text[first : first + lines]]

    def log(self, lines: int) -> str:
        rng = self.rng
        return "\n".join(
            f"{rng.getrandbits(40):010x} {rng.choice(self.files)[0]}:{rng.randrange(900)} {rng.choice(self.sentences)}"
            for _ in range(lines)
        )


class Needles:
    """Rare texts of several kinds, and where each was planted."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        tag = "".join(rng.choices(string.ascii_lowercase, k=6))
        self.kinds = {
            "word": (f"zq{tag}", lambda n: f" {n} "),
            "substring": (f"Vx{tag}Buf", lambda n: f" flush{n}ferPool "),
            "cjk": ("鳳凰協議", lambda n: f"请检查{n}是否生效"),
            "regex": (
                rf"E{tag.upper()}-\d{{4}}",
                lambda n: f" E{tag.upper()}-{rng.randrange(1000, 9999)} ",
            ),
            "deep_output": (f"deep{tag}", lambda n: f"\n{n}\n"),
            "spilled": (f"spill{tag}", lambda n: f"\n{n}\n"),
        }
        self.planted: dict[str, list[Json]] = {kind: [] for kind in self.kinds}

    def plant(self, kind: str, chance: float, place: Json) -> str:
        """Return a needle to put at `place`, with the given chance, or else nothing."""
        if self.rng.random() >= chance:
            return ""
        self.planted[kind].append(place)
        query, embed = self.kinds[kind]
        return embed(query)

    def in_prose(self, chance: float, place: Json) -> str:
        kinds = ("word", "substring", "cjk", "regex")
        return "".join(self.plant(kind, chance, place) for kind in kinds)

    def truth(self) -> Json:
        return {
            kind: {"query": query, "hits": self.planted[kind]}
            for kind, (query, _) in self.kinds.items()
        }


class Writer:
    """Appends sessions to the database and tallies what it wrote."""

    def __init__(self, db: sqlite3.Connection, seed: int, events: bool) -> None:
        self.db, self.events = db, events
        self.rng = random.Random(seed)
        self.corpus = Corpus(self.rng)
        self.now = self.seq = 0
        self.session = ""
        self.cost_by_model: Counter[str] = Counter()
        self.tokens: Counter[str] = Counter()
        self.needles = Needles(self.rng)

    def new_id(self, prefix: str) -> str:
        self.now += self.rng.randrange(5, 900)
        stamp = self.now * 4096 + 1
        head = (~stamp if prefix == "ses" else stamp) & (2**48 - 1)
        return f"{prefix}_{head:012x}" + "".join(
            self.rng.choices(string.ascii_letters + string.digits, k=14)
        )

    def log_event(self, kind: str, data: Json) -> None:
        if self.events:
            row = (
                self.new_id("evt"),
                self.session,
                self.seq,
                kind,
                dumps({"sessionID": self.session, **data}),
            )
            self.db.execute("INSERT INTO event VALUES (?,?,?,?,?)", row)
            self.seq += 1

    def add_message(self, data: Json) -> str:
        message_id = self.new_id("msg")
        data["time"] = {"created": self.now} | (
            {"completed": self.now + 4000} if "cost" in data else {}
        )
        self.db.execute(
            "INSERT INTO message VALUES (?,?,?,?,?)",
            (message_id, self.session, self.now, self.now, dumps(data)),
        )
        self.log_event(
            "message.updated.1", {"info": {"id": message_id, "sessionID": self.session, **data}}
        )
        return message_id

    def add_part(self, message_id: str, data: Json, part_id: str = "") -> None:
        part_id = part_id or self.new_id("prt")
        self.db.execute(
            "INSERT INTO part VALUES (?,?,?,?,?,?)",
            (part_id, message_id, self.session, self.now, self.now, dumps(data)),
        )
        whole = {"id": part_id, "sessionID": self.session, "messageID": message_id, **data}
        self.log_event("message.part.updated.1", {"part": whole, "time": self.now})

    def add_text(self, message_id: str, sentences: int) -> None:
        part_id = self.new_id("prt")
        text = self.corpus.prose(sentences) + (
            " " + self.rng.choice(FOREIGN) if self.rng.random() < 0.03 else ""
        )
        text += self.needles.in_prose(0.0005, {"session": self.session, "part": part_id})
        self.add_part(message_id, {"type": "text", "text": text}, part_id)

    def add_tool(self, message_id: str, directory: str) -> None:
        rng, part_id = self.rng, self.new_id("prt")
        tool = rng.choices(["read", "bash", "edit", "grep"], [35, 35, 18, 12])[0]
        size = min(int(rng.lognormvariate(3.4, 1.2)) + 1, 900)
        name, first, lines = self.corpus.code(size)
        path = f"{directory}/src/{name}"
        state: Json = {
            "status": "completed",
            "title": name,
            "time": {"start": self.now, "end": self.now + 300},
        }
        if tool == "read":
            body = "\n".join(f"{first + i + 1}: {line}" for i, line in enumerate(lines))
            state |= {
                "input": {"filePath": path},
                "metadata": {"preview": "\n".join(lines[:20]), "truncated": False},
            }
            state["output"] = (
                f"<path>{path}</path>\n<type>file</type>\n<content>\n{body}\n</content>"
            )
        elif tool == "bash":
            output = self.corpus.log(size // 2 + 1)
            place = {"session": self.session, "part": part_id}
            needle = self.needles.plant("deep_output", 0.02 if len(output) > 20_000 else 0, place)
            middle = len(output) // 2
            output = output[:middle] + needle + output[middle:]
            state |= {
                "input": {"command": rng.choice(COMMANDS), "description": self.corpus.prose(1)},
                "output": output,
            }
            state["metadata"] = {
                "output": output[-30_000:],
                "exit": int(rng.random() < 0.15),
                "truncated": False,
            }
        elif tool == "edit":
            old, new = "\n".join(lines[:12]), "\n".join(self.corpus.code(min(size, 25))[2])
            diff = "\n".join(
                [
                    f"--- {path}",
                    f"+++ {path}",
                    *(f"-{x}" for x in old.split("\n")),
                    *(f"+{x}" for x in new.split("\n")),
                ]
            )
            state |= {
                "input": {"filePath": path, "oldString": old, "newString": new},
                "output": "Edit applied successfully.",
            }
            state["metadata"] = {"diagnostics": {}, "diff": diff, "truncated": False}
        else:
            state |= {
                "input": {"pattern": rng.choice(self.corpus.sentences).split()[0]},
                "metadata": {"matches": size, "truncated": False},
            }
            state["output"] = "\n".join(
                f"  Line {first + i}: {line}" for i, line in enumerate(lines[:100])
            )
        if rng.random() < 0.04 and tool != "bash":
            state = {
                "status": "error",
                "input": state["input"],
                "error": f"File not found: {path}",
                "time": state["time"],
            }
        self.add_part(
            message_id,
            {
                "type": "tool",
                "tool": tool,
                "callID": f"call_{rng.getrandbits(64):x}",
                "state": state,
            },
            part_id,
        )

    def add_step(
        self, parent: str, directory: str, model: tuple[str, str, float, float], last: bool
    ) -> tuple[float, Counter[str]]:
        rng, (provider, model_id, price_in, price_out) = self.rng, model
        used = Counter(
            input=rng.randrange(10, 4000),
            output=rng.randrange(30, 900),
            reasoning=rng.randrange(200),
        )
        used.update(cache_read=rng.randrange(90_000), cache_write=rng.randrange(3000))
        cost = (
            price_in * (used["input"] + used["cache_read"] / 10)
            + price_out * (used["output"] + used["reasoning"])
        ) / 1e6
        tokens = {"total": used.total(), **{k: used[k] for k in ("input", "output", "reasoning")}}
        spent = {
            "cost": cost,
            "tokens": tokens
            | {"cache": {"write": used["cache_write"], "read": used["cache_read"]}},
        }
        reason, snapshot = "stop" if last else "tool-calls", f"{rng.getrandbits(160):040x}"
        who = {
            "parentID": parent,
            "role": "assistant",
            "mode": "build",
            "agent": "build",
            "path": {"cwd": directory, "root": directory},
        }
        message_id = self.add_message(
            {**who, **spent, "modelID": model_id, "providerID": provider, "finish": reason}
        )
        self.add_part(message_id, {"snapshot": snapshot, "type": "step-start"})
        if rng.random() < 0.4:
            self.add_part(
                message_id,
                {
                    "type": "reasoning",
                    "text": self.corpus.prose(rng.randrange(2, 14)),
                    "time": {"start": self.now, "end": self.now},
                },
            )
        if last or rng.random() < 0.5:
            self.add_text(message_id, rng.randrange(4, 25) if last else rng.randrange(1, 4))
        for _ in range(0 if last else rng.choice([1, 1, 1, 2, 3])):
            self.add_tool(message_id, directory)
        self.add_part(
            message_id, {"reason": reason, "snapshot": snapshot, "type": "step-finish", **spent}
        )
        self.cost_by_model[f"{provider}/{model_id}"] += cost
        self.tokens += used
        return cost, used

    def add_session(self, started: int, project: tuple[str, str], parent: str | None) -> str:
        rng, (project_id, directory) = self.rng, project
        self.now, self.seq = started, 0
        self.session = self.new_id("ses")
        model, cost, used = rng.choices(MODELS, [6, 3, 1])[0], 0.0, Counter[str]()
        for _ in range(min(int(rng.lognormvariate(1.3, 1.1)) + 1, 250)):
            self.now += rng.randrange(20_000, 600_000)
            prompt = self.add_message(
                {
                    "role": "user",
                    "agent": "build",
                    "model": {"providerID": model[0], "modelID": model[1]},
                    "summary": {"diffs": []},
                }
            )
            self.add_text(prompt, rng.randrange(1, 6))
            for left in reversed(range(rng.randrange(1, 12))):
                step_cost, step_used = self.add_step(prompt, directory, model, last=left == 0)
                cost, used = cost + step_cost, used + step_used
        row = {
            "id": self.session,
            "project_id": project_id,
            "parent_id": parent,
            "slug": f"quiet-{rng.randrange(9999)}",
            "directory": directory,
            "path": "",
        }
        row |= {
            "title": self.corpus.prose(1)[:60],
            "version": "1.19.6",
            "cost": cost,
            "time_created": started,
            "time_updated": self.now,
        }
        row |= {f"tokens_{kind}": count for kind, count in used.items()}
        self.db.execute(
            f"INSERT INTO session ({','.join(row)}) VALUES ({','.join('?' * len(row))})",
            list(row.values()),
        )
        if self.events:
            self.db.execute(
                "INSERT INTO event_sequence VALUES (?,?,NULL)", (self.session, self.seq - 1)
            )
        return self.session


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--sessions", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--events", action="store_true", help="also fill the event table, which doubles the size"
    )
    args = parser.parse_args()

    path = args.home / ".local/share/opencode/opencode.db"
    if path.exists():
        parser.error(f"{path} exists already")
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(EMPTY_DB, path)
    db = sqlite3.connect(path)
    db.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-200000")
    writer = Writer(db, args.seed, args.events)
    rng = writer.rng
    projects = [
        (f"{rng.getrandbits(160):040x}", f"/home/dev/work/project-{n:02}") for n in range(25)
    ]
    db.executemany(
        f"INSERT INTO project (id,worktree,vcs,time_created,time_updated,sandboxes) VALUES (?,?,'git',{START_MS},{START_MS},'[]')",
        projects,
    )
    root, project = None, projects[0]
    for started in sorted(START_MS + rng.randrange(SPAN_MS) for _ in range(args.sessions)):
        if root and rng.random() < 0.35:
            writer.add_session(started, project, root)
        else:
            project = projects[min(int(rng.expovariate(0.2)), 24)]
            root = writer.add_session(started, project, None)
    db.commit()
    db.execute("PRAGMA journal_mode=WAL")

    truth: Json = {
        table: db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
        for table in ("session", "message", "part")
    }
    by_size = db.execute("SELECT session_id FROM part GROUP BY 1 ORDER BY count(*)").fetchall()
    truth |= {"median_session": by_size[len(by_size) // 2][0], "largest_session": by_size[-1][0]}
    truth |= {
        "cost": writer.cost_by_model.total(),
        "cost_by_model": writer.cost_by_model,
        "tokens": writer.tokens,
    }
    truth["needles"] = writer.needles.truth()
    db.close()
    (args.home / "truth.json").write_text(
        json.dumps(truth, ensure_ascii=False, indent=1), encoding="utf-8"
    )
    print(
        f"{truth['session']} sessions, {truth['message']} messages, {truth['part']} parts, {path.stat().st_size / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    main()
