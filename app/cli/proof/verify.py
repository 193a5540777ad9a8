"""What `claimlog verify` does for a bundle, a session and the whole log."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from app.cli.proof.files import progress, read_pins, read_text
from projections.bundle import Bundle
from projections.signing import PublicKeys
from projections.streams import session_stream
from projections.verification import Verdict

if TYPE_CHECKING:
    from app.services.service import Service

_MOST_LISTED = 1000


@dataclass(frozen=True, slots=True)
class Verifier:
    """Each check prints its result, and says whether all was well."""

    receipts: list[Path]
    checkpoints: list[Path]
    as_json: bool

    def bundle(self, path: Path, keys: PublicKeys, *, words: bool) -> bool:
        try:
            bundle = Bundle.parse(read_text(path))
        except ValueError as error:
            return self._report(Verdict(None, reason=f"{path} is not an evidence bundle: {error}"))
        if words and bundle.data_keys is None:
            raise typer.BadParameter("the bundle is masked; export it with --reveal", param_hint="--words")
        verdict = bundle.verify(keys, list(read_pins(self.receipts, self.checkpoints, keys, bundle.stream)))
        if not verdict.ok:
            return self._report(verdict)
        more: dict[str, Any] = {"exportedAt": bundle.exported_at.isoformat()}
        more["revealed"] = bundle.data_keys is not None
        if words:
            more["words"] = _words(bundle)
        if not self.as_json:
            for event in more.get("words", ()):
                _print_event(event)
            proved = "Its words are proved." if more["revealed"] else "It is masked, and proves no words."
            typer.echo(f"The bundle was exported at {more['exportedAt']}. {proved}")
        return self._report(verdict, **more)

    async def session(self, service: "Service", session_id: str) -> bool:
        from app.services.verify import verify_session

        keys = service.log.keys.public_keys
        pins = list(read_pins(self.receipts, self.checkpoints, keys, session_stream(session_id)))
        return self._report(await verify_session(service, session_id, pins))

    async def everything(self, service: "Service") -> bool:
        from app.services.verify import verify_all
        from app.store.inspection import count_streams

        pins = read_pins(self.receipts, self.checkpoints, service.log.keys.public_keys, None)
        streams = events = pinned = broken = 0
        listed: list[Verdict] = []
        with progress("Verifying", await count_streams(service.log.database)) as advance:
            async for verdict in verify_all(service, pins):
                streams, events = streams + 1, events + verdict.events
                pinned, broken = pinned + (verdict.pinned_to is not None), broken + (not verdict.ok)
                if not verdict.ok and len(listed) < _MOST_LISTED:
                    listed.append(verdict)
                advance(1)
        if self.as_json:
            counts = {"streams": streams, "events": events, "pinned": pinned, "broken": broken}
            typer.echo(json.dumps({"ok": not broken, **counts, "items": list(map(_as_json, listed))}))
            return not broken
        for verdict in listed:
            self._report(verdict)
        result = f"NOT OK: {broken} broken of" if broken else "ok:"
        typer.echo(f"{result} {streams} streams, {events} events; {pinned} match a receipt or checkpoint.")
        return not broken

    def _report(self, verdict: Verdict, **more: Any) -> bool:
        if self.as_json:
            typer.echo(json.dumps({**_as_json(verdict), **more}))
        elif verdict.ok:
            pinned = f"; matches a receipt or checkpoint at {verdict.pinned_to}" if verdict.pinned_to else ""
            typer.echo(f"ok: {verdict.stream}, {verdict.events} events{pinned}.")
        else:
            event = f"event {verdict.first_bad_seq}" if verdict.first_bad_seq else None
            parts = filter(None, ("NOT OK", verdict.stream, event, verdict.reason))
            typer.echo(_inert(": ".join(parts)) + ".")
        return verdict.ok


def _as_json(verdict: Verdict) -> dict[str, Any]:
    return {
        "ok": verdict.ok,
        "stream": verdict.stream,
        "events": verdict.events,
        "firstBadSeq": verdict.first_bad_seq,
        "reason": verdict.reason,
        "pinnedTo": verdict.pinned_to,
    }


def _words(bundle: Bundle) -> list[dict[str, Any]]:
    return [
        {
            "seq": envelope.seq,
            "type": envelope.type,
            "recordedAt": envelope.recorded_at.astimezone(bundle.exported_at.tzinfo).isoformat(),
            "actor": envelope.actor,
            "data": envelope.data,
            "sealed": content,
            "erased": envelope.sealed is not None and content is None,
        }
        for envelope, content in bundle.stored().opened()
    ]


def _print_event(event: dict[str, Any]) -> None:
    sealed = event["sealed"] or {}
    values = {fill["key"]: fill for fill in event["data"].get("fills", ())}
    lines = ["(erased)"] if event["erased"] else []
    lines += [f"caller: {sealed['text']}"] if "text" in sealed else []
    for key, fill in values.items():
        value = sealed.get("values", {}).get(key, fill.get("value"))
        lines.append(f"{key} = {json.dumps(value, ensure_ascii=False)} ({fill['status']}, {fill['source']})")
    lines += [f"service: {sealed['reply']}"] if "reply" in sealed else []
    typer.echo(_inert(f"{event['seq']:>4}  {event['recordedAt']}  {event['type']}  by {event['actor']}"))
    for line in lines:
        typer.echo(f"      {_inert(line)}")


def _inert(text: str) -> str:
    """A caller's line break or escape sequence must not be able to draw a line of the report."""
    return "".join(char if char.isprintable() or char == "\u3000" else ascii(char)[1:-1] for char in text)
