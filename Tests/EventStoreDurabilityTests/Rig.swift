import EventStore
import EventStoreSimulation
import Testing

/// A store on a simulated disk. Its events are numbered by the test, so that a read shows which commits survived.
struct Rig {
    let disk: SimulatedDisk
    var segmentBytes = 1 << 20
    var tombstonePages: Int?

    init(seed: Int = 1) { disk = SimulatedDisk(seed: seed) }

    init(copying other: Rig) { disk = other.disk.copy() }

    /// Events 1 to 200 in commits of 10, with 50 to a segment. The last segment starts at 151 and is not sealed.
    static func filled(seed: Int = 1) throws -> Rig {
        let rig = Rig(seed: seed)
        let store = try rig.open()
        for first in stride(from: 1, through: 200, by: 10) {
            if first > 1 && first % 50 == 1 { try store.compact() }
            try store.add(first...first + 9)
        }
        rig.disk.writeBack()
        return rig
    }

    static func segment(_ first: Int, in folder: String = "/store") -> String {
        "\(folder)/\(String(repeating: "0", count: 16 - String(first).count))\(first).log"
    }

    /// Opens the store in a new process.
    func open(_ path: String = "/store") throws -> Store {
        try SimulatedProcess(on: disk).openStore(
            at: path, segmentBytes: segmentBytes, tombstonePagesInSegment: tombstonePages)
    }

    func bytes(_ path: String) -> [UInt8] { disk[path] ?? [] }

    /// Where each frame of a segment starts.
    func frames(of path: String) -> [Int] {
        let bytes = bytes(path)
        return bytes.indices.filter { bytes[$0...].starts(with: [0xF7, 0x45, 0x56, 0x54]) }
    }

    func files(under path: String = "/store") -> [String: [UInt8]] {
        Dictionary(uniqueKeysWithValues: disk.paths(under: path).map { ($0, bytes($0)) })
    }

    func holds(_ text: String, under path: String = "/store") -> Bool {
        files(under: path).values.contains { $0.firstRange(of: Array(text.utf8)) != nil }
    }

    /// Runs `body` while calls of these kinds on segments fail.
    func failing<Result>(_ kinds: Call.Kind..., during body: () throws -> Result) rethrows -> Result {
        disk.beforeCall = { if kinds.contains($0.kind) && $0.path.hasSuffix(".log") { throw $0.inputOutputError } }
        defer { disk.beforeCall = nil }
        return try body()
    }

    /// Runs `action` once, just before the next call of this kind whose path ends with `suffix`.
    func before(_ kind: Call.Kind, of suffix: String = "", _ action: @escaping (Call) throws -> Void) {
        disk.beforeCall = { [unowned disk] call in
            guard call.kind == kind, call.path.hasSuffix(suffix) else { return }
            disk.beforeCall = nil
            try action(call)
        }
    }

    /// Runs `job` on a copy of the store again and again, with the power cut at each call in turn, and then once whole.
    /// `check` gets each copy, and whether the job returned.
    func cuttingPowerEverywhere(in job: (Rig) throws -> Void, check: (Rig, _ isDone: Bool) throws -> Void) throws {
        for fatalCall in 1... {
            var (copy, calls) = (Rig(copying: self), 0)
            copy.segmentBytes = segmentBytes
            copy.tombstonePages = tombstonePages
            copy.disk.dice = Dice(seed: fatalCall)
            copy.disk.beforeCall = { [unowned disk = copy.disk] call in
                if call.changesDisk { calls += 1 }
                if calls == fatalCall { disk.cutPower() }
            }
            do { try job(copy) } catch  where calls >= fatalCall {}
            copy.disk.beforeCall = nil
            copy.disk.cutPower()
            try check(copy, calls < fatalCall)
            if calls < fatalCall { return }
        }
    }

    /// Leaves a whole commit in the cache, unsynced and unacknowledged.
    func killBeforeSync(of numbers: ClosedRange<Int>) throws {
        let store = try open()
        _ = try store.append(EventBatch())
        before(.sync, of: ".log") { $0.process.kill() }
        #expect(throws: Death.self) { try store.add(numbers) }
    }

    /// Several faults show only after another append and another restart, so every test ends with both.
    func expectUsable(holding numbers: some Sequence<Int>, sourceLocation: SourceLocation = #_sourceLocation) throws {
        let expected = Array(numbers)
        #expect(try open().numbers() == expected, sourceLocation: sourceLocation)
        try open().add(9999...9999)
        disk.cutPower()
        #expect(try open().numbers() == expected + [9999], sourceLocation: sourceLocation)
        #expect(try open().verify().damage == [], sourceLocation: sourceLocation)
    }
}

extension Store {
    @discardableResult func add(_ numbers: ClosedRange<Int>, stream: String = "s") throws -> Receipt {
        try append(EventBatch(numbers.map { NewEvent.numbered($0, stream: stream) }))
    }

    /// An erased event counts as 0.
    func numbers(_ query: Query = .all) throws -> [Int] { try view().events(query).map { $0.data["n"]?.int ?? 0 } }
}

extension NewEvent {
    static func numbered(_ number: Int, stream: String = "s") -> NewEvent {
        NewEvent(type: "t", stream: stream, data: ["n": JSON(number), "secret": "\(secret(number))"], id: "\(number)")
    }
}

func secret(_ number: Int) -> String {
    var dice = Dice(seed: number)
    return dice.letters(24)
}

/// The store's error that `body` throws, or nil.
func failure<Result>(of body: () throws -> Result) -> EventStoreError? {
    do {
        _ = try body()
        return nil
    } catch {
        return error as? EventStoreError
    }
}

struct Memory: Projection {
    var secrets: [String] = []

    mutating func apply(_ event: AnyEvent, _ record: RecordedEvent) {
        secrets.append(record.data["secret"]?.string ?? "")
    }
}
