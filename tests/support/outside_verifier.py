"""A verifier written from docs/log-format.md alone. It must never import the project."""

import json
import zlib
from base64 import b64decode
from datetime import UTC, datetime, timedelta
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM


def jcs(value):
    """Equal to RFC 8785 for JSON with ASCII member names and no floats."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def micros(text):
    return (datetime.fromisoformat(text) - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


def refuse(number):
    raise AssertionError(f"{number} is no integer")


def check_signature(public_key, signed, tag, *parts):
    raw = b64decode(public_key)
    assert signed["keyId"] == sha256(raw).hexdigest()[:12]
    statement = jcs([tag, signed["keyId"], *parts])
    Ed25519PublicKey.from_public_bytes(raw).verify(b64decode(signed["signature"]), statement)


def verify_bundle(text, public_key):
    """Each sealed part that opens, by seq. Raises if anything is wrong."""
    bundle = json.loads(text, parse_float=refuse)
    stream, events, previous = bundle["stream"], bundle["events"], None
    for seq, event in enumerate(events, 1):
        assert (event["seq"], event["format"]) == (seq, 1)
        parts = ["claimlog/event/1", previous, stream, seq, event["type"], event["version"]]
        parts += [micros(event["recordedAt"]), event["actor"], event["data"], event["sealed"]]
        previous = sha256(jcs([*parts, event["keyCommitment"], event["keyId"]])).hexdigest()
        assert event["hash"] == previous
        if event["keyId"] or event["signature"] or seq == len(events):
            check_signature(public_key, event, "claimlog/head/1", stream, seq, previous)
    masked = bundle["dataKeys"] is None
    keys = {} if masked else {each["seq"]: b64decode(each["key"]) for each in bundle["dataKeys"]}
    whole = [stream, len(events), previous, micros(bundle["exportedAt"]), None if masked else sorted(keys)]
    check_signature(public_key, bundle, "claimlog/bundle/1", *whole, bundle["templates"])
    return {} if masked else open_words(bundle, keys)


def open_words(bundle, keys):
    def with_template(member):
        if list(member) != ["template"]:
            return member
        text = bundle["templates"][member["template"]]
        assert sha256(text.encode()).hexdigest()[:32] == member["template"]
        return text

    erased = max((event["seq"] for event in bundle["events"] if event["type"] == "session_erased"), default=0)
    events, words = bundle["events"][erased:], {}
    assert sorted(keys) == [event["seq"] for event in events if event["keyCommitment"]]
    for event in events:
        if event["keyCommitment"]:
            key = keys[event["seq"]]
            assert sha256(b"claimlog/data-key/1" + key).hexdigest() == event["keyCommitment"]
        if event["sealed"]:
            box, place = b64decode(event["sealed"]), f"claimlog/sealed/1/{bundle['stream']}/{event['seq']}"
            packed = AESGCM(key).decrypt(box[:12], box[12:], place.encode())
            words[event["seq"]] = json.loads(zlib.decompress(packed, -15), object_hook=with_template)
    return words


def verify_checkpoint(text, public_key):
    """Each stream's last seq."""
    *heads, last = map(json.loads, text.splitlines())
    digest = sha256(b"".join(jcs([head["stream"], head["seq"], head["hash"]]) for head in heads)).hexdigest()
    check_signature(public_key, last, "claimlog/checkpoint/1", micros(last["createdAt"]), digest)
    return {head["stream"]: head["seq"] for head in heads}
