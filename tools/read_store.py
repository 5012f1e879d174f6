#!/usr/bin/env python3
"""Prints the events of a store as `todolog read` does, without todolog. It follows docs/format.md and writes nothing.

Usage: tools/read_store.py STORE
An encrypted store takes $TODOLOG_KEY_FILE or $TODOLOG_PASSPHRASE.
Needs: pip install lz4 xxhash cryptography
Exits with 2 if STORE is no store of format 1 or 2 or the key does not fit.
Exits with 4, after the events before it, at any damage.
"""

import json
import os
import re
import signal
import struct
import sys
import unicodedata
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from itertools import islice
from pathlib import Path

import lz4.block  # type: ignore[import-untyped, unused-ignore]
import xxhash
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

SEGMENT_HEADER = struct.Struct("<16x16s16xQQ32xI4xI")
FRAME_HEADER = struct.Struct("<4sBBBBIIQQI3I3II")
DURABLE_END = struct.Struct("<16x16s8xQ16xQ44x")
SLOT = struct.Struct("<I16s16s12s120sI")
WRAPPED = struct.Struct("<8x32s32x16s16s")
PAGE, TAG = 4096, 16
MARKER = b"\xf7EVT"
EVENTS, SEAL, CATALOG = 1, 2, 17
FORMAT_2, REMOVALS, TOMBSTONE_FILES, FORGOTTEN_NAMES, MERGED_INTENTS = 1, 2, 16, 32, 64
BLANKING, EVENT_NAMES, ENTITY_STATES, ENCRYPTED, CONVERSIONS, SHARED_REMOVALS = 128, 256, 512, 4, 1024, 2048
REPLICA = 4096
KNOWN_FEATURES = REPLICA | FORMAT_2 | REMOVALS | TOMBSTONE_FILES | FORGOTTEN_NAMES | MERGED_INTENTS
KNOWN_FEATURES |= BLANKING | EVENT_NAMES | ENTITY_STATES | ENCRYPTED | CONVERSIONS | SHARED_REMOVALS
LEAVES_COMMIT_OPEN, COMPACT = 2, 4
ROLES = ("plain", "input", "derived", "report")


class Unreadable(Exception):
    """The folder is no store that this program understands."""


class Damage(Exception):
    """Bytes that were acknowledged are wrong or missing."""


def checksum(data: bytes, seed: int = 0) -> int:
    return xxhash.xxh64_intdigest(data, seed) & 0xFFFF_FFFF


def is_record(data: bytes, kind: bytes, size: int) -> bool:
    """Whether `data` starts with `size` intact bytes: a preamble of this kind, fields, and a checksum."""
    if data[:8] != b"EVST" + kind + b"\n" or data[12:16] != struct.pack("<I", checksum(data[:12])):
        return False
    if (version := int.from_bytes(data[8:12], "little")) > 1:
        raise Unreadable(f"a file is of version {version}, and this program reads version 1")
    return data[size - 4 : size] == struct.pack("<I", checksum(data[: size - 4]))


def unpack(stored: bytes, size: int, dictionary: bytes = b"") -> bytes:
    if len(stored) == size:
        return stored
    return bytes(lz4.block.decompress(stored, uncompressed_size=size, dict=dictionary))


def derive(secret: bytes, salt: bytes, purpose: bytes) -> bytes:
    return HKDF(SHA256(), 32, salt, purpose).derive(secret)


@cache
def root_key(cost: int, salt: bytes) -> bytes:
    if cost == 0 and (path := os.environ.get("TODOLOG_KEY_FILE")):
        return bytes.fromhex(Path(path).read_text("utf-8-sig"))
    if 1 <= cost <= 20 and (passphrase := os.environ.get("TODOLOG_PASSPHRASE")):
        return Scrypt(salt, 32, 2**cost, 8, 1).derive(unicodedata.normalize("NFC", passphrase).encode())
    return b""


def segment_key(name: str, header: bytes, slots: list[bytes]) -> AESGCM:
    has_wrong_key = False
    for slot in slots:
        if len(slot) < SLOT.size or slot[-4:] != struct.pack("<I", checksum(slot[:-4])):
            continue
        cost, salt, check, nonce, wrapped, _ = SLOT.unpack(slot)
        if not (root := root_key(cost, salt)) or derive(root, salt, b"check")[:16] != check:
            has_wrong_key = True
            continue
        data_key, salt, digest = WRAPPED.unpack(AESGCM(derive(root, salt, b"wrapping")).decrypt(nonce, wrapped, None))
        if derive(data_key, header, b"header")[:16] == digest:
            return AESGCM(derive(data_key, salt, b"segment"))
    raise Unreadable("the key is missing or wrong") if has_wrong_key else Damage(f"{name} has a bad header")


def decrypt(key: AESGCM, header: bytes, offset: int, envelope: bytes, payload: bytes) -> tuple[bytes, bytes]:
    """A frame's two parts. If the envelope's text is empty, its outline stands for it."""
    clear = Reader(envelope)
    _, nonce, outline = clear.take(16), clear.take(12), clear.take(clear.varint())
    context = header[:44] + bytes(4) + header[48:56] + bytes(4) + struct.pack("<Q", offset) + envelope[: clear.offset]
    number = int.from_bytes(nonce, "little")
    pages = (
        key.decrypt((number ^ page).to_bytes(12, "little"), payload[start : start + PAGE + TAG], None)
        for page, start in enumerate(range(0, len(payload), PAGE + TAG), 1)
    )
    return key.decrypt(nonce, envelope[clear.offset :], context) or outline, b"".join(pages)


@dataclass(frozen=True)
class Part:
    stored: bytes
    unpacked_size: int
    is_intact: bool


@dataclass(frozen=True)
class Frame:
    kind: int
    flags: int
    previous: int
    first: int
    durable: int
    count: int
    envelope: Part
    payload: Part
    checksum: int
    end: int


class Segment:
    def __init__(self, path: Path) -> None:
        self.name, self.data = path.name, path.read_bytes()
        if not is_record(self.data, b"LOG", SEGMENT_HEADER.size):
            raise Damage(f"{self.name} has a bad header")
        self.store, self.id, self.first, self.features, self.checksum = SEGMENT_HEADER.unpack_from(self.data)
        if unknown := self.features & ~KNOWN_FEATURES:
            raise Unreadable(f"{self.name} needs features ({unknown:#x}) that this program lacks")
        self.start, self.seal_size, self.key = SEGMENT_HEADER.size, FRAME_HEADER.size + 24, None
        if self.features & ENCRYPTED:
            slots = [self.data[self.start + index * SLOT.size :][: SLOT.size] for index in range(2)]
            self.key = segment_key(self.name, self.data[: self.start], slots)
            self.start, self.seal_size = self.start + 2 * SLOT.size, self.seal_size + 16 + 12 + 1 + TAG
        elif os.environ.get("TODOLOG_KEY_FILE") or os.environ.get("TODOLOG_PASSPHRASE"):
            raise Unreadable(f"{self.name} is not encrypted, so it takes no key")

    def frame(self, offset: int) -> Frame | None:
        """The frame at `offset`, if a valid header is there."""
        header = self.data[offset : offset + FRAME_HEADER.size]
        if len(header) < FRAME_HEADER.size:
            return None
        marker, kind, flags, *fields, own = FRAME_HEADER.unpack(header)
        (segment, previous, first, durable, count), sizes = fields[2:7], (fields[7:10], fields[10:])
        if marker != MARKER or segment != self.checksum or own != checksum(header[:-4], offset):
            return None
        parts, end = [], offset + FRAME_HEADER.size
        for stored_size, unpacked_size, expected in sizes:
            stored, end = self.data[end : end + stored_size], end + stored_size
            parts.append(Part(stored, unpacked_size, end <= len(self.data) and checksum(stored) == expected))
        if self.key and all(part.is_intact for part in parts):
            texts = decrypt(self.key, header, offset, parts[0].stored, parts[1].stored)
            parts = [replace(part, stored=text) for part, text in zip(parts, texts, strict=True)]
        return Frame(kind, flags, previous, first, durable, count, parts[0], parts[1], own, end)

    def chain(self) -> Iterator[Frame]:
        """The intact frames from the start, for as long as each follows from the one before."""
        offset, link, position = self.start, self.checksum, self.first
        while frame := self.frame(offset):
            if (frame.previous, frame.first) != (link, position):
                return
            if not (frame.envelope.is_intact and frame.payload.is_intact):
                return
            yield frame
            offset, link, position = frame.end, frame.checksum, frame.first + frame.count

    def is_unused(self) -> bool:
        """Whether it holds only what it was made with: its header, and perhaps a copy of the catalog."""
        first = self.frame(self.start)
        return len(self.data) == (first.end if first and first.kind == CATALOG else self.start)

    def was_synced(self, bad_offset: int, end_position: int) -> bool:
        """Whether a later frame shows that the bad bytes at `bad_offset` had been durable."""
        offset = bad_offset - 1
        while (offset := self.data.find(MARKER, offset + 1)) >= 0:
            frame = self.frame(offset)
            if frame and (frame.durable > end_position or (frame.durable == frame.first - 1 and offset > bad_offset)):
                return True
        return False


def whole_commits(segment: Segment, chain: list[Frame]) -> list[Frame]:
    """The frames that count in a segment without a seal."""
    whole = chain.copy()
    while whole and whole[-1].flags & LEAVES_COMMIT_OPEN:
        whole.pop()
    end = whole[-1].first + whole[-1].count - 1 if whole else segment.first - 1
    if segment.was_synced(chain[-1].end if chain else segment.start, end):
        raise Damage(f"{segment.name} has bad bytes after position {end}")
    return whole


def without_leftovers(paths: list[Path]) -> list[Path]:
    """Leaves out the segments that an interrupted prune or merge has replaced and not yet removed."""
    kept = paths
    for path in paths[:-2]:
        is_merged = path.with_suffix(".log.merging").exists()
        if not is_merged and (path != paths[0] or not Segment(path).features & REMOVALS):
            continue
        segment = Segment(path)
        seal = segment.frame(len(segment.data) - segment.seal_size)
        if seal and seal.kind == SEAL and any(int(later.stem) == seal.first for later in paths):
            kept = [other for other in kept if not int(path.stem) < int(other.stem) < seal.first]
    return kept


def frames(folder: Path) -> Iterator[Frame]:
    """Every frame of the log, in order."""
    # The durable end is read first, so that it is not ahead of the segments even while a writer is at work.
    record = (folder / "durable").read_bytes() if (folder / "durable").exists() else b""
    store, _, vouched = DURABLE_END.unpack_from(record) if is_record(record, b"END", DURABLE_END.size) else (None, 1, 0)
    paths = sorted(path for path in folder.iterdir() if re.fullmatch(r"\d{16}\.log", path.name))
    paths = without_leftovers(paths)
    if not paths and store is None:
        raise Unreadable(f"there is no store at {folder}")
    position, next_id = 1, None
    for index, path in enumerate(paths):
        segment = Segment(path)
        store = store or segment.store
        if (segment.store, segment.first) != (store, position) or next_id not in (None, segment.id):
            raise Damage(f"{segment.name} is not the segment that starts at position {position}")
        chain = list(segment.chain())
        is_sealed = bool(chain) and chain[-1].kind == SEAL
        may_be_open = not is_sealed and all(Segment(later).is_unused() for later in paths[index + 1 :])
        for frame in whole_commits(segment, chain) if may_be_open else chain:
            position = frame.first + frame.count
            yield frame
        if chain[-1].end != len(segment.data) if is_sealed else not may_be_open:
            raise Damage(f"{segment.name} has bad or missing bytes after position {position - 1}")
        next_id = int.from_bytes(chain[-1].envelope.stored[:8], "little") if is_sealed else None
    if next_id is not None or position <= vouched or not paths:
        raise Damage(f"the log is cut short after position {position - 1}")


class Reader:
    def __init__(self, data: bytes) -> None:
        self.data, self.offset = data, 0

    def take(self, count: int) -> bytes:
        self.offset += count
        return self.data[self.offset - count : self.offset]

    def varint(self) -> int:
        value = shift = 0
        while (byte := self.take(1)[0]) & 0x80:
            value, shift = value | (byte & 0x7F) << shift, shift + 7
        return value | byte << shift

    def column(self, count: int) -> list[int]:
        descriptor = self.take(1)[0]
        width = 64 if descriptor & 0x3F == 63 else descriptor & 0x3F
        zigzag = self.varint() if descriptor & 0x40 else 0
        base = zigzag >> 1 ^ -(zigzag & 1)
        scale = self.varint() if descriptor & 0x80 else 1
        bits = int.from_bytes(self.take((count * width + 7) // 8), "little")
        return [base + scale * (bits >> index * width & (1 << width) - 1) for index in range(count)]


def generated_id(position: int, recorded: int, seed: int) -> str:
    def hashed(number: int, seed: int) -> int:
        return xxhash.xxh64_intdigest((number % 2**64).to_bytes(8, "little"), seed)

    high = hashed(position, hashed(recorded, seed)) & ~0xF000 | 0x8000
    low = (position ^ hashed(high, 0)) & (2**62 - 1) | 2**63
    return str(uuid.UUID(int=high << 64 | low))


def rfc3339(microseconds: int) -> str:
    # Python has no year 0, but the calendar repeats every 400 years.
    cycles, rest = divmod(timedelta(microseconds=microseconds), timedelta(days=146_097))
    time = datetime(1970, 1, 1) + rest
    fraction = f".{time.microsecond:06}".removesuffix("000").removesuffix(".000")
    return f"{time.year + 400 * cycles:04}-{time:%m-%dT%H:%M:%S}{fraction}Z"


def compact(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def slice_table(envelope: Reader, frame: Frame) -> tuple[list[int], list[tuple[int, int]]]:
    """Each event's slice, and each slice's stored and unpacked size. The frame's checksum covers the slices' own."""
    if (count := envelope.varint()) == 1:
        return [0] * frame.count, [(len(frame.payload.stored), frame.payload.unpacked_size)]
    numbers = envelope.column(frame.count)
    stored_sizes, sizes, _ = (envelope.column(count) for _ in range(3))
    return numbers, list(zip(stored_sizes, sizes, strict=True))


def unpack_slices(payload: bytes, sizes: list[tuple[int, int]], names: bytes) -> list[Reader]:
    stored = Reader(payload)
    lead = unpack(stored.take(sizes[0][0]), sizes[0][1], names)
    others = [unpack(stored.take(stored_size), size, names + lead) for stored_size, size in sizes[1:]]
    return [Reader(data) for data in [lead, *others]]


def uuid_text(stored: bytes, is_upper_case: bool) -> str:
    text = str(uuid.UUID(bytes=stored))
    return text.upper() if is_upper_case else text


class PlainNames:
    """The columns about a block's names are read first, and the names themselves last."""

    def __init__(self, envelope: Reader, count: int) -> None:
        self.lengths = envelope.column(count)

    def read(self, envelope: Reader) -> list[bytes]:
        return [envelope.take(length) for length in self.lengths]


class PackedNames:
    def __init__(self, envelope: Reader, count: int) -> None:
        self.stem_lengths = envelope.column(envelope.varint())
        self.stems, self.tail_forms = envelope.column(count), envelope.column(count)

    def read(self, envelope: Reader) -> list[bytes]:
        stems = [envelope.take(length) for length in self.stem_lengths]
        tails = [
            uuid_text(envelope.take(16), form == 34) if form > 32 else envelope.take((form + 1) // 2).hex()[:form]
            for form in self.tail_forms
        ]
        return [stems[number] + tail.encode() for number, tail in zip(self.stems, tails, strict=True)]


def lines(frame: Frame) -> Iterator[str]:
    """The events of one frame. Data and metadata are passed on as text, so that no number is rounded."""
    envelope, count = Reader(unpack(frame.envelope.stored, frame.envelope.unpacked_size)), frame.count
    table_sizes = [envelope.varint() for _ in range(3)]
    name_table = (PackedNames if frame.flags & COMPACT else PlainNames)(envelope, sum(table_sizes))
    stream, kind, flags, schema, ordinal, cause, sender, tag_count = (envelope.column(count) for _ in range(8))
    tag_numbers = iter(envelope.column(sum(tag_count)))
    id_length = envelope.column(count)
    id_form = envelope.column(count) if frame.flags & COMPACT else [0] * count
    data_length, metadata_length = (envelope.column(count) for _ in range(2))
    slice_number, slice_sizes = slice_table(envelope, frame)
    time, version = (envelope.column(count) for _ in range(2))
    commit_count = envelope.varint()
    sizes, times, seeds, _ = (envelope.column(commit_count) for _ in range(4))
    commits = [(at, seed) for size, at, seed in zip(sizes, times, seeds, strict=True) for _ in range(size)]
    uuids = [uuid_text(envelope.take(16), form == 2) if form else "" for form in id_form]
    spelled = name_table.read(envelope)
    slices = unpack_slices(frame.payload.stored, slice_sizes, b"".join(spelled) + envelope.data[envelope.offset :])
    names = (name.decode() for name in spelled)
    streams, labels, tags = (list(islice(names, size)) for size in table_sizes)

    ids: list[str] = []
    for row, (recorded, seed) in enumerate(commits):
        position, request_row, role = frame.first + row, row - ordinal[row], ROLES[flags[row] & 3]
        given = envelope.take(id_length[row]).decode() or uuids[row]
        ids.append(
            f"{ids[request_row]}#{ordinal[row]}" if ordinal[row] else given or generated_id(position, recorded, seed)
        )
        payload = slices[slice_number[row]]
        data, metadata = payload.take(data_length[row]).decode(), payload.take(metadata_length[row]).decode()
        members = [metadata[1:-1]] if metadata else []
        if ordinal[row]:
            lineage = {
                "cause": ids[request_row + cause[row]],
                "request": ids[request_row],
                "sender": labels[sender[row]],
            }
            members.insert(0, compact(lineage)[1:-1])
        fields = {
            "position": str(position),
            "stream": compact(streams[stream[row]]),
            "version": str(version[row]),
            "type": compact(labels[kind[row]]),
            "id": compact(ids[row]),
            "time": compact(rfc3339(time[row])),
            "recorded": compact(rfc3339(recorded)),
            "tags": compact([tags[number] for number in islice(tag_numbers, tag_count[row])]),
            "metadata": "{" + ",".join(members) + "}",
            "data": data or "null",
            "role": role != "plain" and compact(role),
            "cascade": role == "input" and str([*ordinal[row + 1 :], 0].index(0)),
            "schema": schema[row] != 1 and str(schema[row]),
            "erased": flags[row] & 4 != 0 and "true",
        }
        yield "{" + ",".join(f'"{key}":{value}' for key, value in fields.items() if value) + "}\n"


def main(arguments: list[str]) -> int:
    if len(arguments) != 1 or arguments[0].startswith("-"):
        print(__doc__, end="", file=sys.stderr)
        return 2
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        for frame in frames(Path(arguments[0])):
            if frame.kind == EVENTS:
                sys.stdout.buffer.write("".join(lines(frame)).encode())
    except InvalidTag:
        print("read_store.py: the store holds bytes that its key did not write", file=sys.stderr)
        return 4
    except (Unreadable, Damage, OSError) as error:
        print(f"read_store.py: {error}", file=sys.stderr)
        return 4 if isinstance(error, Damage) else 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
