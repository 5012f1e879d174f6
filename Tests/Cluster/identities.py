"""Makes throwaway certificates and NATS credentials with the openssl command."""

import base64
import binascii
import json
import os
import subprocess
from pathlib import Path
from typing import Any

NO_LIMITS = dict.fromkeys(["subs", "data", "payload"], -1)


def openssl(*words: object) -> bytes:
    return subprocess.run(["openssl", *map(str, words)], capture_output=True, check=True).stdout


def certificate(folder: Path, name: str, *, issuer: str | None = None, valid_for: str = "DNS:nobody.invalid") -> Path:
    """Writes NAME.pem and NAME.key. Without an issuer, it is an authority."""
    signing = ["-CA", folder / f"{issuer}.pem", "-CAkey", folder / f"{issuer}.key"] if issuer else []
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", folder / f"{name}.key"]
    subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName={valid_for}"]
    openssl("req", "-x509", *key, *subject, *signing, "-out", folder / f"{name}.pem")
    return folder / f"{name}.pem"


class Key:
    """An Ed25519 key in NATS's notation, whose first letter is its role: Operator, Account or User."""

    PKCS8_PREFIX = bytes.fromhex("302e020100300506032b657004220420")

    def __init__(self, folder: Path, role: str) -> None:
        secret, prefix = os.urandom(32), (ord(role) - ord("A")) << 3
        self.file = folder / f"{role}-{os.urandom(4).hex()}.der"
        self.file.write_bytes(self.PKCS8_PREFIX + secret)
        public = openssl("pkey", "-inform", "DER", "-in", self.file, "-pubout", "-outform", "DER")[-32:]
        self.public = self._spell(bytes([prefix]) + public)
        self.seed = self._spell(bytes([(ord("S") - ord("A")) << 3 | prefix >> 5, (prefix & 31) << 3]) + secret)

    @staticmethod
    def _spell(raw: bytes) -> str:
        return base64.b32encode(raw + binascii.crc_hqx(raw, 0).to_bytes(2, "little")).decode().rstrip("=")

    def vouch_for(self, subject: "Key", kind: str, **claims: Any) -> str:
        def encode(raw: bytes) -> str:
            return base64.urlsafe_b64encode(raw).decode().rstrip("=")

        header = {"typ": "JWT", "alg": "ed25519-nkey"}
        body = {"iss": self.public, "sub": subject.public, "iat": 1, "nats": {"type": kind, "version": 2, **claims}}
        text = self.file.with_suffix(".txt")
        text.write_text(".".join(encode(json.dumps(part).encode()) for part in (header, body)))
        signature = openssl("pkeyutl", "-sign", "-rawin", "-keyform", "DER", "-inkey", self.file, "-in", text)
        return f"{text.read_text()}.{encode(signature)}"


def operator_config(folder: Path) -> tuple[str, Key]:
    """A server's settings for one account with JetStream, and that account's key."""
    operator, system, account = Key(folder, "O"), Key(folder, "A"), Key(folder, "A")
    limits = NO_LIMITS | dict.fromkeys(["conn", "imports", "exports"], -1)
    storage = dict.fromkeys(["disk_storage", "streams", "consumer"], -1)
    tokens = {
        system.public: operator.vouch_for(system, "account", limits=limits | {"wildcards": True}),
        account.public: operator.vouch_for(account, "account", limits=limits | storage | {"wildcards": True}),
    }
    config = f'operator: "{operator.vouch_for(operator, "operator")}"\nsystem_account: {system.public}\n'
    return f"{config}resolver: MEMORY\nresolver_preload: {json.dumps(tokens)}", account


def credentials(folder: Path, account: Key) -> tuple[Path, str]:
    """A .creds file for a new user of the account, and the secret in it."""
    user = Key(folder, "U")
    parts = {"NATS USER JWT": account.vouch_for(user, "user", **NO_LIMITS), "USER NKEY SEED": user.seed}
    path = user.file.with_suffix(".creds")
    path.write_text("".join(f"-----BEGIN {k}-----\n{text}\n------END {k}------\n\n" for k, text in parts.items()))
    return path, user.seed
