"""What `claimlog verify` reads in a stream that has passed: its words, and the hashes of its photos."""

import json
from collections.abc import Mapping
from datetime import tzinfo
from pathlib import Path
from typing import Any

from projections.events.desk import AdvisorReplied, HandedBack
from projections.events.drafts import DraftChosen
from projections.events.session import MessageReceived
from projections.verification import StoredStream

Json = dict[str, Any]

_SPEAKERS = {
    MessageReceived.type: "caller",
    AdvisorReplied.type: "advisor",
    HandedBack.type: "service",
    DraftChosen.type: "advisor chose",
}


def opened_events(stored: StoredStream, zone: tzinfo | None) -> list[Json]:
    return [
        {
            "seq": envelope.seq,
            "type": envelope.type,
            "recordedAt": envelope.recorded_at.astimezone(zone).isoformat(),
            "actor": envelope.actor,
            "data": envelope.data,
            "sealed": content,
            "erased": envelope.sealed is not None and content is None,
        }
        for envelope, content in stored.opened()
    ]


def what_is_proved(events: list[Json]) -> str:
    """Of a revealed bundle."""
    erased = sum(event["erased"] for event in events)
    if not erased:
        return "Its words are proved."
    if not any(event["sealed"] for event in events):
        return "Its words were erased, so it proves none."
    return f"The words of {erased} events were erased. The others are proved."


def find_photos(hashes: Mapping[Path, str], events: list[Json]) -> list[Json]:
    """For each file, the first event that names its hash. `seq` is null if none does."""
    logged = {(event["sealed"] or {}).get("photoSha256", "").lower(): event for event in reversed(events)}
    found = ((path, digest, logged.get(digest, {})) for path, digest in hashes.items())
    return [
        {"file": str(path), "sha256": digest, "seq": event.get("seq"), "recordedAt": event.get("recordedAt")}
        for path, digest, event in found
    ]


def lines_of(event: Json) -> list[str]:
    sealed = event["sealed"] or {}
    lines = ["(erased)"] if event["erased"] else []
    lines += [f"{_SPEAKERS.get(event['type'], 'text')}: {sealed['text']}"] if "text" in sealed else []
    lines += [f"advisor asked for: {sealed['request']}"] if "request" in sealed else []
    lines += (f"draft {number}: {text}" for number, text in enumerate(sealed.get("drafts", ()), 1))
    if "photoRef" in sealed or "photoSha256" in sealed:
        ref, digest = sealed.get("photoRef", "(no reference)"), sealed.get("photoSha256", "(not sent)")
        lines.append(f"photo: {ref}  sha256 {digest.lower()}")
    for key, fill in {fill["key"]: fill for fill in event["data"].get("fills", ())}.items():
        value = sealed.get("values", {}).get(key, fill.get("value"))
        lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)} ({fill['status']}, {fill['source']})")
    lines += [f"service: {sealed['reply']}"] if "reply" in sealed else []
    heading = f"{event['seq']:>4}  {event['recordedAt']}  {event['type']}  by {event['actor']}"
    return [heading, *(f"      {line}" for line in lines)]
