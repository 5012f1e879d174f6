import EventStoreBase

/// One file: what programs see of it, what the disk holds, and the changes on their way from one to the other.
struct FileImage {
    private enum Change {
        case grow(to: Int)
        case truncate(to: Int)
        /// A whole sector as the cache had it after a write.
        case sector(at: Int, [UInt8])
    }

    static var sectorSize: Int { 512 }

    private(set) var cached: [UInt8]
    var isLinked = true
    private var stored: [UInt8]
    private var unsynced: [Change] = []

    init(_ bytes: [UInt8] = []) { (cached, stored) = (bytes, bytes) }

    mutating func write(_ bytes: Bytes, at offset: Int) {
        let end = offset + bytes.count
        if end > cached.count {
            cached.resize(to: end)
            unsynced.append(.grow(to: end))
        }
        cached.overwrite(at: offset, with: bytes)
        for start in stride(from: offset - offset % Self.sectorSize, to: end, by: Self.sectorSize) {
            unsynced.append(.sector(at: start, Array(cached[start..<min(start + Self.sectorSize, cached.count)])))
        }
    }

    mutating func truncate(to size: Int) {
        cached.resize(to: size)
        unsynced.append(.truncate(to: size))
    }

    mutating func sync() {
        for change in unsynced { store(change) }
        unsynced = []
    }

    /// As on Linux, sectors that were not written count as clean, so the next sync succeeds without them.
    /// The cache may go on showing them, or drop them.
    mutating func failSync(_ dice: inout Dice) {
        for change in unsynced {
            if case .sector = change, dice.oneIn(2) { continue }
            store(change)
        }
        unsynced = []
        if dice.oneIn(3) { cached = stored }
    }

    /// Keeps, drops or tears each change by itself, so a later one can reach the disk without an earlier one.
    mutating func losePower(_ dice: inout Dice) {
        let keptInTen = dice.pick([0, 5, 5, 9, 10])
        for change in unsynced where dice.below(10) < keptInTen {
            switch change {
            case .grow(let size) where size > stored.count && dice.oneIn(8):
                // The size arrived in part, and shows whatever those blocks held before.
                stored += dice.bytes(dice.within(1...min(size - stored.count, 2000)))
            case .sector(let start, let bytes) where start < stored.count && dice.oneIn(8):
                for (offset, byte) in zip(start..<stored.count, bytes) where dice.oneIn(2) { stored[offset] = byte }
            default:
                store(change)
            }
        }
        (cached, unsynced) = (stored, [])
    }

    private mutating func store(_ change: Change) {
        switch change {
        case .grow(let size): stored.resize(to: max(size, stored.count))
        case .truncate(let size): stored.resize(to: size)
        case .sector(let start, let bytes):
            guard start < stored.count else { return }
            let count = min(bytes.count, stored.count - start)
            bytes.withUnsafeBytes { stored.overwrite(at: start, with: Bytes(rebasing: $0[..<count])) }
        }
    }
}

extension [UInt8] {
    fileprivate mutating func resize(to size: Int) {
        if size < count { removeLast(count - size) } else { self += [UInt8](repeating: 0, count: size - count) }
    }

    fileprivate mutating func overwrite(at offset: Int, with bytes: Bytes) {
        withUnsafeMutableBytes { UnsafeMutableRawBufferPointer(rebasing: $0[offset...]).copyMemory(from: bytes) }
    }
}
