"""What a caller sends: text, or a client event."""

from dataclasses import dataclass
from datetime import datetime

from app.intake.redaction import for_model
from projections.events.session import ClientEvent, MessageReceived, MessageWords

LONGEST_TEXT = 4000

MARKERS: dict[ClientEvent, str] = {
    "photo_taken": "【拍摄完成】",
    "photo_failed": "【拍摄失败】",
    "no_reply": "【用户无回复】",
    "human_requested": "【转人工】",
}
"""For clients that can send text only: a message that is exactly a marker is that event."""
_EVENT_OF_MARKER = {marker: event for event, marker in MARKERS.items()}
_START_TEXT = "【开始报案】"


@dataclass(frozen=True, slots=True)
class Utterance:
    text: str | None = None
    client_event: ClientEvent | None = None
    reply_to: str | None = None
    channel: str | None = None
    photo_ref: str | None = None
    photo_sha256: str | None = None

    def received(self, run: str, observed_at: datetime | None, **words: str | None) -> MessageReceived:
        client_event = self.client_event or _EVENT_OF_MARKER.get((self.text or "").strip())
        text = MARKERS.get(client_event, _START_TEXT) if client_event else self.text or ""
        model_text = for_model(text)
        sealed = MessageWords(
            text=text,
            model_text=None if model_text == text else model_text,
            reply_to=self.reply_to,
            photo_ref=self.photo_ref,
            photo_sha256=self.photo_sha256,
            **words,
        )
        return MessageReceived(
            run=run, observed_at=observed_at, client_event=client_event, channel=self.channel, sealed=sealed
        )
