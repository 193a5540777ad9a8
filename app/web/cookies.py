"""Sign-in state and CSRF tokens. Both derive from the service's digest key, so any replica accepts them."""

import hashlib
from datetime import timedelta

from itsdangerous import BadData, URLSafeSerializer

from app.api.access import Caller
from app.services.service import Service
from app.settings import ApiKey

SIGN_IN = "claimlog_sign_in"
NONCE = "claimlog_nonce"
LANGUAGE = "claimlog_language"

LIFETIME = timedelta(hours=8)


def issue(service: Service, key: ApiKey) -> str:
    ends = service.now() + LIFETIME
    return _serializer(service).dumps([_fingerprint(service, key), int(ends.timestamp())])


def bearer_of(service: Service, cookie: str) -> Caller | None:
    """None once the sign-in has expired, or its key is removed or changed in any part."""
    try:
        fingerprint, ends = _serializer(service).loads(cookie)
    except BadData:
        return None
    if service.now().timestamp() >= ends:
        return None
    keys = (key for key in service.settings.api_keys if _fingerprint(service, key) == fingerprint)
    return next((Caller(key.name, key.role) for key in keys), None)


def csrf_token(service: Service, nonce: str, sign_in: str) -> str:
    """It covers the sign-in too, so a nonce planted from a sibling domain is of no use."""
    return service.log.keys.digest("csrf", nonce, sign_in)


def _fingerprint(service: Service, key: ApiKey) -> str:
    return service.log.keys.digest("api_key", key.name, key.role, key.secret.get_secret_value())


def _serializer(service: Service) -> URLSafeSerializer:
    derivation = {"key_derivation": "hmac", "digest_method": hashlib.sha256}
    return URLSafeSerializer(service.log.keys.digest_key, salt=SIGN_IN, signer_kwargs=derivation)
