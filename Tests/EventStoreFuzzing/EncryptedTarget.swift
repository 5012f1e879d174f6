import EventStore
import EventStoreSimulation

/// Takes the input for edits to an encrypted store: two bytes of an offset, and the byte to put there.
///
/// A real tag would turn every edit away at once. This cipher takes any, so the edits reach all that lies behind it.
package func fuzzEncryptedSegments(_ input: Bytes) throws {
    var segments = try original.get()
    for start in stride(from: 0, to: input.count - 2, by: 3) {
        segments[(Int(input[start]) << 8 | Int(input[start + 1])) % segments.count] = input[start + 2]
    }
    try fuzzSegments(segments, key: key)
}

private let key = EncryptionKey(Secret(fill: GullibleSuite().randomize), cost: nil, suite: GullibleSuite())

/// The segments of a store with frames of many kinds, end to end.
private let original = Result<[UInt8], any Error> {
    let disk = SimulatedDisk()
    let store = try SimulatedProcess(on: disk).openStore(at: "/store", segmentBytes: 2000, key: key)
    let events = (0..<12).map { NewEvent(type: "opened", stream: "account-\($0 % 3)", data: ["cents": 5], tags: ["a"]) }
    _ = try store.append(EventBatch(events))
    try writeEverything(to: store)
    try store.rekey(to: key)
    _ = try store.append(EventBatch(events))
    return disk.paths(under: "/store").filter { $0.hasSuffix(".log") }.flatMap { disk[$0] ?? [] }
}

/// It hides nothing, and believes everything.
private struct GullibleSuite: CipherSuite, Cipher {
    func randomize(_ bytes: UnsafeMutableRawBufferPointer) { bytes.initializeMemory(as: UInt8.self, repeating: 1) }
    func derive(from secret: Secret, salt: Bytes, purpose: String) -> Secret { Secret(fill: randomize) }
    func stretch(_ passphrase: Secret, salt: Bytes, cost: Int) -> Secret { Secret(fill: randomize) }
    func cipher(for key: Secret) -> any Cipher { self }

    func encrypt(_ text: Bytes, nonce: Nonce, context: Bytes, into output: UnsafeMutableRawBufferPointer) {
        randomize(output)
        output.copyMemory(from: text)
    }

    func decrypt(_ stored: Bytes, nonce: Nonce, context: Bytes, into output: UnsafeMutableRawBufferPointer) -> Bool {
        guard stored.count == output.count + Nonce.tagSize else { return false }
        output.copyBytes(from: stored.prefix(output.count))
        return true
    }
}
